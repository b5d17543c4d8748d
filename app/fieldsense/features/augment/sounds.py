"""Altered copies of machines' sounds and of speech, as another place and microphone would give them."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.augment.audio import (
    add_noise,
    change_speed,
    low_pass,
    random_eq,
    reverberate,
    set_below,
)
from fieldsense.media.signals import Audio


def machine_copies(audio: Audio, rng: np.random.Generator) -> list[Audio]:
    """A slower and a faster one, and one in noise. None is longer than the original."""
    slower = change_speed(audio, factor=rng.uniform(0.75, 0.92))
    copies = [
        Audio(slower.samples[: len(audio.samples)], audio.rate),
        change_speed(audio, factor=rng.uniform(1.08, 1.33)),
        add_noise(audio, rng, snr_db=rng.uniform(5, 20), exponent=rng.uniform(0.5, 2)),
    ]
    narrowed = rng.integers(len(copies))
    copies[narrowed] = low_pass(copies[narrowed], cutoff_hz=rng.uniform(3400, 7500))
    return [random_eq(copy, rng, most_db=8) for copy in copies]


def throughout(audio: Audio, background: Audio, rng: np.random.Generator) -> Audio:
    return Audio(audio.samples + _beneath(audio, background, rng), audio.rate)


def coming_or_going(audio: Audio, background: Audio, rng: np.random.Generator) -> Audio:
    """For only the start or the end of the background, as a scan's window catches it."""
    length = len(audio.samples)
    heard = int(length * rng.uniform(0.45, 0.8))
    taken, placed = rng.integers(length - heard + 1), rng.choice([0, length - heard])
    samples = _beneath(audio, background, rng)
    samples[placed : placed + heard] += audio.samples[taken : taken + heard]
    return Audio(samples, audio.rate)


def _beneath(audio: Audio, background: Audio, rng: np.random.Generator) -> Floats:
    """The background from a random moment on, as long as the sound and 3 to 20 dB below it."""
    moments = np.arange(len(audio.samples)) - rng.integers(len(background.samples))
    return set_below(background.samples[moments % len(background.samples)], audio, snr_db=rng.uniform(3, 20))


def speech_copies(audio: Audio, rng: np.random.Generator) -> list[Audio]:
    """A lower and a higher voice. One of them stays in the studio, and one is in a noisy room."""
    factors = rng.permutation([rng.uniform(0.87, 0.96), rng.uniform(1.04, 1.15)])
    clean, rough = (random_eq(change_speed(audio, factor=factor), rng) for factor in factors)
    if rng.random() < 0.6:
        rough = reverberate(rough, rng, decay_s=rng.uniform(0.15, 0.7), direct_db=rng.uniform(0, 12))
    rough = add_noise(rough, rng, snr_db=rng.uniform(8, 30), exponent=rng.uniform(0, 2))
    return [_perhaps_narrowed(clean, rng), _perhaps_narrowed(rough, rng)]


def _perhaps_narrowed(audio: Audio, rng: np.random.Generator) -> Audio:
    return low_pass(audio, cutoff_hz=rng.uniform(3400, 7000)) if rng.random() < 0.3 else audio
