"""Altered copies of an utterance: another voice, in another room, through another microphone."""

import numpy as np

from fieldsense.features.augment.audio import add_noise, change_speed, low_pass, random_eq, reverberate
from fieldsense.media.signals import Audio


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
