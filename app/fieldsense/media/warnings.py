"""Warnings about an input, passed from a decoder to whoever writes the reply."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_handler: ContextVar[Callable[[str], object] | None] = ContextVar("warning_handler", default=None)


def warn(text: str) -> None:
    """Tell the innermost `collect_warnings` or `handle_warnings` of this thread, if there is one."""
    if handler := _handler.get():
        handler(text)


@contextmanager
def handle_warnings(handler: Callable[[str], object]) -> Iterator[None]:
    """Call `handler` with each warning that is given in this thread while the block runs."""
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Yield a list that gains each such warning, once."""
    found: list[str] = []
    with handle_warnings(lambda text: None if text in found else found.append(text)):
        yield found
