"""Answer for a large table in a process of its own.

Table readers hold Python's lock for seconds, which would stall the health checks, and cannot be interrupted.
A process also gives back all its memory, and takes nothing with it when it runs out.
"""

import pickle
import shutil
import subprocess
import sys
import traceback
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import UnavailableError
from fieldsense.media.limits import Limits
from fieldsense.model.model import Model
from fieldsense.model.replies import Reply


def predict_apart(model: Model, file: BinaryIO, options: dict[str, Any], limits: Limits) -> Reply:
    try:
        with TemporaryFile() as job:
            pickle.dump((model, options, limits), job)
            file.seek(0)
            shutil.copyfileobj(file, job)
            job.seek(0)
            # In its own session, so that a Ctrl-C lets it finish like any other work in flight.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=job,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
    except OSError:
        raise UnavailableError("the service has no room for the table; try again later", "no_room") from None
    with process:
        try:
            output = _output_of(process)
        finally:
            process.kill()
    if process.returncode < 0:
        # The system kills a process that takes too much, and Rust aborts one whose allocation fails.
        raise MemoryError
    outcome: Reply | Exception = pickle.loads(output)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _output_of(process: "subprocess.Popen[bytes]") -> bytes:
    while True:
        check_abandoned()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.1)[0]


def _main() -> None:
    model, options, limits = pickle.load(sys.stdin.buffer)
    try:
        outcome = model.answer(sys.stdin.buffer.read(), options, limits)
    except Exception as error:  # noqa: BLE001
        # A traceback does not survive pickling.
        outcome, error.earlier_frames = error, traceback.format_tb(error.__traceback__)  # type: ignore[attr-defined]
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
