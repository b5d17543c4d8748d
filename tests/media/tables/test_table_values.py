import json
import subprocess
import sys
from datetime import datetime, timedelta
from math import inf, nan

import numpy as np
import pytest

from fieldsense.errors import InputError, LimitError
from fieldsense.media.limits import Limits
from fieldsense.media.tables import TableOptions, read_readings


def flow(*cells, separator=";", **options):
    rows = "".join(f'2024-01-13{separator}"{cell}"\n' for cell in cells)
    return read_readings(f"time{separator}flow\n{rows}".encode(), TableOptions(**options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1\xa0234,5", "1'234"], [1234.5, 1234]),
        (["1,234,567", "12,34,567", "2.5"], [1234567, 1234567, 2.5]),
        (["0,5", "0.25"], [0.5, 0.25]),
        (["１２．５", " 1.2E+3 "], [12.5, 1200]),
        (["<0.1", "< 1.0", "0.02L", ">100"], [0.05, 0.5, 0.01, 100]),
        (["<0,1", "2"], [0.05, 2]),
        (["1", "-", "nil", "No data", "#DIV/0!", "未检出", ""], [1, nan, nan, nan, nan, nan, nan]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(flow(*cells).values["flow"], expected)


@pytest.mark.parametrize(("cell", "other_mark"), [("1,234", "."), ("1.234", ",")])
def test_a_mark_that_may_be_either_is_never_guessed(cell, other_mark):
    with pytest.raises(InputError, match="--decimal"):
        flow(cell)
    assert flow(cell, decimal=cell[1]).values["flow"] == 1.234
    assert flow(cell, decimal=other_mark).values["flow"] == 1234


def test_other_number_columns_settle_the_mark_but_notes_do_not():
    assert read_readings(b'flow,ph\n15.000,"7,5"\n').values["flow"] == 15_000
    assert read_readings(b'flow,note\n15.000,"tanks 1,2"\n').values["flow"] == 15


def test_values_below_a_limit_are_mentioned():
    assert "'flow' is '<0.1' in row 3: below a detection limit" in flow("1", "<0.1").warnings[0]


def test_a_few_impossible_values_in_a_long_history_become_missing():
    readings = flow(*["5"] * 30, "-9999", "offline")
    np.testing.assert_array_equal(readings.values["flow"], [5] * 30 + [nan, nan])
    assert "'flow' is '-9999' in row 32 (and 1 more such)" in readings.warnings[0]


@pytest.mark.parametrize("cells", [["5", "-1"], ["5"] * 5 + ["-1"] * 30])
def test_a_short_or_mostly_impossible_column_is_refused(cells):
    with pytest.raises(InputError, match=r"'flow' is '-1'.*flow=ignore"):
        flow(*cells)


@pytest.mark.parametrize("value", [70, -1, "high", True, [7], {"a": 7}, inf, "Infinity", 10**400, "1_0"])
def test_an_impossible_reading_names_its_field(value):
    reading = {"do": 2, "ph": value}
    for request in (reading, json.dumps(reading).encode(), {"readings": [reading]}):
        with pytest.raises(InputError, match=r"'ph' is .* from 0 to 14"):
            read_readings(request)


@pytest.mark.parametrize("value", [nan, "NaN", None])
def test_nan_and_null_are_missing_with_a_warning(value):
    readings = read_readings(json.dumps({"do": 2, "ph": value}).encode())
    assert np.isnan(readings.values["ph"]).all()
    assert "'ph'" in readings.warnings[0]
    with pytest.raises(InputError, match="'ph'"):
        read_readings({"ph": value})


@pytest.mark.parametrize("time", [{}, {"time": "2024-01-13T08:00:00+08:00"}, {"time": datetime(2024, 1, 13)}])
def test_one_reading_equals_a_list_of_one(time):
    reading = time | {"do": 2.1, "ph": 7, "influent_cod": 310}
    assert read_readings(reading) == read_readings({"readings": [reading]})


def test_unknown_keys_are_accepted_and_named():
    reading = {"pH": "7.2", "line": "1-2", "tags": ["a"], "time": None, "\ud800": 1}
    readings = read_readings({"plant": {"id": 1}, "readings": [reading]})
    assert readings.values == {"ph": 7.2}
    unused = [column["name"] for column in readings.columns if not column["read_as"]]
    assert unused == ["line", "tags", "time", "?", "plant"]
    assert "'line'" in readings.warnings[0]


def test_readings_may_each_have_other_fields():
    rows = [
        {"time": "2024-01-14T00:00Z", "effluent_tp": 0.2},
        {"time": "2024-01-13T00:00Z", "ph": np.float32(7)},
    ]
    readings = read_readings({"readings": rows})
    np.testing.assert_array_equal(readings.values["effluent_tp"], [nan, 0.2])
    np.testing.assert_array_equal(readings.values["ph"], [7, nan])
    assert (readings.utc_offset, readings.warnings) == (timedelta(0), [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{}", "no readings"),
        (b"[]", "no readings"),
        (b'{"readings": 3}', "not a list"),
        (b'{"readings": [3]}', "reading 1"),
        (b'{"ph": 7,}', "line 1"),
        (b'// saved\n{"ph": 7}', "JSON cannot be read"),
        (b'{"ph": 7, "ph": 8}', "twice"),
        (b"[" * 5000, "nested deeper"),
        (b'[{"time": "2024-01-13", "ph": 7}, {"ph": 7}]', "'time' is empty in reading 2"),
        (b'{"time": "soon", "ph": 7}', "'time' is 'soon'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_of_another_shape_gets_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_readings(content)


def test_too_many_readings_are_refused():
    with pytest.raises(LimitError):
        read_readings({"readings": [{"ph": 7}] * 3}, limits=Limits(max_rows=2))


def test_one_reading_imports_no_file_reader():
    code = "import sys, fieldsense.media.tables as t; t.read_readings(b'{\"ph\": 7}'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"charset_normalizer", "python_calamine", "xlrd", "dateutil"} & set(modules.split())
