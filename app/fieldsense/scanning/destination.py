"""What `out` and `format` mean together."""

import os
from dataclasses import dataclass
from pathlib import Path

from fieldsense.errors import UsageError
from fieldsense.scanning.scanner import Scanner

_FORMAT_BY_ENDING = {
    ".json": "json",
    ".csv": "csv",
    ".selections.txt": "raven",
    ".selection.table.txt": "raven",
    ".labels.txt": "audacity",
    ".tif": "geotiff",
    ".tiff": "geotiff",
    ".corrected.png": "corrected",
    ".png": "png",
}
_FILE_ENDINGS = (*_FORMAT_BY_ENDING, ".txt", ".tsv")


@dataclass(frozen=True)
class Destination:
    format: str
    file: Path | None = None
    folder: Path | None = None


def destination_of(
    scanner: Scanner, out: str | os.PathLike[str] | None, format: str | None, *, several: bool
) -> Destination:
    """`out` is a folder if it is one, ends in a slash, or is new and does not look like a result's name."""
    if out is None:
        destination = Destination(format or "json")
    elif _is_folder(os.fspath(out), several=several):
        destination = Destination(format or "json", folder=Path(out))
    else:
        destination = Destination(format or _format_of(Path(out), scanner), file=Path(out))
    scanner.format_named(destination.format)
    return destination


def _is_folder(out: str, *, several: bool) -> bool:
    path = Path(out)
    if out.endswith(("/", os.sep)) or path.is_dir():
        return True
    if path.exists():
        return False
    return not out.lower().endswith(_FILE_ENDINGS) if several else not path.suffix


def _format_of(file: Path, scanner: Scanner) -> str:
    for ending, format in _FORMAT_BY_ENDING.items():
        if f".{file.name.lower()}".endswith(ending):
            return format
    raise UsageError(
        f"the name {file.name} does not tell the format: give one of {', '.join(scanner.formats)}"
    )
