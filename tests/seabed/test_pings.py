import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fieldsense.errors import FieldsenseError, InputError, LimitError, UsageError
from fieldsense.media.limits import Limits
from fieldsense.media.signals import Picture
from fieldsense.seabed.pings import is_xtf, waterfall_pings
from fieldsense.seabed.xtf.reading import read_xtf
from tests.sonar import survey_line, xtf_bytes, xtf_packet

_, PORT, STARBOARD = survey_line(20)
PINGS = list(zip(PORT[:, ::-1], STARBOARD, strict=True))
XTF = xtf_bytes(PINGS)


def read(content, **options):
    return read_xtf(io.BytesIO(content), **options)


@pytest.mark.parametrize("port", [PORT, PORT[:, ::-1]])
def test_both_sides_run_from_near_to_far_however_port_is_stored(port):
    pings = read(xtf_bytes(list(zip(port, STARBOARD, strict=True))))
    assert_array_equal(pings.port, PORT)
    assert_array_equal(pings.starboard, STARBOARD)
    assert pings.sample_m == pytest.approx(0.1)
    assert pings.ping_m == pytest.approx(4 * 1852 / 3600 / 10)


def test_a_weight_scales_its_ping_by_a_power_of_two():
    assert_array_equal(read(xtf_bytes(PINGS, weights=[3] + [0] * 19)).starboard[0], STARBOARD[0] / 8)


def test_a_change_of_range_keeps_an_echo_at_its_distance():
    at_10_m = [
        [np.where(np.abs(np.arange(400) * metres / 400 - 10) < 0.25, 900, 1)] for metres in (40, 40, 80)
    ]
    side = read(xtf_bytes(at_10_m, sides=[2], range_m=[40, 40, 80])).starboard
    assert side.shape == (3, 800)
    assert_allclose([np.flatnonzero(row > 450).mean() for row in side], 100, atol=1)


def test_another_frequency_is_named_and_can_be_chosen_in_a_long_header():
    content = xtf_bytes([(*ping, *[each // 2 for each in ping] * 3) for ping in PINGS], sides=(1, 2) * 4)
    assert "4 pairs" in read(content).warnings[0]
    assert_array_equal(read(content, pair=4).starboard, STARBOARD // 2)
    with pytest.raises(UsageError, match="no channel pair 5"):
        read(content, pair=5)


def test_other_packets_are_passed_over():
    note = struct.pack("<HBBH4xI", 0xFACE, 1, 0, 0, 64).ljust(64, b"\0")
    assert_array_equal(read(XTF[:1024] + note + XTF[1024:]).port, PORT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (XTF[:500], "cut short"),
        (XTF[:1500], "no whole ping"),
        (XTF[:1024], "no side-scan pings"),
        (xtf_bytes(PINGS, sides=(0, 3)), "no side-scan channel"),
    ],
    ids=["header", "tail", "empty", "bathymetry"],
)
def test_a_damaged_xtf_says_what_is_wrong(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        (XTF[:-7], np.s_[:19]),
        (XTF[:1024] + b"junk" + XTF[1024:], np.s_[:]),
        (XTF[:1034] + bytes(4) + XTF[1038:], np.s_[1:]),
        (XTF + bytes(100_000), np.s_[:]),
    ],
    ids=["tail", "shifted", "no length", "padded"],
)
def test_every_whole_ping_of_a_damaged_xtf_is_read(content, kept):
    pings = read(content)
    assert_array_equal(pings.port, PORT[kept])
    assert "cut short or damaged" in pings.warnings[0]


@pytest.mark.parametrize("side", [1, 2])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_single_side_runs_from_near_to_far_however_it_is_stored(side, direction):
    assert_array_equal(read(xtf_bytes([[row] for row in PORT[:, ::direction]], sides=[side])).sides, [PORT])


@pytest.mark.parametrize("numbered", [True, False])
def test_sides_in_packets_of_their_own_stay_in_step_when_some_are_lost(numbered):
    lost = {(0, 0), (5, 0), (6, 0), (11, 1)}
    packets = [
        xtf_packet(index, [None] * side + [ping[side]], number=numbered * (index + 1))
        for index, ping in enumerate(PINGS)
        for side in (0, 1)
        if (index, side) not in lost
    ]
    pings = read(XTF[:1024] + b"".join(packets))
    expected = np.array([PORT, STARBOARD])
    for index, side in lost:
        expected[side, index] = 0
    assert_array_equal(pings.sides, expected)
    assert "3 of the 20 pings lack their port side" in pings.warnings


def test_a_blank_slot_in_the_header_is_passed_over():
    assert_array_equal(
        read(xtf_bytes([(None, *ping) for ping in PINGS], sides=(None, 1, 2))).sides, [PORT, STARBOARD]
    )


@pytest.mark.parametrize(
    "stored",
    [lambda side: side * np.resize([1, -1, -1], side.shape), lambda side: side - 32768, lambda side: side],
    ids=["around zero", "from the lowest", "unsigned after all"],
)
def test_polar_samples_give_their_strength(stored):
    sides = np.array([PORT, STARBOARD], int).clip(1, 32767)
    content = xtf_bytes(list(zip(stored(sides[0, :, ::-1]), stored(sides[1]), strict=True)), unipolar=0)
    assert_array_equal(read(content).sides, sides)


def test_loud_unsigned_samples_are_not_taken_for_signed_ones():
    loud = (STARBOARD * 25.0).clip(1, 65535)
    assert_array_equal(read(xtf_bytes([[row] for row in loud], sides=[2], unipolar=0)).starboard, loud)


@given(
    st.lists(
        st.tuples(st.sampled_from([*range(160, 400), *range(1024, 1344)]), st.integers(0, 255)), min_size=20
    )
)
def test_altered_headers_give_finite_echoes_or_a_clear_error(changes):
    content = bytearray(XTF)
    for place, value in changes:
        content[place] = value
    try:
        pings = read(bytes(content))
    except FieldsenseError:
        return
    assert all(np.isfinite(side).all() for side in pings.sides)


def test_too_many_samples_are_refused():
    with pytest.raises(LimitError, match="20 pings of 400 samples"):
        read(XTF, limits=Limits(max_pixels=1000))


def test_xtf_is_told_from_json_by_content():
    assert is_xtf(io.BytesIO(XTF))
    assert not is_xtf(io.BytesIO(b'{"do": 2.1}'))


def test_each_waterfall_layout_gives_the_same_side():
    side = STARBOARD.astype(np.float32)
    assert_array_equal(waterfall_pings(Picture(side.T), "one-sided", in_columns=True).starboard, side)
    assert_array_equal(waterfall_pings(Picture(side[:, ::-1]), "port", in_columns=False).port, side)
    both = Picture(np.hstack([side[:, ::-1], side[:, :1], side]))
    assert_array_equal(waterfall_pings(both, "two-sided", in_columns=False).sides, [side, side])


def test_a_real_xtf_holds_the_samples_of_its_waterfall(real_data):
    pings = read((real_data / "field-sonar/scotsman-iver2.xtf").read_bytes())
    with Image.open(real_data / "field-sonar/scotsman-iver2-16bit.png") as waterfall:
        assert_array_equal(np.hstack([pings.port[:, ::-1], pings.starboard]), waterfall)
