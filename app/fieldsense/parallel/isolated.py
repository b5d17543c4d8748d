"""Call a function in a process of its own.

Unlike a thread, a process can be stopped at once, does not hold the caller's GIL, and returns all its memory.
"""

import pickle
import shutil
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import BinaryIO, TypeVar

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import NoRoomError

Result = TypeVar("Result")


def call_in_subprocess(function: Callable[[bytes], Result], file: BinaryIO) -> Result:
    """Return `function(content of file)`, or raise what it raises. The function must be picklable."""
    try:
        with TemporaryFile() as job:
            pickle.dump(function, job)
            file.seek(0)
            shutil.copyfileobj(file, job)
            job.seek(0)
            # In its own session, so that a Ctrl-C lets it finish like any other work in flight.
            command = [sys.executable, "-P", "-m", __name__]
            process = subprocess.Popen(command, stdin=job, stdout=subprocess.PIPE, start_new_session=True)
    except OSError:
        raise NoRoomError("the service has no room for the file; try again later") from None
    output = None
    with process:
        try:
            while output is None:
                check_abandoned()
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=0.1)[0]
        finally:
            process.kill()
    if process.returncode < 0:
        # The system kills a process that takes too much, and Rust aborts one whose allocation fails.
        raise MemoryError
    outcome: Result | Exception = pickle.loads(output)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


if __name__ == "__main__":
    try:
        returned = pickle.load(sys.stdin.buffer)(sys.stdin.buffer.read())
    except Exception as error:  # noqa: BLE001
        # A traceback does not survive pickling.
        returned, error.earlier_frames = error, traceback.format_tb(error.__traceback__)  # type: ignore[attr-defined]
    pickle.dump(returned, sys.stdout.buffer)
