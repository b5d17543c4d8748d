import io
import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from fieldsense.errors import InputError
from fieldsense.media.audio import decoding as audio
from fieldsense.media.audio.wav import plain_wav

RATE = 22_050


def wav(channels=1, subtype="PCM_16"):
    content = io.BytesIO()
    samples = np.random.default_rng(0).uniform(-1, 1, (70_000, channels))
    soundfile.write(content, samples, RATE, subtype, format="WAV")
    return content.getvalue()


def outcome(content, **options):
    try:
        return np.concatenate(list(audio.stream_audio(content, rate=RATE, **options)))
    except InputError as error:
        return error.code


def with_data_length(content, length):
    return content[:40] + struct.pack("<I", length) + content[44:]


@pytest.mark.parametrize(("channels", "channel"), [(1, None), (2, None), (2, 2)])
def test_plain_samples_equal_libsndfiles(channels, channel):
    content = wav(channels)
    expected, _ = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
    assert plain_wav(io.BytesIO(content))
    assert_array_equal(
        outcome(content, channel=channel), expected[:, 1] if channel else expected.mean(axis=1)
    )


@pytest.mark.parametrize(
    "content",
    [
        wav() + b"LIST\x04\0\0\0INFO",
        wav()[:36] + b"junk\x03\0\0\0abc\0" + wav()[36:],
        wav()[:4] + b"\0\0\0\0" + wav()[8:],
        wav()[:-9000],
        wav()[:30],
        wav(3),
        wav(subtype="PCM_24"),
        *(with_data_length(wav(), length) for length in (0, 1000, 1001, 140_044, 0xFFFFFFFF)),
    ],
    ids=lambda content: len(content),
)
def test_an_odd_wav_is_read_or_refused_as_ffmpeg_would(content, monkeypatch):
    ours = outcome(content)
    monkeypatch.setattr(audio, "plain_wav", lambda file: None)
    assert_array_equal(ours, outcome(content))
