"""The files that some paths stand for, and the names that their results carry."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsense.errors import NotFoundError, UsageError
from fieldsense.media.folders import files_under
from fieldsense.scanning.scanner import RESULT_MARK, Scanner


@dataclass(frozen=True)
class Input:
    path: Path
    """Absolute, since a worker has a working folder of its own."""
    name: str
    """Its path from the deepest folder that holds everything given."""


def find_inputs(paths: Sequence[Path], scanner: Scanner) -> list[Input]:
    """Each file once, however many paths lead to it."""
    if not paths:
        raise UsageError("give a file or a folder to scan")
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their own names)
    if not any(map(os.path.exists, paths)):
        raise NotFoundError(f"there is no file or folder {paths[0]}")
    found: dict[str, Path] = {}
    for path in paths:
        for file in _files_in(path, scanner) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise UsageError(f"there are no {scanner.noun} in {', '.join(map(str, paths))}")
    try:
        top = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    except ValueError:
        raise UsageError("these paths are on different drives: scan each drive on its own") from None
    return [Input(file, file.relative_to(top).as_posix()) for file in found.values()]


def _files_in(folder: Path, scanner: Scanner) -> Iterator[Path]:
    # A folder that cannot be listed stays as an input, so that it is named among the failures.
    closed: list[Path] = []
    for file in files_under(folder, lambda error: closed.append(Path(error.filename))):
        if scanner.takes(file) and f"{RESULT_MARK}." not in file.name:
            yield file
    yield from closed
