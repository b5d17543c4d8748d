"""Real exports. The expected figures are those published with them."""

import numpy as np
import pytest

from fieldsense.errors import InputError
from fieldsense.media.tables import TableOptions, read_readings

FUXING = {"TP#1": "influent_tp", "TP#2": "effluent_tp", "NH3-N#2": "effluent_nh3"}
DAY_FIRST = {"COD(mg/l)": "influent_cod", "COD(mg/l)#2": "effluent_cod"}
EXETER = {"Nitrogen, total (as N) lb/d": "tn_load", "Nitrite plus nitrate total 1 det. (as N) mg/L": "nox"}

# file: options, the message without them, rows, first and last time, values at some times.
CASES = {
    "rencheng_inlet_hourly.xlsx": (
        {}, None, 2201, "2021-05-21T09", "2021-08-21T07",
        {"2021-05-21T09": {"influent_cod": 96.7, "influent_nh3": 3.27, "influent_tp": 1.76}},
    ),
    "rencheng_outlet_daily.xlsx": (
        {}, None, 974, "2019-01-01", "2021-08-31",
        {"2019-01-01": {"effluent_nh3": 0.0808, "effluent_tp": 0.122}, "2021-08-31": {"effluent_tp": 0.126}},
    ),
    "maoming_inlet.xlsx": (
        {}, None, 8607, "2023-07-11T00:01", "2023-08-25T23:29",
        {"2023-07-11T00:01": {"influent_cod": 164, "influent_nh3": 28.05, "influent_tp": 3.15, "ph": 7.34}},
    ),
    "sishui_outlet.xls": (
        {"side": "effluent"}, "influent .* or effluent .*--side", 19177,
        "2022-12-28T11:30", "2023-03-22T00:14:50",
        {
            "2023-03-22T00:14:50": {"effluent_nh3": 0.724, "effluent_tp": 0.356},
            "2022-12-28T11:30": {"effluent_ph": 6.984},
        },
    ),
    "fuxing_2019.xlsx": (
        {"columns": FUXING}, '--column "TP#2=effluent_tp"', 365, "2019-01-01", "2019-12-31",
        {"2019-01-01": {"influent_tp": 4.07, "effluent_tp": 0.0968, "effluent_nh3": 1.13}},
    ),
    "oxidation_ditch_transposed.csv": (
        {"year": 2020}, "no year.*--year", 353, "2020-01-01", "2020-12-31",
        {"2020-01-01": {"effluent_tp": 0.05, "effluent_nh3": 0.18}},
    ),
    "german_plant_2016.csv": (
        {}, None, 366, "2016-01-01", "2016-12-31",
        {"2016-01-04": {"effluent_tp": 0.007, "effluent_nh3": 1.36}, "2016-01-01": {"influent_cod": 742}},
    ),
    "petaling_mawar_2023.csv": (
        {}, None, 51, "2023-01-03", "2023-12-28",
        {"2023-01-03": {"effluent_nh3": 8, "effluent_no3": 0.5}, "2023-12-28": {"effluent_cod": 12.5}},
    ),
    "day_first_daily.csv": (
        {"columns": DAY_FIRST}, "influent .* or effluent .*--column", 366, "2023-04-01", "2024-03-31",
        {"2023-04-01": {"influent_cod": 268, "effluent_cod": 48}},
    ),
    "manila_effluent.csv": (
        {"side": "effluent", "keep": ["Phenols"]}, "--side", 914, "2015-04-01", "2017-09-30",
        {"2015-06-01": {"effluent_cod": 57, "Phenols": 0.05}},
    ),
    "croatia_lab.csv": (
        {"keep": ["LS"]}, "'LS'.*--column", 80, "2022-09-01T04:30", "2022-10-15T11:30",
        {"2022-09-01T04:30": {"LS": 12.9}, "2022-10-15T11:30": {"LS": 13.2}},
    ),
    "historian_do.CSV": (
        {"date_order": "mdy", "columns": {"Value": "do"}}, "--date-order", 54,
        "2020-05-03T21:29:34", "2020-05-03T21:34:59",
        {"2020-05-03T21:29:34": {"do": 0.7424999}, "2020-05-03T21:34:59": {"do": 0.6975001}},
    ),
    "exeter_permit_long.csv": (
        {"side": "effluent", "columns": EXETER}, "--side", 19, "2022-11-30", "2024-05-31",
        {"2024-01-31": {"nox": 4.9, "tn_load": 143}},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_an_export_reads_as_published_or_names_a_way_out_that_works(real_data, name):
    options, message, rows, first, last, expected = CASES[name]
    path = real_data / "field-tables" / name
    if message:
        with pytest.raises(InputError, match=message):
            read_readings(path)
    readings = read_readings(path, TableOptions(**options))
    assert len(readings) == rows
    assert (readings.times[0], readings.times[-1]) == (np.datetime64(first), np.datetime64(last))
    for time, values in expected.items():
        [row] = np.flatnonzero(readings.times == np.datetime64(time))
        assert {key: readings.values[key][row] for key in values} == values


def test_permit_limits_do_not_fill_the_days_without_a_laboratory_value(real_data):
    values = read_readings(real_data / "field-tables" / "german_plant_2016.csv").values
    assert np.isfinite(values["effluent_tp"]).sum() == np.isfinite(values["effluent_nh3"]).sum() == 102


def test_clean_plant_series_equal_numpys_reading(real_data):
    paths = sorted((real_data / "wastewater").glob("*.csv"))
    assert paths
    for path in paths:
        expected, values = np.genfromtxt(path, delimiter=",", names=True), read_readings(path).values
        assert tuple(values) == expected.dtype.names[1:]
        for name, column in values.items():
            np.testing.assert_array_equal(column, expected[name])
