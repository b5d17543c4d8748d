"""Decoded sound and pictures, as the extractors take them."""

from dataclasses import dataclass

import numpy as np
import soxr

from fieldsense.arrays import Booleans, Floats

_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


@dataclass(frozen=True)
class Audio:
    """Mono float32 samples, full scale at 1. Lossy codecs may overshoot that."""

    samples: Floats
    rate: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate

    def resampled(self, rate: int) -> "Audio":
        return self if rate == self.rate else Audio(soxr.resample(self.samples, self.rate, rate), rate)


@dataclass(frozen=True)
class Picture:
    """Upright float32 pixels, (height, width) or (height, width, 3), with white at 1 whatever the depth.

    `present` is False where the file is transparent or has no data, and None when all is there.
    """

    pixels: Floats
    present: Booleans | None = None

    def grey(self) -> Floats:
        """Shape (height, width). Holes take the mean, which adds the least texture."""
        grey = self.pixels if self.pixels.ndim == 2 else self.pixels @ _LUMA
        if self.present is None:
            return grey
        return np.where(self.present, grey, grey[self.present].mean() if self.present.any() else 0)

    def rgb(self) -> Floats:
        """Shape (height, width, 3). Holes are white, like paper behind a cut-out."""
        rgb = self.pixels if self.pixels.ndim == 3 else np.repeat(self.pixels[..., None], 3, axis=2)
        return rgb if self.present is None else np.where(self.present[..., None], rgb, np.float32(1))
