"""Call a function in a process of its own.

Unlike a thread, a process can be stopped at once, does not hold the caller's GIL, and returns all its memory.
"""

import io
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, TypeVar

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import NoRoomError

Result = TypeVar("Result")


class _PicklerOfFiles(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, io.IOBase):
            return NotImplemented
        value.seek(0)
        return io.BytesIO, (value.read(),)


def call_in_subprocess(function: Callable[[], Result]) -> Result:
    """Return `function()`, or raise what it raises. It must be picklable, but may hold open files."""
    try:
        with TemporaryFile() as job:
            _PicklerOfFiles(job).dump(function)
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
        returned = pickle.load(sys.stdin.buffer)()
    except Exception as error:  # noqa: BLE001
        # A traceback does not survive pickling.
        returned, error.earlier_frames = error, traceback.format_tb(error.__traceback__)  # type: ignore[attr-defined]
    pickle.dump(returned, sys.stdout.buffer)
