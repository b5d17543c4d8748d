"""Synthetic sounds that no animal of a user's training set makes: weather, machines, knocks and speech."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.augment.audio import (
    add_noise,
    coloured_noise,
    gusts,
    low_pass,
    random_eq,
    reverberate,
    rms,
    wander,
)
from fieldsense.media.signals import Audio

_Maker: TypeAlias = Callable[[int, int, np.random.Generator], Floats]

_SECONDS = 5
_EACH = 40
# The range of each of the first four formants over the vowels of adults, and its bandwidth.
_FORMANTS_HZ = ((280, 850, 90), (850, 2400, 120), (2400, 3100, 170), (3400, 4300, 250))


def foreign_sounds(rate: int, rng: np.random.Generator) -> list[Audio]:
    """320 sounds of five seconds, each as another microphone in another place would record it."""
    return [*voiceless_sounds(rate, rng), *_made((_speech, _speech, _speech), rate, rng)]


def voiceless_sounds(rate: int, rng: np.random.Generator) -> list[Audio]:
    """The 200 of them that are not speech."""
    return _made((_wind, _knocks, _engine, _engine, _whine), rate, rng)


def plain_noises(rate: int, rng: np.random.Generator) -> list[Audio]:
    """Steady noise from blue to brown."""
    exponents = np.linspace(-0.5, 2.5, _EACH)
    return [coloured_noise(_SECONDS * rate, rate, rng, exponent=exponent) for exponent in exponents]


def noise_and_gusts(rate: int, rng: np.random.Generator) -> list[Audio]:
    """Steady noise, gusts and rumble, which a model of machines should learn to refuse."""
    return plain_noises(rate, rng) + _made([lambda *made: gusts(*made).samples] * 3, rate, rng)


def _made(makers: Sequence[_Maker], rate: int, rng: np.random.Generator) -> list[Audio]:
    return [_recorded(make(_SECONDS * rate, rate, rng), rate, rng) for make in makers for _ in range(_EACH)]


def _recorded(samples: Floats, rate: int, rng: np.random.Generator) -> Audio:
    audio = random_eq(Audio(samples.astype(np.float32), rate), rng, most_db=9)
    if rng.random() < 0.3:
        audio = reverberate(audio, rng, decay_s=rng.uniform(0.1, 0.6))
    audio = add_noise(audio, rng, snr_db=rng.uniform(10, 60), exponent=rng.uniform(0, 2))
    if rng.random() < 0.4:
        audio = low_pass(audio, cutoff_hz=rng.uniform(4000, 10_000))
    return Audio(audio.samples * (0.05 / rms(audio.samples)), rate)


def _wind(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Noise of any colour, from steady to gusty."""
    swell: Floats = np.exp(rng.choice([0, 0.3, 1]) * wander(length, int(rng.integers(2, 30)), rng))
    return swell * coloured_noise(length, rate, rng, exponent=rng.uniform(-0.5, 2.5)).samples


def _knocks(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Bursts of noise at random times: a few steps, or a shower of rain."""
    envelope = np.zeros(length)
    fade = np.logspace(0, -2, round(rate * 10 ** rng.uniform(-2.5, -0.5)))
    for start in rng.integers(length - len(fade), size=round(10 ** rng.uniform(0.3, 2.3))):
        envelope[start : start + len(fade)] += rng.lognormal() * fade
    return envelope * coloured_noise(length, rate, rng, exponent=rng.uniform(0, 2)).samples


def _engine(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """A buzz with many harmonics, and noise that pulses with it: a rotor, an engine or mains hum."""
    drift = rng.choice([0, 0.03, 0.3]) * wander(length, int(rng.integers(2, 8)), rng)
    cycle = np.cumsum(10 ** rng.uniform(0.8, 2.4) * np.exp(drift) / rate) % 1
    pulses = np.exp(-rng.uniform(2, 20) * cycle)
    roar = coloured_noise(length, rate, rng, exponent=rng.uniform(0.5, 2)).samples
    swell = np.exp(rng.uniform(0, 0.8) * wander(length, 4, rng))
    engine: Floats = swell * (pulses - pulses.mean() + 10 ** rng.uniform(-1.5, 0.7) * pulses * roar)
    return engine


def _whine(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Unbroken tones that drift together and flutter, over a roar: a turbine or a propeller."""
    drift = 10 ** rng.uniform(-2.5, -0.8) * wander(length, int(rng.integers(2, 12)), rng)
    phase = (2 * np.pi * np.cumsum(10 ** rng.uniform(1.9, 2.8) * np.exp(drift) / rate)).astype(np.float32)
    whine = 10 ** rng.uniform(-1, 0.5) * coloured_noise(length, rate, rng, exponent=1.5).samples
    for harmonic in rng.permutation(np.arange(1, 16, dtype=np.float32))[:6]:
        whine += np.sin(harmonic * phase) * np.exp(0.6 * wander(length, 30, rng)) / np.sqrt(harmonic)
    return whine


def _speech(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Syllables of a buzz shaped by formants, with hisses and pauses between them."""
    pitch_hz = 85 * 4 ** rng.random() * np.exp(rng.uniform(0.05, 0.3) * wander(length, 35, rng))
    buzz = np.cumsum(pitch_hz / rate) % 1 - 0.5
    speech = np.zeros(length)
    start, end = round(rng.uniform(0, 0.2) * length), round(rng.uniform(0.4, 0.9) * length)
    while start < end:
        size = round(rate * rng.integers(3, 13) / 50)
        piece = slice(start, start + size)
        sound = _vowel(buzz[piece], rate, rng) if rng.random() < 0.75 else 0.3 * _hiss(size, rate, rng)
        speech[piece] += sound * np.sqrt(np.hanning(size)) * rng.lognormal(sigma=0.5)
        start += round(size * rng.uniform(0.6, 1.3))
    return speech


def _vowel(buzz: Floats, rate: int, rng: np.random.Generator) -> Floats:
    hertz = np.fft.rfftfreq(len(buzz), 1 / rate)
    # A soft voice has weaker overtones than a shout.
    spectrum = np.fft.rfft(buzz) * (1 + hertz / 300) ** rng.uniform(-1, 0.5)
    for low, high, bandwidth in _FORMANTS_HZ:
        formant = rng.uniform(low, high)
        spectrum *= formant**2 / (formant**2 - hertz**2 + 1j * bandwidth * hertz)
    vowel = np.fft.irfft(spectrum, len(buzz))
    return vowel / rms(vowel)


def _hiss(length: int, rate: int, rng: np.random.Generator) -> Floats:
    hertz = np.fft.rfftfreq(length, 1 / rate)
    band = 1 / (1 + ((hertz - rng.uniform(3000, 8000)) / 1500) ** 2)
    hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * band, length)
    return hiss / rms(hiss)
