import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fieldsense.errors import InputError
from fieldsense.media.audio.decoding import decoded, open_track, stream_audio
from fieldsense.media.audio.header import read_header
from fieldsense.media.source import Pipe
from fieldsense.media.warnings import collect_warnings
from tests.recordings import chunk

RATE = 10_000


def wav(channels=1, subtype="PCM_16", container="WAV"):
    content = io.BytesIO()
    samples = np.random.default_rng(0).uniform(-1, 1, (70_000, channels))
    soundfile.write(content, samples, RATE, subtype, format=container)
    return content.getvalue()


def read(content):
    with collect_warnings() as warnings:
        return np.concatenate(list(stream_audio(content, rate=RATE, channel="each"))), " ".join(warnings)


def expected(content):
    return soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)[0]


def with_data_length(content, length):
    at = content.index(b"data") + 4
    return content[:at] + struct.pack("<I", length) + content[at + 4 :]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize(("channels", "container"), [(1, "WAV"), (3, "WAVEX"), (2, "RF64")])
def test_samples_equal_libsndfiles(channels, subtype, container):
    content = wav(channels, subtype, container)
    samples, warning = read(content)
    assert_allclose(samples, expected(content), atol=1e-7)
    assert not warning


@pytest.mark.parametrize(
    "content",
    [
        wav() + chunk("LIST", b"INFO" + bytes(5000)),
        wav() + b"ID3\3" + bytes(5000),
        wav() + b"TAG" + b"x" * 125,
        wav()[:36] + chunk("junk", b"abc") + wav()[36:],
        wav()[:4] + bytes(4) + wav()[8:],
        *(with_data_length(wav(), length) for length in (0, 140_044, 0x7FFFF000, 0xFFFFFFFF)),
    ],
    ids=lambda content: len(content),
)
def test_an_odd_but_whole_wav_gives_its_samples_alone_from_a_file_or_a_pipe(content):
    samples, warning = read(content)
    assert_array_equal(samples, expected(wav()))
    assert not warning
    with open_track(Pipe(io.BytesIO(content))) as track:
        assert_array_equal(np.concatenate(list(decoded(track, rate=RATE))), samples[:, 0])


@pytest.mark.parametrize(
    ("subtype", "length"), [("PCM_16", 20_000), ("PCM_16", 20_001), ("PCM_24", 30_001), ("ULAW", 10_000)]
)
def test_sound_past_the_stated_length_is_used(subtype, length):
    content = with_data_length(wav(subtype=subtype), length)
    samples, warning = read(content)
    assert_array_equal(samples, expected(wav(subtype=subtype)))
    assert "states 1.0 s, but the file holds 7.0 s" in warning


def test_half_an_rf64_is_used_and_its_header_gives_the_true_length():
    content = wav(container="RF64")[:-70_000]
    samples, warning = read(content)
    assert_array_equal(samples, expected(wav())[:35_000])
    assert "holds 3.5 s of the 7.0 s" in warning
    assert read_header(io.BytesIO(content)).duration_s == 3.5


@given(
    st.sampled_from([wav()[:3000], wav(2, "FLOAT", "RF64")[:3000]]),
    st.integers(0, 110),
    st.binary(min_size=1, max_size=8),
)
def test_a_damaged_header_gives_finite_sound_or_a_clear_error(content, at, damage):
    try:
        samples, _ = read(content[:at] + damage + content[at + len(damage) :])
    except InputError:
        return
    assert np.isfinite(samples).all()
