"""Start a server on loopback, send it requests, and read its CPU time and memory."""

import http.client
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from benchmarks.speed import environments
from benchmarks.speed.timing import Measure

HOST = "127.0.0.1"
_PATIENCE_S = 180
_MOST_REQUESTS = 100_000


class Call(NamedTuple):
    path: str
    body: bytes | None = None
    content_type: str = "application/octet-stream"


def as_json(path: str, value: object) -> Call:
    return Call(path, json.dumps(value).encode(), "application/json")


def as_form(path: str, content: bytes) -> Call:
    """As a browser or `curl -F` sends a file."""
    boundary = "----FormBoundary7MA4YWxkTrZu0gW"
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="upload"\r\n\r\n'
    body = head.encode() + content + f"\r\n--{boundary}--\r\n".encode()
    return Call(path, body, f"multipart/form-data; boundary={boundary}")


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def ask(self, call: Call) -> Any:
        return json.loads(self.fetch(call))

    def fetch(self, call: Call) -> bytes:
        with self._connection() as connection:
            return _exchange(connection, call)

    def first_answer(self, call: Call) -> bytes:
        """Ask until it listens and has its model."""
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(ConnectionError, _NotReady):
                return self.fetch(call)
            time.sleep(0.01)
        raise RuntimeError(f"{self.process.args} did not start")

    def repeat(self, calls: Sequence[Call], seconds: float) -> int:
        """How many answers came in that time, one after another on one connection."""
        deadline, count = time.monotonic() + seconds, 0
        with self._connection() as connection:
            for call in itertools.cycle(calls):
                _exchange(connection, call)
                count += 1
                if count == _MOST_REQUESTS or time.monotonic() > deadline:
                    break
        return count

    def cpu_per_request(self, calls: Sequence[Call], seconds: float = 0.8) -> Measure:
        def measure() -> float:
            before = self._cpu_seconds()
            count = self.repeat(calls, seconds)
            return (self._cpu_seconds() - before) / count

        return measure

    def _cpu_seconds(self) -> float:
        return sum(sum(member.cpu_times()[:2]) for member in _family(self.process))

    def _connection(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection(HOST, self.port, timeout=_PATIENCE_S))


class _NotReady(RuntimeError):
    pass


def _exchange(connection: http.client.HTTPConnection, call: Call) -> bytes:
    method = "GET" if call.body is None else "POST"
    connection.request(method, call.path, call.body, {"Content-Type": call.content_type})
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        fault = _NotReady if response.status in (400, 404, 503) else RuntimeError
        raise fault(f"{call.path} answered {response.status}: {content[:300]!r}")
    return content


def resident_bytes(process: subprocess.Popen[bytes]) -> int:
    return sum(member.memory_info().rss for member in _family(process))


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    leader = psutil.Process(process.pid)
    return [leader, *leader.children(recursive=True)]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command: Sequence[object], port: int, variables: Mapping[str, str]) -> Iterator[Server]:
    """Runs in an empty folder. Its log is shown only if something fails."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=variables, stdout=log, stderr=log, process_group=0
        )
        try:
            yield Server(process, port)
        except Exception:
            log.seek(0)
            print(log.read()[-2000:].decode(errors="replace"), file=sys.stderr)
            raise
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def fieldsense_server(*arguments: object, **variables: str) -> Iterator[Server]:
    """With its defaults, so it logs every request and keeps metrics."""
    port = free_port()
    command = [sys.executable, "-m", "fieldsense", "serve", "--host", HOST, "--port", port, *arguments]
    with started(command, port, os.environ | variables) as server:
        yield server


@contextmanager
def fastapi_server(module: str, **variables: object) -> Iterator[Server]:
    """One of `peers`, on uvloop and httptools, without a log."""
    port = free_port()
    uvicorn = [environments.program("fastapi", "uvicorn"), f"benchmarks.speed.peers.{module}:app"]
    command = [*uvicorn, "--host", HOST, "--port", port, "--no-access-log"]
    with started(command, port, environments.variables(**variables)) as server:
        yield server
