"""Warnings about an input, passed from a decoder to whoever writes the reply."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(text: str) -> None:
    """Add to the innermost `collect_warnings` of this thread, once. Without one, nothing happens."""
    if (found := _collected.get()) is not None and text not in found:
        found.append(text)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Yield a list that gains each warning given in this thread while the block runs."""
    token = _collected.set(found := list[str]())
    try:
        yield found
    finally:
        _collected.reset(token)
