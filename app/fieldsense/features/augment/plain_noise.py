"""Steady noise, which a model of machines should learn to refuse."""

import numpy as np

from fieldsense.features.augment.audio import coloured_noise
from fieldsense.media.signals import Audio

_COUNT = 40
_SECONDS = 5


def plain_noises(rate: int, rng: np.random.Generator) -> list[Audio]:
    """From blue to brown."""
    exponents = np.linspace(-0.5, 2.5, _COUNT)
    return [coloured_noise(_SECONDS * rate, rate, rng, exponent=exponent) for exponent in exponents]
