"""A picture's grey pixels as one pattern, for the synergetic network."""

from typing import ClassVar

import numpy as np
from PIL import Image

from fieldsense.arrays import Floats
from fieldsense.features.extractor import PictureExtractor
from fieldsense.media.signals import Picture

# Far under one step of a 16-bit picture, and over the rounding of the resize.
_FLAT = 1e-6


class GreyPixels(PictureExtractor, kind="grey-pixels"):
    """One row: the picture resized to `side` x `side`, with zero mean and unit length. None if flat."""

    sees_colour: ClassVar[bool] = False

    side: int = 320

    def __post_init__(self) -> None:
        if self.short_side is None:
            object.__setattr__(self, "short_side", self.side)

    def extract(self, signal: Picture) -> Floats:
        image = Image.fromarray(np.asarray(signal.grey(), np.float32))
        resized = image.resize((self.side, self.side), Image.Resampling.BILINEAR, reducing_gap=2)
        pattern = np.array(resized).reshape(1, -1)
        if np.ptp(pattern) < _FLAT:
            return pattern[:0]
        pattern -= pattern.mean()
        pattern /= np.linalg.norm(pattern)
        return pattern
