"""Give many tiles the answers that `predict` gives each."""

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.features.tiles import TileExtractor, holes_filled
from fieldsense.media.raster.base import as_pictures
from fieldsense.model.frontend import BLANK_CONTRAST

UNKNOWN, NO_DATA = 0, 255
"""Cell values beside the labels', which count from 1."""

_LEAST_PRESENT_SHARE = 0.25


def judge_tiles(
    classifier: Classifier, tiles: Floats, present: Booleans | None
) -> tuple[NDArray[np.uint8], Floats]:
    """Each tile's value and confidence. One that is blank, unfamiliar or mostly hole is unknown."""
    extractor = classifier.frontend.extractor
    assert isinstance(extractor, TileExtractor)
    values, confidences = np.full(len(tiles), UNKNOWN, np.uint8), np.zeros(len(tiles), np.float32)
    tiles = as_pictures(tiles, present)
    filled = holes_filled(tiles, present)
    brightest = filled.max(axis=(1, 2))
    usable = brightest - filled.min(axis=(1, 2)) > BLANK_CONTRAST * brightest
    if present is not None:
        usable &= present.mean(axis=(1, 2)) >= _LEAST_PRESENT_SHARE
    if not usable.any():
        return values, confidences
    if not usable.all():
        tiles, present = tiles[usable], None if present is None else present[usable]
    probabilities, familiar = classifier.judge_each(extractor.extract_tiles(tiles, present))
    values[usable] = np.where(familiar, probabilities.argmax(axis=1) + 1, UNKNOWN)
    confidences[usable] = np.where(familiar, probabilities.max(axis=1), 0)
    return values, confidences
