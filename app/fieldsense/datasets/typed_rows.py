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

# A few names among digits are too little to tell other code pages apart, so those have to be named.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LONE_QUOTE = re.compile(r'\t"(?!(?:[^"]|"")*+"(?:[\t\r\n]|\Z))')


def text_of(table: Path, encoding: str | None = None) -> str | None:
    """None if the file is not text. Without `encoding` it must be Unicode, or cleanly Western European."""
    try:
        content = table.read_bytes()
        text = (
            content.decode(encoding)
            if encoding
            else from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e-3).best()
        )
    except OSError as error:
        raise UsageError(f"{table} cannot be read: {error.strerror}") from None
    except (LookupError, ValueError) as error:
        raise UsageError(f"{table} cannot be read with the encoding {encoding!r}: {error}") from None
    if text is None and b"\0" not in content and re.search(rb"[\t,;]", content):
        raise UsageError(
            f"{table} is not in UTF-8: save it as UTF-8, or give its encoding, such as --encoding gbk"
        )
    return None if text is None else str(text).removeprefix("\ufeff")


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
