"""Let a caller that has lost interest stop long work in another thread."""

from contextvars import ContextVar
from threading import Event

stop_signal: ContextVar[Event | None] = ContextVar("stop_signal", default=None)


class AbandonedError(Exception):
    """Nobody is waiting for the result any more."""


def check_abandoned() -> None:
    """Long loops call this once a step."""
    if (signal := stop_signal.get()) is not None and signal.is_set():
        raise AbandonedError
