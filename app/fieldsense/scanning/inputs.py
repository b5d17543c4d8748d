"""The files that some paths stand for, and the names that their results carry."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsense.errors import NotFoundError, UsageError
from fieldsense.media.folders import files_under
from fieldsense.scanning.scanner import RESULT_MARK, Scanner, printable

_MOST_KINDS_LISTED = 8


@dataclass(frozen=True)
class Input:
    path: Path
    """Absolute, since a worker has a working folder of its own."""
    name: str
    """Its path from the deepest folder that holds everything given."""


def find_inputs(paths: Sequence[Path], scanner: Scanner) -> tuple[list[Input], list[Path]]:
    """Each file once, however many paths lead to it; and those in folders that the scanner does not take."""
    if not paths:
        raise UsageError("give a file or a folder to scan")
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their own names)
    if not any(map(os.path.exists, paths)):
        raise NotFoundError(f"there is no file or folder {paths[0]}")
    found: dict[str, Path] = {}
    skipped: list[Path] = []
    for path in paths:
        for file in _files_in(path, scanner, skipped) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise UsageError(f"there are no {scanner.noun} in {', '.join(map(str, paths))}")
    try:
        top = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    except ValueError:
        raise UsageError("these paths are on different drives: scan each drive on its own") from None
    return [Input(file, file.relative_to(top).as_posix()) for file in found.values()], skipped


def skipped_warning(skipped: Sequence[Path], scanner: Scanner) -> list[str]:
    """Counts them by suffix, so that recordings in a format that cannot be read stand out."""
    kinds = Counter(printable(path.suffix.lower()) or "without a suffix" for path in skipped)
    listed = ", ".join(f"{count} {suffix}" for suffix, count in kinds.most_common(_MOST_KINDS_LISTED))
    return [
        f"passed over {len(skipped)} of the files, which are not {scanner.noun} that can be read: {listed}"
    ] * bool(skipped)


def _files_in(folder: Path, scanner: Scanner, skipped: list[Path]) -> Iterator[Path]:
    # A folder that cannot be listed stays as an input, so that it is named among the failures.
    closed: list[Path] = []
    for file in files_under(folder, lambda error: closed.append(Path(error.filename))):
        if f"{RESULT_MARK}." in file.name:
            continue
        if scanner.takes(file):
            yield file
        else:
            skipped.append(file)
    yield from closed
