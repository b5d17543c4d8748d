"""Altered copies of a machine's sound: other revolutions, another microphone, farther away."""

import numpy as np

from fieldsense.features.alter_audio import add_noise, change_speed, low_pass, random_eq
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
