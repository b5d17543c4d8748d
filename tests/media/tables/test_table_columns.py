import json

import pytest

from fieldsense.errors import InputError, UsageError
from fieldsense.media.tables import TableOptions, read_readings


def read(text, **options):
    return read_readings(text.encode(), TableOptions(**options))


def first(text, **options):
    return {name: column[0] for name, column in read(text, **options).values.items()}


@pytest.mark.parametrize(
    ("name", "read_as", "value"),
    [
        ("Effluent TP", "effluent_tp", 5),
        ("EffluentTP", "effluent_tp", 5),
        ("TP_out_mg_l", "effluent_tp", 5),
        ("tp_eff_mg/L", "effluent_tp", 5),
        ("Final effluent total phosphorus (as P) [mg/L]", "effluent_tp", 5),
        ("Outlet NH4-N in mg N/l", "effluent_nh3", 5),
        ("出水总磷mg/L", "effluent_tp", 5),
        ("进水氨氮（ｍｇ／Ｌ）", "influent_nh3", 5),
        ("进水CODcr", "influent_cod", 5),
        ("BOD5 in", "influent_bod", 5),
        ("Influent pH", "ph", 5),
        ("P H", "ph", 5),
        ("出水PH值", "effluent_ph", 5),
        ("Aeration tank DO", "do", 5),
        ("Flow (m³/d)", "flow", 5),
        ("Fósforo (effluent TP)", "effluent_tp", 5),
        ("Effluent TP (µg/L)", "effluent_tp", 0.005),
        ("effluent_tp_ppb", "effluent_tp", 0.005),
        ("MLSS g/l", "mlss", 5000),
        ("Temp (°F)", "temperature", -15),
        ("Rain (in)", "rainfall", 127),
    ],
)
def test_a_name_gives_the_quantity_the_side_and_the_unit(name, read_as, value):
    assert first(f"time,{name}\n2024-01-01,5\n") == {read_as: pytest.approx(value)}


@pytest.mark.parametrize(
    "name",
    [
        "Effluent TP (kg/d)",
        "Effluent TP (kg/month)",
        "Effluent TP lb/d",
        "effluent_tp_kg",
        "Effluent TP load",
        "出水总磷排放量",
        "Effluent TP limit",
        "Effluent TP (permit)",
        "Effluent TP (mmol/L)",
        "Effluent TP (ng/L)",
        "Effluent TP (grains/gal)",
        "Effluent TP %",
        "Effluent TP removal",
        "Primary effluent TP",
        "Effluent COD/TN",
        "Effluent TP yesterday",
        "Tank 2 NH3",
    ],
)
def test_what_is_no_concentration_is_unused_with_a_reason(name):
    readings = read(f"time,ph,{name}\n2024-01-01,7,5\n", side="effluent")
    assert len(readings.values) == 1
    assert readings.columns[2]["name"] == name
    assert readings.columns[2]["read_as"] is None
    assert readings.columns[2]["note"]


def test_a_load_cannot_be_mapped_to_a_concentration_but_can_keep_its_name():
    table = "time,P (kg)\n2024-01-01,5\n"
    with pytest.raises(InputError, match="load in kg"):
        read(table, columns={"P (kg)": "effluent_tp"})
    assert first(table, keep=["P (kg)", "absent"]) == {"P (kg)": 5}


def test_a_mapped_column_is_still_converted():
    assert first("time,P (ug/L)\n2024-01-01,500\n", columns={"p (ug/l)": "effluent_tp"}) == {
        "effluent_tp": 0.5
    }


def test_a_title_gives_the_side_and_the_unit():
    body = "\ntime,TP,pH\n2024-01-01,500,7\n"
    assert first("Outlet report (µg/L)" + body) == {"effluent_tp": 0.5, "effluent_ph": 7}
    assert first("Inlet report; alarm at 900 µg/L" + body) == {"influent_tp": 500, "ph": 7}
    assert first("Outlet loads in kg/d" + body) == {"effluent_ph": 7}


@pytest.mark.parametrize(
    "title", ["", "Inlet and outlet", "进出水日报", "Effluent treatment plant", "Raw data"]
)
def test_the_side_is_never_guessed(title):
    table = f"{title}\ntime,TP\n2024-01-01,4\n"
    with pytest.raises(InputError, match="--side"):
        read(table)
    assert first(table, side="influent") == {"influent_tp": 4}


def test_repeated_names_are_numbered_and_chosen_by_option():
    table = "time,TP,TP\n2024-01-01,4,0.2\n"
    for options in ({}, {"side": "effluent"}):
        with pytest.raises(InputError, match=r"TP#2=effluent_tp.*TP%232:effluent_tp"):
            read(table, **options)
    assert first(table, columns={"TP": "influent_tp", "TP#2": "effluent_tp"}) == {
        "influent_tp": 4,
        "effluent_tp": 0.2,
    }
    assert first(table, side="effluent", columns={"TP": "ignore"}) == {"effluent_tp": 0.2}


def test_doubt_about_a_minor_column_costs_only_that_column():
    readings = read("time,effluent_tp,COD,DO,DO\n2024-01-01,0.2,30,1,2\n")
    assert list(readings.values) == ["effluent_tp"]
    assert "'DO#2'" in readings.warnings[0]
    assert "'COD'" in readings.warnings[1]


def test_the_report_can_be_sent_back_as_the_columns_option():
    table = "Date,Time,Note,Outlet TP,pH,pH\n2024-01-01,08:00,ok,0.2,7,8\n"
    readings = read(table)
    report = json.loads(json.dumps(readings.columns))
    assert [column["read_as"] for column in report] == ["time", "time", None, "effluent_tp", None, None]
    again = read(table, columns={column["name"]: column["read_as"] or "ignore" for column in report})
    assert (again.times, again.values) == (readings.times, readings.values)


def test_an_option_for_an_absent_column_lists_the_columns():
    with pytest.raises(UsageError, match=r"'Phos'.*'TP'"):
        read("time,TP\n2024-01-01,4\n", columns={"Phos": "effluent_tp"})


@pytest.mark.parametrize("option", [{"side": "out"}, {"date_order": "dym"}, {"decimal": ";"}, {"year": 24}])
def test_an_impossible_option_is_named(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        TableOptions(**option)
