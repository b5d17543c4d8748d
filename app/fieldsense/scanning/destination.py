"""What `out` and `format` mean together."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple

from fieldsense.errors import NoRoomError, UsageError
from fieldsense.media.folders import is_recording
from fieldsense.media.formats import kind_of_path
from fieldsense.scanning.scanner import Emit, Scanner
from fieldsense.storage import check_output, replacing

_PICTURE_RESULTS = (".png", ".tif", ".tiff")
_LABEL_FORMATS = ("raven", "audacity", "geojson", "gpkg")
# The program that opens one of these would call a CSV file damaged.
_NOT_CSV = (".xlsx", ".xls", ".ods", ".json", ".jsonl")


class Destination(NamedTuple):
    format: str
    target: Path | IO[bytes]
    is_folder: bool = False
    overwrite: bool = False
    summary: Path | None = None

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse, before any long work, a file that cannot be written or must not be."""
        files = [
            path for path in (None if self.is_folder else self.target, self.summary) if isinstance(path, Path)
        ]
        for file in files:
            check_output(file, inputs=inputs)
            # As in `--out *.wav`, where the shell makes the first recording the output.
            if is_recording(file) or (file.suffix.lower() not in _PICTURE_RESULTS and kind_of_path(file)):
                raise UsageError(f"{file} names a recording or a photo, and will not be overwritten")
        if self.format in _LABEL_FORMATS and isinstance(out := self.target, Path) and out.is_file():
            beside = [each for each in inputs if each.parent.resolve() == out.parent.resolve()]
            if not self.overwrite and any(
                re.match(rf"{re.escape(each.stem)}[\W_]", out.name) for each in beside
            ):
                raise UsageError(
                    f"{out} is where training looks for the input's labels, and may hold yours: "
                    "choose another name, or give --overwrite"
                )
        if self.summary and self.summary.suffix.lower() in _NOT_CSV:
            raise UsageError(f"a summary is a CSV file: name it {self.summary.with_suffix('.csv')}")
        if self.summary and isinstance(self.target, Path) and self.summary.resolve() == self.target.resolve():
            raise UsageError(f"{self.summary} cannot be both the results and their summary")

    def write(self, pieces: Iterable[bytes]) -> None:
        if isinstance(self.target, Path):
            write_whole(self.target, pieces)
        else:
            self.target.writelines(pieces)

    @contextmanager
    def appending(self) -> Iterator[Emit]:
        """A live scan ends by being stopped, so each line is written at once, after any earlier ones."""
        if isinstance(self.target, Path):
            self.target.parent.mkdir(parents=True, exist_ok=True)
        with self.target.open("ab") if isinstance(self.target, Path) else nullcontext(self.target) as file:

            def emit(pieces: Iterable[bytes]) -> None:
                file.writelines(pieces)
                file.flush()

            yield emit


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """An earlier file at `path` stays until the new one is complete."""
    try:
        with replacing(path) as temporary, temporary.open("wb") as file:
            file.writelines(pieces)
    except OSError as error:
        kind = NoRoomError if error.errno in (errno.ENOSPC, errno.EDQUOT) else UsageError
        raise kind(f"{path} cannot be written: {error.strerror or error}") from None


def destination_of(
    scanner: Scanner, out: str | os.PathLike[str] | IO[bytes], format: str | None, *, several: bool
) -> Destination:
    """`out` is a folder if it is one, ends in a slash, or is new and does not look like a result's name."""
    chosen = scanner.format_named(format or "json")
    if not isinstance(out, str | os.PathLike):
        if not chosen.is_text:
            raise UsageError(f"the format {format} is not text: give a file or a folder as --out")
        return Destination(format or "json", out)
    path = Path(out)
    implied = _implied_format(path, scanner)
    names_file = implied or path.suffix.lower() in (".txt", ".tsv") if several else path.suffix
    if os.fspath(out).endswith(("/", os.sep)) or path.is_dir() or not (path.exists() or names_file):
        return Destination(format or "json", path, is_folder=True)
    if (format := format or implied) is None:
        raise UsageError(
            f"the name {path.name} does not tell the format: give one of {', '.join(scanner.formats)}"
        )
    scanner.format_named(format)
    return Destination(format, path)


def _implied_format(path: Path, scanner: Scanner) -> str | None:
    """The longest ending counts, so that `.corrected.png` is not taken for `.png`."""
    endings = {end: name for name, each in scanner.formats.items() for end in (each.suffix, *each.endings)}
    fitting = [end for end in endings if f".{path.name.lower()}".endswith(end)]
    return endings[max(fitting, key=len)] if fitting else None
