import numpy as np
import pytest

from fieldsense.errors import InputError, UsageError
from fieldsense.media.tables import TableOptions, read_readings

NAN = np.nan


def read(header, *rows, **options):
    lines = [f"2025-03-{day:02},{row}" for day, row in enumerate(rows, 1)]
    return read_readings("\n".join([f"Date,{header}", *lines]).encode(), TableOptions(**options))


def holds(readings, **expected):
    for name, values in expected.items():
        np.testing.assert_allclose(readings.values[name], values, rtol=1e-3)
    return True


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Quality", "Good", "Bad"),
        ("OPC Quality", 192, 24),
        ("Status", "", "CAL"),
        ("数据标记", "正常", "故障"),
    ],
)
def test_a_reading_that_is_marked_bad_is_left_out_and_named(name, good, bad):
    long = read(f"Tag,Value,{name}", f"Effluent TP,0.2,{good}", f"Effluent TP,5,{bad}")
    wide = read(f"Effluent TP,{name}", f"0.2,{good}", f"5,{bad}")
    for readings in (long, wide):
        assert holds(readings, effluent_tp=[0.2, NAN])
        assert name in readings.warnings[0]
        assert readings.unread == []


@pytest.mark.parametrize(
    "header",
    ["TP out,Quality,NH3 out,Quality", "TP out,TP flag,NH3 out,NH3 out status"],
    ids=["next", "named"],
)
def test_a_flag_of_one_column_spoils_no_other(header):
    readings = read(header, "0.2,Good,9,Bad", "5,Bad,1,Good")
    assert holds(readings, effluent_tp=[0.2, NAN], effluent_nh3=[NAN, 1])


def test_the_status_of_something_else_is_no_flag():
    assert holds(read("Effluent TP,Pump status", "0.2,OK", "0.3,Fault"), effluent_tp=[0.2, 0.3])


def test_a_less_than_sign_in_its_own_column_halves_the_limit():
    assert holds(read("Qualifier,Effluent TP", "<,0.1", ",0.3"), effluent_tp=[0.05, 0.3])


@pytest.mark.parametrize(
    ("name", "one", "other"), [("Status", "Pass", "Fail"), ("Flag", 0, 1), ("Outfall", "001", "002")]
)
def test_codes_that_are_not_understood_stop_the_reading_and_either_remedy_works(name, one, other):
    table = (f"Effluent TP,{name}", f"0.2,{one}", f"0.9,{other}", f"0.3,{one}")
    with pytest.raises(InputError, match=f"'{name}'.*--where") as refusal:
        read(*table)
    assert refusal.value.doubt["choices"] == [f"{name}:{one}", f"{name}:{other}"]
    assert holds(read(*table, where={name: str(one)}), effluent_tp=[0.2, 0.3])
    assert holds(read(*table, columns={name: "ignore"}), effluent_tp=[0.2, 0.9, 0.3])


@pytest.mark.parametrize(("where", "message"), [({"Line": "A"}, "columns are"), ({"Outfall": "3"}, "'001'")])
def test_choosing_rows_that_do_not_exist_says_what_there_is(where, message):
    with pytest.raises(UsageError, match=message):
        read("Effluent TP,Outfall", "0.2,001", where=where)


def test_a_permit_report_gives_the_outfalls_means_and_not_the_river():
    readings = read(
        "Monitoring Location Code,Parameter Description,Statistical Base,DMR Value",
        *(
            f"{place},Ammonia,{base}"
            for place, base in [(1, "MO AVG,4"), (1, "DAILY MX,9"), ("RW", "MO AVG,0.1")]
        ),
        side="effluent",
    )
    assert holds(readings, effluent_nh3=[4])
    assert "Monitoring Location Code" in readings.warnings[0]
    assert "Statistical Base" in readings.warnings[1]


def test_any_column_that_tells_apart_rows_of_one_time_is_asked_about():
    rows = [f"2025-03-0{day},{line},{value}" for day in (1, 2, 3) for line, value in (("A", 0.2), ("B", 2))]
    table = "\n".join(["Date,Train,Effluent TP", *rows]).encode()
    with pytest.raises(InputError, match="'Train' tells apart"):
        read_readings(table)
    assert holds(read_readings(table, TableOptions(where={"train": "b"})), effluent_tp=[2, 2, 2])


def test_a_column_of_units_is_obeyed():
    assert holds(read("Effluent TP,Unit", "200,µg/L", "300,ug/l"), effluent_tp=[0.2, 0.3])
    with pytest.raises(InputError, match="'Unit' gives more than one unit"):
        read("Effluent TP,Unit", "200,µg/L", "0.3,mg/L")


@pytest.mark.parametrize(("name", "codes"), [("AM/PM", ("AM", "pm")), ("UTC offset", ("12", "+00:00"))])
def test_a_column_that_completes_the_clock_time_is_obeyed(name, codes):
    rows = [f"2025-03-01,8:00,{code},0.2" for code in codes]
    times = read_readings("\n".join([f"Date,Time,{name},Effluent TP", *rows]).encode()).times
    assert times[1] - times[0] == np.timedelta64(12, "h")


@pytest.mark.parametrize(
    ("name", "read_as", "value"),
    [
        ("Effluent ammonia (mg/l NH4)", "effluent_nh3", 0.7765),
        ("Effluent ammonia (mg NH4/l)", "effluent_nh3", 0.7765),
        ("Effluent ammonia ug/L as NH3", "effluent_nh3", 0.000822),
        ("Effluent ammonium as NH4+", "effluent_nh3", 0.7765),
        ("Effluent ammonia (mg/l NH4-N)", "effluent_nh3", 1),
        ("Effluent ammonia (mg NH4-N/l)", "effluent_nh3", 1),
        ("Effluent nitrate (mg/L NO3)", "effluent_no3", 0.2259),
        ("Effluent total phosphorus (mg/L as PO4)", "effluent_tp", 0.3261),
        ("Final Eff Phos", "effluent_tp", 1),
        ("Final Eff Total Phos", "effluent_tp", 1),
        ("Final Eff Amm-N", "effluent_nh3", 1),
    ],
)
def test_a_name_gives_its_quantity_as_nitrogen_or_phosphorus(name, read_as, value):
    assert holds(read(name, "1"), **{read_as: [value]})


@pytest.mark.parametrize("name", ["Effluent orthophosphate (mg/l PO4)", "Final Eff Ortho Phos"])
def test_orthophosphate_is_not_total_phosphorus(name):
    assert list(read(f"{name},pH", "1,7").values) == ["ph"]
