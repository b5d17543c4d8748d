from datetime import datetime, timedelta

import numpy as np
import pytest

from fieldsense.errors import InputError
from fieldsense.media.tables import TableOptions, read_readings


def read(cells, header="time", **options):
    rows = "".join(f"{cell};{number}\n" for number, cell in enumerate(cells))
    return read_readings(f"{header};flow\n{rows}".encode(), TableOptions(**options))


def days(readings):
    return readings.times.astype("datetime64[D]").astype(str).tolist()


MOMENTS = [datetime(2023, 12, 20) + timedelta(hours=7 * step) for step in range(100)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M", "%y/%m/%d %H:%M", "%d.%m.%Y %H.%M", "%d-%b-%y %H:%M", "%B %d, %Y %I %p",
        "%a %b %d %H:%M:%S %Y", "%d%b%Y:%H:%M:%S", "%Y年%m月%d日 %H时%M分", "%Y年%m月%d日%H时", "%Y%m%d%H%M",
        "%Y%m%d%H", "%Y%m%dT%H%M%S", "%H:%M %d/%m/%Y", "%d/%m/%Y %H:%M CET", " %Y-%m-%d %H:%M ",
    ],
)  # fmt: skip
def test_every_spelling_gives_the_times_that_were_written(spelling):
    assert read(moment.strftime(spelling) for moment in MOMENTS).times.tolist() == MOMENTS


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("Date;Time", "%d/%m/%Y;%H:%M"),
        ("时间;日期", "%H:%M:%S;%Y%m%d"),
        ("Date;Hour", "%Y-%m-%d;%H"),
        ("Date;Time", "%Y-%m-%d 00:00:00;%H%M"),
        ("Year;Month;Day;Hour;Minute", "%Y;%m;%d;%H;%M"),
    ],
)
def test_a_time_may_take_several_columns(header, spelling):
    assert read((moment.strftime(spelling) for moment in MOMENTS), header).times.tolist() == MOMENTS


def test_a_date_written_once_holds_for_its_hours_and_24_is_midnight():
    times = read(["2024-01-13;12:00", ";24:00", "2024-01-14;12:00"], "date;time").times
    assert times.tolist() == [datetime(2024, 1, 13, 12), datetime(2024, 1, 14), datetime(2024, 1, 14, 12)]


@pytest.mark.parametrize("number", ["45292.34028", "45292,34028", "1704096600", "1704096600000"])
def test_serial_numbers_and_unix_times_are_dates(number):
    assert read([number]).times.tolist() == [datetime(2024, 1, 1, 8, 10)]


def test_day_or_month_first_is_never_guessed():
    cells = ["01/04/2024", "02/04/2024"]
    with pytest.raises(InputError, match=r"'01/04/2024'.*--date-order"):
        read(cells)
    assert days(read(cells, date_order="dmy")) == ["2024-04-01", "2024-04-02"]
    assert days(read(cells, date_order="mdy")) == ["2024-01-04", "2024-02-04"]
    assert days(read(cells, "Date (dd/mm/yyyy)")) == ["2024-04-01", "2024-04-02"]
    assert days(read([*cells, "13/04/2024"]))[0] == "2024-04-01"


def test_an_order_that_the_dates_contradict_is_refused():
    with pytest.raises(InputError, match="'13/04/2024' in row 2"):
        read(["13/04/2024"], date_order="mdy")


@pytest.mark.parametrize("cells", [["12月31日", "1月1日"], ["1 Jan", "31 Dec"], ["12/31", "1/1"]])
def test_dates_without_a_year_need_one_and_run_into_the_next(cells):
    with pytest.raises(InputError, match=r"no year.*--year"):
        read(cells)
    assert days(read(cells, year=2023)) == ["2023-12-31", "2024-01-01"]


@pytest.mark.parametrize("dash", "-/")
def test_a_change_to_summer_time_leaves_no_gap(dash):
    day = f"2024{dash}03{dash}31"
    readings = read([f"{day} 01:00+01:00", f"{day} 03:00+02:00"])
    assert readings.utc_offset == timedelta(hours=2)
    assert readings.times.tolist() == [datetime(2024, 3, 31, 2), datetime(2024, 3, 31, 3)]


def test_rows_are_sorted_and_repeated_times_keep_their_order():
    readings = read(["2024-01-02"] * 30 + ["2024-01-01"])
    assert readings.times.dtype == np.dtype("datetime64[s]")
    assert readings.values["flow"].tolist() == [30, *range(30)]
    assert readings.utc_offset is None


def test_a_bad_date_stops_a_short_table_and_costs_a_long_one_its_row():
    with pytest.raises(InputError, match="'2024-02-30' in row 3"):
        read(["2024-02-28", "2024-02-30"])
    readings = read([*MOMENTS, "2024-02-30"])
    assert len(readings) == 100
    assert "row 102" in readings.warnings[0]


def test_two_date_columns_need_a_choice():
    cells, header = ["2024-01-13;2024-01-20"], "Sample date;Report date"
    with pytest.raises(InputError, match='--column "Sample date=time"'):
        read(cells, header)
    assert days(read(cells, header, columns={"Sample date": "time"})) == ["2024-01-13"]
