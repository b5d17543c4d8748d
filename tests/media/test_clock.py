import io
import struct

import numpy as np
import pytest

from fieldsense.media.audio.clock import start_time
from fieldsense.media.audio.header import read_header
from tests.recordings import wav


def start(name="", comment="", **chunks):
    found = start_time(io.BytesIO(wav(np.zeros(101), **chunks)), name=name, comment=comment)
    return found and found.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20260302_053000.WAV", "2026-03-02T05:30:00"),
        ("card/24526B065D325963_20260302_053000T.WAV", "2026-03-02T05:30:00"),
        ("SM3_0+1_20260302$053000.wav", "2026-03-02T05:30:00"),
        ("20250101_000000_20260302_053000.wav", "2026-03-02T05:30:00"),
        ("5AEC2810.WAV", "2018-05-04T09:29:52+00:00"),
        ("20250101_000000/dawn.wav", None),
        ("20261302_053000.WAV", None),
        ("20190522.wav", None),
        ("DEADBEEF.wav", None),
    ],
)
def test_names(name, expected):
    assert start(name) == expected


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("2026-03-02T05:30:00Z", "2026-03-02T05:30:00+00:00"),
        ("2026-03-02 05:30:00-5:00", "2026-03-02T05:30:00-05:00"),
        ("2026-03-02 05:30:00.250+05:30", "2026-03-02T05:30:00.250000+05:30"),
        ("2026-03-02T05:30:00", "2026-03-02T05:30:00"),
        ("9999-12-31T23:59:59", "2020-01-01T00:00:00"),
        ("at dawn", "2020-01-01T00:00:00"),
    ],
)
def test_guano_and_wamd_come_before_the_name_unless_unreadable(stamp, expected):
    name = "20200101_000000.wav"
    assert start(name, guan=f"GUANO|Version: 1.0\nTimestamp: {stamp}\n".encode()) == expected
    records = struct.pack("<HI", 1, 3) + b"SM4" + struct.pack("<HI", 5, len(stamp)) + stamp.encode()
    assert start(name, odd_=b"x", wamd=records) == expected


def test_an_impossible_comment_falls_back_on_the_name():
    assert start("20260302_053000.WAV", "Recorded at 05:30:00 02/03/2026 (UTC+99)") == "2026-03-02T05:30:00"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("1min.wav", "2018-05-04T09:32:00+00:00"),
        ("metadata.wav", "2020-04-04T10:25:00+00:00"),
        ("S4A03895_20190522_060000.wav", "2019-05-22T06:00:00"),
    ],
)
def test_real_recorders(real_data, name, expected):
    with (real_data / "field-audio" / name).open("rb") as file:
        assert start_time(file, name=name, comment=read_header(file).comment).isoformat() == expected
