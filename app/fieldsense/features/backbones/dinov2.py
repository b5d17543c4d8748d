"""DINOv2's input: whole patches of standardised colour."""

import numpy as np

from fieldsense.arrays import Floats

PATCH = 14
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def encoder_input(rgb: Floats) -> Floats:
    """From (height, width, 3) with white at 1, both sides multiples of PATCH, to (3, height, width)."""
    return np.ascontiguousarray(((rgb - _MEAN) / _DEVIATION).transpose(2, 0, 1), np.float32)
