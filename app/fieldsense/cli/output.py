"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import re
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from fieldsense.model.card import Card
from fieldsense.progress import Progress

USER_MISTAKE = 2
"""The exit status for a bad option or input."""
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_LOG_INTERVAL_S = 5


def show(arguments: Namespace, value: Any, lines: Iterable[str]) -> None:
    """Print a result as JSON or as text, as the flag `--json` says."""
    if arguments.json:
        print_json(value)
    else:
        say(*lines)


def text_for(card: Card) -> Any:
    """The module `text` of the model's job. Its `reply_lines` and `figure_lines` word them for people."""
    return import_module(f"fieldsense.{'forecasting' if 'targets' in card else 'classification'}.text")


def say(*lines: str) -> None:
    print(*map(_inert, lines), sep="\n")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def tell(text: str) -> None:
    print(_inert(text), file=sys.stderr)


def complain(message: str) -> None:
    tell(f"error: {message}")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Bars on a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    counts = (progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, *counts, console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(_inert(stage))
            bars.update(tasks[stage], completed=done, total=total)

        yield update


class _ProgressLines:
    def __init__(self) -> None:
        self._shown_at: dict[str, float] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage not in self._shown_at or done == total or now - self._shown_at[stage] > _LOG_INTERVAL_S:
            self._shown_at[stage] = now
            tell(f"{stage}: {done}/{total}")


def _inert(text: str) -> str:
    """Labels and file names stay text: they cannot send escape codes, start a line or reorder one."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
