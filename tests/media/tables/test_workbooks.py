import io
import random
import struct
import zipfile
from contextlib import suppress
from datetime import date, datetime, time

import openpyxl
import pytest
import xlwt

from fieldsense.errors import InputError, LimitError, UnsupportedFormatError, UsageError
from fieldsense.media.limits import Limits
from fieldsense.media.tables import TableOptions, read_readings

ROWS = [["Date", "Time", "TP"], [date(2024, 1, 13), time(8), 0.2], [date(2024, 1, 14), time(9, 30), "<0.1"]]
SHEET = "xl/worksheets/sheet1.xml"


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(**sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                spelling = {date: "yyyy-mm-dd", time: "hh:mm"}.get(type(cell), "General")
                sheet.write(r, c, cell, xlwt.easyxf(num_format_str=spelling))
    book.save(file := io.BytesIO())
    return file.getvalue()


def edited(old, new, part=SHEET):
    with (
        zipfile.ZipFile(io.BytesIO(xlsx(Outlet=ROWS))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        assert old in source.read(part)
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new) if name == part else source.read(name))
    return file.getvalue()


def with_rows(xml):
    return edited(b"</sheetData>", xml + b"</sheetData>")


@pytest.mark.parametrize("save", [xlsx, xls])
def test_the_sheet_with_readings_is_found_and_its_name_gives_the_side(save):
    readings = read_readings(save(Notes=[["Checked by"], ["A"]], Empty=[], Outlet=ROWS))
    assert readings.times.tolist() == [datetime(2024, 1, 13, 8), datetime(2024, 1, 14, 9, 30)]
    assert readings.values["effluent_tp"].tolist() == [0.2, 0.05]


@pytest.mark.parametrize("save", [xlsx, xls])
def test_several_sheets_of_readings_need_a_choice(save):
    content = save(Inlet=ROWS, Outlet=ROWS)
    with pytest.raises(InputError, match=r"'Inlet', 'Outlet'.*--sheet"):
        read_readings(content)
    for sheet in ("outlet", 2, "2"):
        assert list(read_readings(content, TableOptions(sheet=sheet)).values) == ["effluent_tp"]
    with pytest.raises(UsageError, match="'Inlet', 'Outlet'"):
        read_readings(content, TableOptions(sheet=3))


@pytest.mark.parametrize("save", [xlsx, xls])
def test_true_is_no_number(save):
    with pytest.raises(InputError, match="'ph' is True"):
        read_readings(save(a=[["do", "ph"], [2, True]]))


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    with pytest.raises(InputError, match="swapped day and month"):
        read_readings(xlsx(a=[["time", "ph"], [date(2024, 12, 1), 7], ["13/01/2024", 7]]))


@pytest.mark.parametrize(
    "xml",
    [
        b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        b'<row r="1048576"><c r="Z1048576"><v>1</v></c></row>',
        b"<row><c t='n' r = 'XFD9'><v>1</v></c></row>",
        b'<row r="4000000000"><c><v>1</v></c></row>',
        b"<row>" + b"<c><v>1</v></c>" * 3000 + b"</row>",
    ],
    ids=["corner", "far down", "far right", "row number only", "no addresses"],
)
def test_a_huge_extent_is_refused_before_the_workbook_is_opened(xml, monkeypatch):
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(LimitError, match="spans"):
        read_readings(with_rows(xml))


def test_empty_cells_that_are_only_formatted_do_not_count():
    content = with_rows(b'<row r="1048576"><c r="XFD1048576" s="1"/></row>')
    assert len(read_readings(content)) == 2


def test_a_workbook_that_inflates_hugely_is_refused():
    with pytest.raises(LimitError, match="inflates to 40 MB"):
        read_readings(with_rows(b" " * 40_000_000))


@pytest.mark.parametrize("save", [xlsx, xls])
def test_too_many_rows_are_refused(save):
    with pytest.raises(LimitError, match="rows"):
        read_readings(save(a=[["ph"]] + [[7]] * 300), limits=Limits(max_rows=10))


def test_another_archive_is_not_taken_for_a_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "ph\n7\n")
    with pytest.raises(UnsupportedFormatError, match="archive"):
        read_readings(file)


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_damaged_workbook_gives_a_message_and_prints_nothing(save, capfd):
    content, chance = save(Outlet=ROWS), random.Random(0)
    with pytest.raises(InputError, match="damaged"):
        read_readings(content[: len(content) // 2])
    for _ in range(100):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        with suppress(InputError):
            read_readings(damaged)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<v>45304</v>", b"<v>1e300</v>"),
        (b'r="A2"', b'r="A0"'),
        (b'r="A2" s="1" t="n"', b'r="A2" t="s"'),
        (b"</sheetData>", b"<row"),
    ],
)
def test_damage_inside_a_sheet_gives_a_message_and_no_panic(old, new, capfd):
    with pytest.raises(InputError):
        read_readings(edited(old, new))
    assert capfd.readouterr() == ("", "")


def test_a_date_that_calamine_cannot_hold_gives_a_message():
    with pytest.raises(InputError, match="damaged"):
        read_readings(edited(b"<v>45304</v>", b"<v>-1e300</v>"))


def test_a_loop_in_a_small_xls_file_is_not_followed():
    def entry(name, kind, child, first, size):
        return struct.pack(
            "<64sHBBiii36xii4x",
            name.encode("utf-16-le"),
            2 * len(name) + 2,
            kind,
            1,
            -1,
            -1,
            child,
            first,
            size,
        )

    header = struct.pack("<8s16x5H10x8i", xls(a=ROWS)[:8], 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, 2, 1, -2, 0)
    sectors = [
        (header + struct.pack("<i", 0)).ljust(512, b"\xff"),
        struct.pack("<4i", -3, -2, -2, -2).ljust(512, b"\xff"),
        (entry("Root Entry", 5, 1, 3, 512) + entry("Workbook", 2, -1, 0, 128)).ljust(512, b"\0"),
        struct.pack("<2i", 1, 0).ljust(512, b"\xff"),
        bytes(512),
    ]
    with pytest.raises(InputError, match="damaged") as refusal:
        read_readings(b"".join(sectors))
    assert "loop" in str(refusal.value.__cause__)
