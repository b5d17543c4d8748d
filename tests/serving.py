"""A real server on loopback, for tests that need signals, workers or a socket."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Server:
    process: subprocess.Popen
    log_file: Path
    url: str = ""

    def log(self):
        """The finished lines of its log, each of which must be JSON."""
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


@contextmanager
def running_server(*arguments, workers=1, launcher=(), **settings):
    """`fieldsense serve` on a free port. Keyword settings become FIELDSENSE_ variables."""
    variables = {f"FIELDSENSE_{name.upper()}": str(value) for name, value in settings.items()}
    command = [
        *launcher,
        sys.executable,
        "-m",
        "fieldsense",
        "serve",
        "--port",
        "0",
        "--workers",
        workers,
        *arguments,
    ]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        process = subprocess.Popen(list(map(str, command)), env=os.environ | variables, stderr=log)
        server = Server(process, Path(log.name))

        def started():
            assert process.poll() is None, server.log_file.read_text()
            return server.log_file.read_text().count("Application startup complete") == workers

        try:
            eventually(started)
            server.url = next(line["url"] for line in server.log() if line["event"] == "serving")
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
