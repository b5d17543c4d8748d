import io
import struct

import numpy as np
import pytest

from fieldsense.media.audio.header import read_header
from tests.recordings import chunk, wav


def header(name="", **chunks):
    return read_header(io.BytesIO(wav(np.zeros(101), **chunks)), name=name)


def start(name="", comment="", **chunks):
    found = header(name, LIST=b"INFO" + chunk("ICMT", comment.encode()), **chunks).start
    return found and found.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20260302_053000.WAV", "2026-03-02T05:30:00"),
        ("card/24526B065D325963_20260302_053000T.WAV", "2026-03-02T05:30:00"),
        ("SM3_0+1_20260302$053000.wav", "2026-03-02T05:30:00"),
        ("20250101_000000_20260302_053000.wav", "2026-03-02T05:30:00"),
        ("20250312T053000+1000_REC.wav", "2025-03-12T05:30:00+10:00"),
        ("SITE_20250312_053000Z.wav", "2025-03-12T05:30:00+00:00"),
        ("HB_20250312_053000-0300.WAV", "2025-03-12T05:30:00-03:00"),
        ("S20250312T053000.250000+0545_E.wav", "2025-03-12T05:30:00.250000+05:45"),
        ("2025-03-12_05-30-00_UTC.flac", "2025-03-12T05:30:00+00:00"),
        ("2025-03-12 05.30.00.m4a", "2025-03-12T05:30:00"),
        ("20250312_053000-0001.wav", "2025-03-12T05:30:00"),
        ("20250312_053000Zambia.wav", "2025-03-12T05:30:00"),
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


def test_a_broadcast_wavs_date_counts_unless_the_name_has_one():
    bext = bytes(320) + b"2025:03:1205-30-00" + bytes(264)
    assert start("take 1.wav", bext=bext) == "2025-03-12T05:30:00"
    assert start("20240101_000000.wav", bext=bext) == "2024-01-01T00:00:00"


def test_the_name_lends_its_offset_only_to_the_same_time():
    guan = b"Timestamp: 2025-03-12T05:30:00"
    assert start("20250312T053000+1000.wav", guan=guan) == "2025-03-12T05:30:00+10:00"
    assert start("20250312T063000+1000.wav", guan=guan) == "2025-03-12T05:30:00"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"guan": b"Loc Position: -33.5 151.25\n"}, (-33.5, 151.25)),
        ({"guan": b"Loc Position: 0.0 0.0\n"}, None),
        ({"guan": b"Loc Position: 151.25 -33.5\n"}, None),
        ({"wamd": struct.pack("<HI", 20, 22) + b"WGS84,41.5,N,71.25,W,9"}, (41.5, -71.25)),
        ({"name": "20250312T053000+1000_REC [-27.3888 152.8808].flac"}, (-27.3888, 152.8808)),
        ({"name": "20250312T053000+1000_REC_-27.3888+152.8808.wav"}, (-27.3888, 152.8808)),
        ({"name": "clip_12.000-15.000.wav"}, None),
    ],
)
def test_positions(source, expected):
    assert header(**source).position == expected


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
        assert read_header(file, name=name).start.isoformat() == expected
