"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from fieldsense.errors import InputError
from fieldsense.media.limits import Limits
from fieldsense.media.tables.names import count_known_words
from fieldsense.media.tables.table import HEADER_ROWS, Sheet, check_extent, grid_of

_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "gb18030",
    "big5",
    "cp932",
    "cp1252",
    "cp1251",
]
# Commas come last, since the other kinds of file have them in their numbers.
_SEPARATORS = "\t;|,"
_HEAD = 65_536


def decoded(content: bytes) -> str | None:
    """The text, or None if the bytes are not text.

    A table is nearly all digits, which leaves several encodings likely; our column names tell them apart.
    """
    from charset_normalizer import from_bytes

    texts = map(str, from_bytes(content, cp_isolation=_ENCODINGS))
    return max(texts, key=lambda text: count_known_words(text[:4096]), default=None)


def read_delimited(text: str, limits: Limits) -> Sheet:
    separator = _separator(text[:_HEAD])
    lines = max(text.count("\n"), text.count("\r"), 1)
    check_extent(lines, text.count(separator) // (lines + 1), limits, spare_rows=HEADER_ROWS)
    grid, widths = grid_of(_rows(text, separator), limits)
    return Sheet(grid, widths=widths, points_are_decimal=separator == ",")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(
        io.BytesIO(text.encode()), "utf-8", newline=""
    )  # A quarter of StringIO's memory.
    spellings: dict[str, str] = {}  # Readings repeat, and one copy of each is enough.
    count = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            count += 1
            yield list(map(spellings.setdefault, row, row))
    except csv.Error as error:
        raise InputError(
            f"row {count + 1} is not valid CSV ({error}); look for a stray quotation mark", "unreadable_table"
        ) from None


def _separator(head: str) -> str:
    """The first separator that splits about as many lines as any other.

    csv.Sniffer gives up on title rows, and takes decimal commas for separators.
    """
    split = {}
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        split[separator] = sum(len(row) > 1 for row in islice(rows, 2 * HEADER_ROWS))
    enough = max(0.7 * max(split.values()), 1)
    return next((separator for separator, lines in split.items() if lines >= enough), ",")
