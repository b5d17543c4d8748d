"""Seeded alterations of a recording, as another place, microphone or codec would make them."""

import io
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from fieldsense.arrays import Floats
from fieldsense.media.signals import Audio

# Below this, coloured noise and EQ curves stay level, so that inaudible drift takes none of their power.
_LOWEST_HZ = 50.0
_SOUND_M_S = 343


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def coloured_noise(length: int, rate: int, rng: np.random.Generator, *, exponent: float) -> Audio:
    """`length` samples with an RMS of 1 and power as 1 / f**exponent: 0 is white, 1 pink, 2 brown."""
    white = Audio(rng.standard_normal(length, dtype=np.float32), rate)
    noise = _filtered(white, np.maximum(_frequencies(white) / _LOWEST_HZ, 1) ** (-exponent / 2)).samples
    return Audio(noise / rms(noise), rate)


def wander(length: int, knots: int, rng: np.random.Generator) -> Floats:
    """Straight lines between `knots` standard normal values."""
    return np.interp(np.arange(length), np.linspace(0, length, knots), rng.standard_normal(knots))


def gusts(length: int, rate: int, rng: np.random.Generator) -> Audio:
    """Wind on a microphone: a rumble that swells and falls, and half of the time howls at one pitch."""
    rumble = coloured_noise(length, rate, rng, exponent=rng.uniform(1, 3))
    if rng.random() < 0.5:
        off_pitch = (_frequencies(rumble) / 10 ** rng.uniform(2, 3.1) - 1) / rng.uniform(0.05, 0.5)
        rumble = _filtered(rumble, 1 + rng.uniform(1, 8) / (1 + off_pitch**2))
    swell = np.exp(rng.uniform(0.2, 1) * wander(length, int(rng.integers(3, 25)), rng))
    return Audio((swell * rumble.samples).astype(np.float32), rate)


def mix(audio: Audio, other: Audio, *, snr_db: float) -> Audio:
    """`other`, looped or cut to length, added `snr_db` below the mean power of `audio`."""
    added = np.resize(other.resampled(audio.rate).samples, len(audio.samples))
    return Audio(audio.samples + set_below(added, audio, snr_db=snr_db), audio.rate)


def set_below(samples: Floats, audio: Audio, *, snr_db: float) -> Floats:
    """`samples` at `snr_db` below the mean power of `audio`. Silence stays silent."""
    return samples * (rms(audio.samples) / (rms(samples) or 1) * 10 ** (-snr_db / 20))


def add_noise(audio: Audio, rng: np.random.Generator, *, snr_db: float, exponent: float = 1.0) -> Audio:
    """Coloured noise, pink by default, `snr_db` below the recording's mean power."""
    return mix(audio, coloured_noise(len(audio.samples), audio.rate, rng, exponent=exponent), snr_db=snr_db)


def random_eq(audio: Audio, rng: np.random.Generator, *, most_db: float = 6.0) -> Audio:
    """Another microphone: a gain within `most_db` either way at each octave, and straight lines between."""
    octaves = np.log2(np.maximum(_frequencies(audio) / _LOWEST_HZ, 1))
    knots = np.arange(np.ceil(octaves[-1]) + 1)
    return _filtered(
        audio, 10 ** (np.interp(octaves, knots, rng.uniform(-most_db, most_db, len(knots))) / 20)
    )


def low_pass(audio: Audio, *, cutoff_hz: float) -> Audio:
    """A lower sample rate or a thrifty codec: all below 0.9 of the cutoff stays, and nothing above it."""
    return _filtered(audio, np.interp(_frequencies(audio), [0.9 * cutoff_hz, cutoff_hz], [1, 0]))


def reverberate(audio: Audio, rng: np.random.Generator, *, decay_s: float, direct_db: float = 6.0) -> Audio:
    """A room or a wood, whose echoes fall by 60 dB in `decay_s` and hold `direct_db` less than the sound.

    The result keeps the recording's length.
    """
    taps = max(2, round(decay_s * audio.rate))
    response = rng.standard_normal(taps) * np.logspace(0, -3, taps)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response[1:])
    response[0] = 1
    response /= np.linalg.norm(response)
    size = _transform_size(audio, spare=taps)
    return _filtered(audio, np.fft.rfft(response.astype(np.float32), size), size)


def change_speed(audio: Audio, *, factor: float) -> Audio:
    """Played `factor` times as fast, so that pitch and tempo rise together."""
    return Audio(soxr.resample(audio.samples, audio.rate * factor, audio.rate), audio.rate)


def pass_by(audio: Audio, *, speed_m_s: float, nearest_m: float, nearest_at_s: float) -> Audio:
    """As heard beside a straight path: the level swells, and the pitch falls by the Doppler effect."""
    sent = np.arange(len(audio.samples)) / audio.rate
    distance = np.hypot(nearest_m, speed_m_s * (sent - nearest_at_s))
    arrival = sent + (distance - distance[0]) / _SOUND_M_S
    heard = np.interp(
        np.arange(0, arrival[-1], 1 / audio.rate), arrival, audio.samples * nearest_m / distance
    )
    return Audio(heard.astype(np.float32), audio.rate)


def through_air(audio: Audio, *, metres: float) -> Audio:
    """Air absorbs about 4 dB a kilometre at 1 kHz, and more above."""
    return _filtered(audio, 10 ** (-0.004 * metres * (_frequencies(audio) / 1000) ** 1.3 / 20))


def quantise(audio: Audio, *, steps: float) -> Audio:
    """Rounded to this many steps either side of zero, as by a recorder of few bits."""
    step = float(np.abs(audio.samples).max()) / steps or 1
    return Audio(np.rint(audio.samples / step) * step, audio.rate)


def through_codec(audio: Audio, *, codec: str, bit_rate: int) -> Audio:
    """Encoded by one of FFmpeg's lossy codecs and decoded again. The codec must support the rate."""
    # Slow to import, and serving has no use for it here.
    import av

    from fieldsense.media.audio.decoding import read_audio

    with av.open(file := io.BytesIO(), "w", format="matroska") as container:
        stream = container.add_stream(codec, rate=audio.rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        levelled = audio.samples * (0.5 / (float(np.abs(audio.samples).max()) or 1))
        frame = av.AudioFrame.from_ndarray(levelled.astype(np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = audio.rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return read_audio(file.getvalue(), rate=audio.rate)


def _transform_size(audio: Audio, spare: int = 1024) -> int:
    """A length with small prime factors, and `spare` samples to keep the end from wrapping to the start."""
    needed = len(audio.samples) + spare
    step = 1 << max(1, needed.bit_length() - 4)
    return -(-needed // step) * step


def _frequencies(audio: Audio) -> Floats:
    return np.fft.rfftfreq(_transform_size(audio), 1 / audio.rate)


def _filtered(audio: Audio, response: NDArray[np.inexact[Any]], size: int | None = None) -> Audio:
    size = size or _transform_size(audio)
    spectrum = np.fft.rfft(audio.samples, size)
    spectrum *= response
    return Audio(np.fft.irfft(spectrum, size)[: len(audio.samples)].astype(np.float32), audio.rate)
