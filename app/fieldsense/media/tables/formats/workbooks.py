"""The sheets of xlsx and xls workbooks."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fieldsense.errors import FieldsenseError, InputError, UsageError
from fieldsense.media.limits import Limits
from fieldsense.media.tables.names import fold
from fieldsense.media.tables.table import HEADER_ROWS, Sheet, check_extent, check_text, grid_of, listed, shown

XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def xlsx_sheets(content: bytes, wanted: str | int | None, limits: Limits) -> Iterator[Sheet]:
    """The wanted sheet, or else every visible one."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from fieldsense.media.tables.formats.xlsx_size import check_xlsx_size

    with _damage_reported():
        check_xlsx_size(content, limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        for index in _chosen(names, wanted):
            if wanted is not None or sheets[index].visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(names[index], load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                check_extent(last_row + 1, last_column + 1, limits, spare_rows=HEADER_ROWS)
                yield Sheet(grid_of(sheet.to_python(skip_empty_area=False), limits)[0], names[index])


def xls_sheets(content: bytes, wanted: str | int | None, limits: Limits) -> Iterator[Sheet]:
    """The same for the older format. calamine reads it too, but a damaged file can make it abort."""
    import xlrd

    def value(kind: int, cell: Any) -> Any:
        if kind == xlrd.XL_CELL_DATE and 0 <= cell < 200_000:
            moment = xlrd.xldate_as_datetime(cell, book.datemode)
            return moment if cell >= 1 else moment.time()
        if kind == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell]
        return bool(cell) if kind == xlrd.XL_CELL_BOOLEAN else cell

    with _damage_reported():
        _check_short_chains(content)
        book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), on_demand=True, ragged_rows=True
        )
        for index in _chosen(book.sheet_names(), wanted):
            sheet = book.sheet_by_index(index)
            if wanted is not None or sheet.visibility == 0:
                rows = [list(map(value, sheet.row_types(i), sheet.row_values(i))) for i in range(sheet.nrows)]
                check_text(sum(len(cell) for row in rows for cell in row if type(cell) is str))
                yield Sheet(grid_of(rows, limits)[0], sheet.name)


def _check_short_chains(content: bytes) -> None:
    """xlrd would follow a loop among a small stream's sectors for ever."""
    from xlrd.compdoc import CompDoc

    document: Any = CompDoc(content, logfile=io.StringIO())
    for entry in document.dirlist:
        if entry.name.lower() in ("workbook", "book") and entry.tot_size < document.min_size_std_stream:
            sector, seen = entry.first_SID, set()
            while sector >= 0:
                if sector in seen:
                    raise ValueError("a stream's sectors form a loop")
                seen.add(sector)
                sector = document.SSAT[sector]


def _chosen(names: Sequence[str], wanted: str | int | None) -> Sequence[int]:
    if wanted is None:
        return range(len(names))
    for labels in ([fold(name) for name in names], [str(number + 1) for number in range(len(names))]):
        if fold(str(wanted)) in labels:
            return [labels.index(fold(str(wanted)))]
    raise UsageError(f"sheet is {shown(wanted)}; the workbook's sheets are {listed(names)}")


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (FieldsenseError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    # The readers fail in many ways, and Rust's panics do not derive from Exception.
    except BaseException as error:
        raise InputError(
            "the workbook is damaged, cut short or locked with a password; save it again as xlsx or CSV",
            "unreadable_table",
        ) from error
