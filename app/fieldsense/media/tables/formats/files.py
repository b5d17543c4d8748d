"""A file's table. Its content decides the format, never its name."""

import io
import re
from collections.abc import Iterable

from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media import formats
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source, opened, size_of
from fieldsense.media.tables.formats.delimited import decoded, read_delimited
from fieldsense.media.tables.formats.layout import table_of_sheet
from fieldsense.media.tables.formats.workbooks import XLS_SIGNATURE, XLSX_SIGNATURE, xls_sheets, xlsx_sheets
from fieldsense.media.tables.options import TableOptions, option_hint
from fieldsense.media.tables.table import MAX_BYTES, Sheet, Table, listed, shown


def content_of(source: Source) -> bytes:
    with opened(source) as file:
        if (size := size_of(file)) > MAX_BYTES:
            raise LimitError(f"the file has {size / 1e6:,.0f} MB; a table may have {MAX_BYTES / 1e6:,.0f} MB")
        return file.read()


def table_of_file(content: bytes, options: TableOptions, limits: Limits, warnings: list[str]) -> Table:
    if content.startswith(XLSX_SIGNATURE):
        return _only_table(xlsx_sheets(content, options.sheet, limits), warnings)
    if content.startswith(XLS_SIGNATURE):
        return _only_table(xls_sheets(content, options.sheet, limits), warnings)
    file = io.BytesIO(content)
    # A header may start with the letters of a signature, such as ID3.
    is_media = formats.kind_of(file) is not None and (b"\0" in content[:4096] or not content[:4096].isascii())
    text = None if is_media or content.startswith(b"%PDF") else decoded(content)
    if text is None or 20 * (text := text.rstrip("\0\x1a")).count("\0") > len(text):
        raise formats.wrong_kind(file, "table") or InputError("the file cannot be read")
    if re.match(r"\s*<(\?xml|!doctype|html|table|meta|head)", text, re.IGNORECASE):
        raise UnsupportedFormatError(
            "the file is a web page or XML, whatever its name; "
            "open it in a spreadsheet and save it as xlsx or CSV"
        )
    # A logger's stray zero byte spoils its own cell only.
    return table_of_sheet(read_delimited(text.replace("\0", "\ufffd"), limits))


def _only_table(sheets: Iterable[Sheet], warnings: list[str]) -> Table:
    """The one sheet that has readings."""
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
    if len(names) > 1:
        raise InputError(
            f"the sheets {listed(names)} each have readings; "
            f"choose one with {option_hint('sheet', names[0])}",
            "ambiguous_sheet",
            {"option": "sheet", "choices": names},
        )
    if len(tables) > 1:
        warnings.append(f"only the sheet {shown(names[0])} was read; the others have no column that we know")
    return tables[names[0]]


def _names_a_quantity(table: Table) -> bool:
    return any(heading.meaning.quantity for heading in table.headings)
