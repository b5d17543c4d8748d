"""A file's table, from delimited text or a workbook. Its content decides the format, never its name."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media import formats
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source, opened, size_of
from fieldsense.media.tables.formats.layout import table_of_sheet
from fieldsense.media.tables.formats.workbooks import XLS_SIGNATURE, XLSX_SIGNATURE, xls_sheets, xlsx_sheets
from fieldsense.media.tables.names import count_known_words
from fieldsense.media.tables.options import TableOptions
from fieldsense.media.tables.table import (
    HEADER_ROWS,
    MAX_BYTES,
    Sheet,
    Table,
    check_extent,
    grid_of,
    listed,
)

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS = [*_UNICODE, "gb18030", "big5", "cp932", "cp1252", "cp1251"]
# Commas come last, since the other kinds of file have them in their numbers.
_SEPARATORS = "\t;|,"
_HEAD = 65_536


def content_of(source: Source) -> bytes:
    if type(source) is bytes and 0 < len(source) <= MAX_BYTES:
        return source
    with opened(source) as file:
        if (size := size_of(file)) > MAX_BYTES:
            raise LimitError(f"the file has {size / 1e6:,.0f} MB; a table may have {MAX_BYTES / 1e6:,.0f} MB")
        return file.read()


def tables_of_file(
    content: bytes, options: TableOptions, limits: Limits, warnings: list[str]
) -> dict[str, Table]:
    """By the name of each sheet that has readings. A text file has one, without a name."""
    if content.startswith(XLSX_SIGNATURE):
        return _with_readings(xlsx_sheets(content, options.sheet, limits), warnings)
    if content.startswith(XLS_SIGNATURE):
        return _with_readings(xls_sheets(content, options.sheet, limits), warnings)
    file = io.BytesIO(content)
    # A header may start with the letters of a signature, such as ID3.
    is_media = formats.kind_of(file) is not None and (b"\0" in content[:4096] or not content[:4096].isascii())
    text = None if is_media or content.startswith(b"%PDF") else _decoded(content)
    if text is None or 20 * (text := text.rstrip("\0\x1a")).count("\0") > len(text):
        raise formats.wrong_kind(file, "table") or InputError("the file cannot be read")
    if re.match(r"\s*<(\?xml|!doctype|html|table|meta|head)", text, re.IGNORECASE):
        raise UnsupportedFormatError(
            "the file is a web page or XML, whatever its name; "
            "open it in a spreadsheet and save it as xlsx or CSV"
        )
    # A logger's stray zero byte spoils its own cell only.
    return {"": table_of_sheet(_read_delimited(text.replace("\0", "\ufffd"), limits))}


def _with_readings(sheets: Iterable[Sheet], warnings: list[str]) -> dict[str, Table]:
    tables, errors = {}, []
    for sheet in sheets:
        if sheet.grid.size:
            try:
                tables[sheet.name] = table_of_sheet(sheet)
            except InputError as error:
                errors.append(error)
    if not tables:
        raise errors[0] if errors else InputError("the workbook is empty", "no_readings")
    names = [name for name, table in tables.items() if _names_a_quantity(table)] or list(tables)
    if len(names) < len(tables):
        read = f"sheet {listed(names)} was" if len(names) == 1 else f"sheets {listed(names)} were"
        warnings.append(f"only the {read} read; the others have no column that we know")
    return {name: tables[name] for name in names}


def _names_a_quantity(table: Table) -> bool:
    return any(heading.meaning.quantity or heading.role == "parameter" for heading in table.headings)


def _decoded(content: bytes) -> str | None:
    """The text, or None if the bytes are not text.

    A table is nearly all digits, which leaves several encodings likely; our column names tell them apart.
    """
    from charset_normalizer import from_bytes

    texts = map(str, from_bytes(content, cp_isolation=_ENCODINGS))
    return max(texts, key=lambda text: count_known_words(text[:4096]), default=None)


def _read_delimited(text: str, limits: Limits) -> Sheet:
    separator = _separator(text[:_HEAD])
    lines = max(text.count("\n"), text.count("\r"), 1)
    check_extent(lines, text.count(separator) // (lines + 1), limits, spare_rows=HEADER_ROWS)
    grid, widths = grid_of(_rows(text, separator), limits)
    return Sheet(grid, widths=widths, points_are_decimal=separator == ",")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    # A quarter of StringIO's memory.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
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
