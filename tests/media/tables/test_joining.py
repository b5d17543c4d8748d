import numpy as np
import pytest

from fieldsense.errors import InputError, UsageError
from fieldsense.media.tables import TableOptions, read_readings
from tests.media.tables.test_workbooks import xlsx

JOIN = TableOptions(join=True)
INLET = [["Date", "TP"], ["2025-03-01", 4], ["2025-03-02", 5]]
OUTLET = [["Date", "TP"], ["2025-03-02", 0.2], ["2025-03-03", 0.3]]


def text(rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def days(readings):
    return readings.times.astype("datetime64[D]").astype(str).tolist()


def test_inlet_and_outlet_are_joined_from_files_or_sheets(tmp_path):
    (tmp_path / "plant_inlet.csv").write_bytes(text(INLET))
    files = [tmp_path / "plant_inlet.csv", ("outlet.csv", text(OUTLET))]
    for request in (files, xlsx(Inlet=INLET, Outlet=OUTLET)):
        readings = read_readings(request, JOIN)
        assert days(readings) == ["2025-03-01", "2025-03-02", "2025-03-03"]
        np.testing.assert_array_equal(readings.values["influent_tp"], [4, 5, np.nan])
        np.testing.assert_array_equal(readings.values["effluent_tp"], [np.nan, 0.2, 0.3])
    with pytest.raises(UsageError, match="join=True"):
        read_readings(files)


def test_a_column_option_needs_to_fit_only_one_of_the_files():
    files = [b"Date,TP in\n2025-03-01,4", b"Date,Probe\n2025-03-01,0.2"]
    assert "effluent_tp" in read_readings(files, TableOptions({"Probe": "effluent_tp"}, join=True)).values
    with pytest.raises(InputError, match=r"file 2: .*'Probe'"):
        read_readings(files, JOIN)


def test_overlapping_exports_are_joined_but_two_plants_are_not():
    options = TableOptions(join=True, side="effluent")
    assert len(read_readings([text(OUTLET), text([*OUTLET, ["2025-03-04", 1]])], options)) == 3
    with pytest.raises(InputError, match="another value"):
        read_readings([text(OUTLET), text(INLET)], options)


def test_files_in_different_zones_are_joined_on_one_clock():
    files = [b"time,TP in\n2025-03-01T00:00Z,4", b"time,TP out\n2025-03-01T08:00+08:00,0.2"]
    assert len(read_readings(files, JOIN)) == 1


@pytest.mark.parametrize(
    ("names", "first_column", "cells", "year"),
    [
        (("Dec", "Jan", "Feb"), "Date", ("2024-12-31", "2025-01-01", "2025-02-01"), None),
        (("Dec 2024", "January 2025", "2025-02"), "Day", (31, 1, 1), None),
        (("12月", "1月", "2月"), "日期", (31, 1, 1), 2024),
    ],
)
def test_a_workbook_with_a_sheet_a_month_is_one_log(names, first_column, cells, year):
    sheets = {
        name: [[first_column, "Effluent TP"], [cell, value]]
        for name, cell, value in zip(names, cells, (0.2, 0.3, None), strict=True)
    }
    readings = read_readings(xlsx(**sheets), TableOptions(year=year))
    assert days(readings) == ["2024-12-31", "2025-01-01"]
    assert readings.values["effluent_tp"].tolist() == [0.2, 0.3]


@pytest.mark.parametrize(
    "table",
    [
        "Month,Day\n1,30\n1,31\n2,1",
        "Month,Day\nJanuary,30\n,31\nFebruary,1",
        "Month,Date\nJan-25,30\nJan-25,31\nFeb-25,1",
        "Day,Month\n30,2025-01\n31,2025-01\n1,2025-02",
        "Year,Month,Day\n2025,Jan,30\n,,31\n,Feb,1",
        "月份,日期\n1月,30日\n,31日\n2月,1日",
    ],
)
def test_a_date_may_have_a_column_for_its_month_and_one_for_its_day(table):
    header, *rows = table.split("\n")
    content = "\n".join([f"{header},Effluent TP", *(f"{row},0.2" for row in rows)]).encode()
    assert days(read_readings(content, TableOptions(year=2025))) == ["2025-01-30", "2025-01-31", "2025-02-01"]


@pytest.mark.parametrize(("row", "year"), [(364, 2091), (364, 2026), (0, 1925), (10, 2026), (200, 2024)])
def test_a_row_with_a_mistyped_year_is_left_out_and_named(row, year):
    dates = np.arange("2025-01-01", "2026-01-01", dtype="datetime64[D]").astype(str).tolist()
    typed = [f"{year}{date[4:]}" if index == row else date for index, date in enumerate(dates)]
    readings = read_readings(text([["Date", "Effluent TP"], *([date, 0.2] for date in typed)]))
    assert days(readings) == dates[:row] + dates[row + 1 :]
    assert f"({typed[row]}), so check the year: row {row + 2}" in readings.warnings[0]


def test_a_file_that_starts_earlier_in_the_same_year_stays_in_it():
    files = [b"Date,TP in\n1 Nov,4\n2 Nov,4", b"Date,TP out\n1 Jan,0.2\n1 Jun,0.2\n2 Nov,0.3"]
    assert days(read_readings(files, TableOptions(year=2025, join=True)))[-1] == "2025-11-02"
