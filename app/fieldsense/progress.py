"""How long jobs tell their caller where they are."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done in it, and its total."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default for library callers, who are shown nothing."""
