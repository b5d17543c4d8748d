"""Altered copies of a sonar tile: other sizes, resolutions, gains, noise and compression, never turned."""

import io
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fieldsense.arrays import Floats
from fieldsense.features.tiles import resized
from fieldsense.media.signals import Picture

# Each copy's largest side in pixels, its range of gain, and its range of JPEG quality if it is compressed.
_COPIES = (
    (256, (0.4, 0.6), None),
    (256, (0.7, 2.0), (60, 95)),
    (100, (0.7, 1.4), (60, 95)),
    (64, (0.5, 2.0), None),
    (32, (0.5, 2.0), None),
    (20, (0.5, 2.0), None),
)
# In grey values: about what one more rounding, by another program, adds.
_MOST_NOISE = 0.4
# Each further copy's range of pixel sizes, in those of the original, and how a GIS may have made them.
_GRIDDINGS = (Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.NEAREST)
_COARSENINGS = (((1.1, 1.7), Image.Resampling.BILINEAR), *product(((1.7, 2.4), (2.5, 3.3)), _GRIDDINGS))
_COARSENED_SIDE = 64


class SurveyTile(Picture):
    """A tile cut from a survey. A model of these may learn its pixel size, and be given coarser mosaics."""


def sonar_copies(picture: Picture, rng: np.random.Generator) -> list[Picture]:
    """Up to six 8-bit crops, and seven coarser ones of a survey's tile. Those in holes are left out."""
    grey = picture.grey()
    copies = []
    for side, gains, qualities in _COPIES:
        window = tuple(_span(length, side, rng) for length in grey.shape)
        present = None if picture.present is None else picture.present[window]
        if present is not None and present.mean() < 0.5:
            continue
        gain = np.exp(rng.uniform(*np.log(gains)))
        scaled = _eight_bit_scale(grey[window]) * gain
        scaled += rng.normal(0, rng.uniform(0, _MOST_NOISE), scaled.shape)
        values = np.rint(scaled).clip(0, 255).astype(np.uint8)
        if qualities:
            values = _compressed(values, int(rng.integers(*qualities, endpoint=True)))
        copies.append(Picture(values / np.float32(255), present))
    for factors, gridding in _COARSENINGS if isinstance(picture, SurveyTile) else ():
        window = tuple(_span(length, _COARSENED_SIDE, rng) for length in grey.shape)
        if picture.present is None or picture.present[window].mean() > 0.9:
            copies.append(Picture(_coarsened(grey[window], rng.uniform(*factors), gridding)))
    return copies


def _coarsened(grey: Floats, factor: float, gridding: Image.Resampling) -> Floats:
    """What a scan sees of this seabed in a mosaic with larger pixels, once it has resampled that."""
    size = round(grey.shape[1] / factor), round(grey.shape[0] / factor)
    coarse = Image.fromarray(grey).resize(size, gridding)
    return np.asarray(resized(np.asarray(coarse)[None], None, (grey.shape[0], grey.shape[1]))[0][0])


def _span(length: int, side: int, rng: np.random.Generator) -> slice:
    start = int(rng.integers(max(0, length - side), endpoint=True))
    return slice(start, start + side)


def _eight_bit_scale(grey: Floats) -> Floats:
    """Grey from 0 to 255. Deeper data often fills a sliver of its range, so it is brought to a mean of 64."""
    values = grey * 255
    if np.median(np.abs(values - np.rint(values))) <= 1e-5 * values.mean():
        return values
    return values * (64 / float(values.mean()))


def _compressed(values: NDArray[np.uint8], quality: int) -> NDArray[np.uint8]:
    file = io.BytesIO()
    Image.fromarray(values).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))
