import io
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldsense.errors import FieldsenseError, InputError, LimitError, UnsupportedFormatError
from fieldsense.media.limits import Limits
from fieldsense.media.tables import TableOptions, read_readings

HEADER = "time,influent_tp,effluent_tp\n"
ROWS = "2024-01-13,4.5,0.2\n2024-01-14,5.5,0.3\n"
CLEAN = HEADER + ROWS
LAYOUTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "Plant A, north\nline 1, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "a stray zero byte": "time,influent_tp,effluent_tp,note\n2024-01-13,4.5,0.2,a\0b\n2024-01-14,5.5,0.3\n",
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "separator line": "sep=;\n" + CLEAN.replace(",", "; "),
    "export details": "Report\nPlant,42\nExported,2024-02-01\n\n" + CLEAN,
    "units": HEADER + ",mg/L,ug/L\n2024-01-13,4.5,200\n2024-01-14,5.5,300\n",
    "sides above": "Date,Influent,Effluent\n,TP,TP\n" + ROWS,
    "sides below": "Date,TP,\n,in,out\n" + ROWS,
    "merged groups": ",Inlet,,Outlet,\nDate,x,TP,x,TP\n2024-01-13,1,4.5,1,0.2\n2024-01-14,1,5.5,1,0.3\n",
    "loads": "时间,进水总磷,,出水总磷\n,浓度,排放量,浓度\n2024-01-13,4.5,9,0.2\n2024-01-14,5.5,9,0.3\n",
    "summaries": HEADER + "Limit,,0.5\n" + ROWS + ",,\n平均值：,5,0.25\nJan 2024 total,10,0.5\nSigned: A\n",
    "repeated header": HEADER + "2024-01-13,4.5,0.2\n\n" + HEADER + "2024-01-14,5.5,0.3\n",
    "newest first": "effluent_tp,influent_tp,when\n0.3,5.5,2024-01-14\n0.2,4.5,2024-01-13\n",
    "on its side": "Report\n,Unit,2024-01-13,2024-01-14\nInlet TP,mg/L,4.5,5.5\nOutlet TP,ug/L,200,300\n",
    "a row a parameter": "Tag,Time,Value,Unit\nOutlet TP,2024-01-14,300,ug/L\nInlet TP,2024-01-13,4.5,mg/L\n"
    "Inlet TP,2024-01-14,5.5,mg/L\nOutlet TP,2024-01-13,200,ug/L\n",
    "a row a side": "Date,Stream,TP\n2024-01-13,Influent,4.5\n2024-01-13,Effluent,0.2\n"
    "2024-01-14,Influent,5.5\n2024-01-14,Effluent,0.3\n",
}


def assert_clean(readings):
    assert readings.times.astype(str).tolist() == ["2024-01-13T00:00:00", "2024-01-14T00:00:00"]
    assert readings.values.keys() == {"influent_tp", "effluent_tp"}
    np.testing.assert_allclose(readings.values["influent_tp"], [4.5, 5.5])
    np.testing.assert_allclose(readings.values["effluent_tp"], [0.2, 0.3])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_as_the_clean_table(layout):
    assert_clean(read_readings(LAYOUTS[layout].encode()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
def test_chinese_names_survive_each_encoding(encoding):
    assert_clean(read_readings(("日期,进水总磷,出水总磷\n" + ROWS).encode(encoding)))


@pytest.mark.parametrize(
    ("name", "encoding", "expected"),
    [
        ("Outlet TP (µg/L)", "cp1252", {"effluent_tp": 0.05}),
        ("Temp (°F)", "cp1252", {"temperature": 10}),
        ("温度", "gbk", {"temperature": 50}),
        ("出水總磷", "big5", {"effluent_tp": 50}),
    ],
)
def test_a_few_letters_among_many_digits_are_decoded(name, encoding, expected):
    values = read_readings((f"time,{name}\n" + "2024-01-13,50\n" * 500).encode(encoding)).values
    assert {key: column[0] for key, column in values.items()} == pytest.approx(expected)


def test_two_plants_in_one_table_are_not_mixed():
    table = b"time,site,effluent_tp\n2024-01-13,SP1,0.2\n2024-01-13,Max Road,0.9\n2024-01-13,SP1,0.3\n"
    with pytest.raises(InputError, match="'SP1 effluent_tp', 'Max Road effluent_tp'"):
        read_readings(table)
    chosen = read_readings(table, TableOptions(columns={"SP1 effluent_tp": "effluent_tp"}))
    assert chosen.values["effluent_tp"].tolist() == [0.2, 0.3]


def test_a_table_without_times_keeps_its_order_and_drops_its_summary():
    readings = read_readings(b"sample,ph\na,8\nb,7\nMean,7.5\n")
    assert readings.times is None
    assert readings.values["ph"].tolist() == [8, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no rows"),
        (ROWS, "no header"),
        (" \n\n", "empty"),
        (CLEAN + "2024-01-15,4,5,0,2\n", "row 4 has more fields"),
        (HEADER + '2024-01-12,"4,0.2\n' + ROWS, "row 2 .*quotation"),
        ("time,a\n2024-01-13,1\n", "'a'.*--column"),
        ("time\n2024-01-13\n", "no readings"),
        ("<html><table></table></html>", "web page"),
    ],
)
def test_what_cannot_be_read_gets_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_readings(text.encode())


def test_audio_pictures_and_noise_are_named_as_such():
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(800))
    noise = np.random.default_rng(0).bytes(4000)
    for content, kind in (sound, "audio"), (b"\x89PNG\r\n\x1a\n" + bytes(9), "an image"), (noise, "in no"):
        with pytest.raises(UnsupportedFormatError, match=f"the file is {kind}"):
            read_readings(content)


def test_the_row_limit_counts_readings_and_not_the_header():
    assert_clean(read_readings(("Title\n" + CLEAN).encode(), limits=Limits(max_rows=2)))
    for rows in (2, 500):
        with pytest.raises(LimitError, match="rows; the limit is 3"):
            read_readings((HEADER + ROWS * rows).encode(), limits=Limits(max_rows=3))


def test_too_many_columns_are_refused():
    with pytest.raises(LimitError, match="columns; the limit is 2,000"):
        read_readings((CLEAN + "1," * 3000).encode())


CELLS = "|time|date|month|day|TP|effluent_tp|ph|tag|value|site"
CELLS += "|Total|2024-01-13|1/2/24|1月1日|08:00|7|1,5|<1|45000"


@given(st.lists(st.lists(st.sampled_from(CELLS.split("|")), max_size=5), max_size=6))
def test_any_jumble_of_cells_is_read_or_refused_with_a_message(rows):
    try:
        readings = read_readings("\n".join(map(";".join, rows)).encode())
    except FieldsenseError:
        return
    assert {len(column) for column in readings.values.values()} == {len(readings)}
