"""The rows of a small text table that people edit: a manifest or a list of annotations."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from charset_normalizer import from_bytes

from fieldsense.errors import UsageError

Row: TypeAlias = tuple[int, list[str]]

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030", "cp932", "cp1251"]
_LONE_QUOTE = re.compile(r'\t"(?!(?:[^"]|"")*+"(?:[\t\r\n]|\Z))')


def text_of(table: Path) -> str | None:
    """None if the file is not text."""
    try:
        readings = from_bytes(table.read_bytes(), cp_isolation=_ENCODINGS, threshold=1)
    except OSError as error:
        raise UsageError(f"{table} cannot be read: {error.strerror}") from None
    # A few names among digits are too little to judge by, and valid UTF-8 is seldom chance.
    decoded = max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    return None if decoded is None else str(decoded).removeprefix("\ufeff")


def rows_of(table: Path, text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, with their line numbers."""
    # A spreadsheet quotes cells, and Raven and Audacity do not, so that a label may begin with a lone mark.
    literal = separator == "\t" and _LONE_QUOTE.search(text)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            if any(cells := [cell.replace("\xa0", " ").strip().strip("\0") for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"line {reader.line_num} of {table} cannot be read: {error}") from None
