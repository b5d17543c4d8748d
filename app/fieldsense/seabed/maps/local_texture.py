"""Texture around every small cell of a raster, for drawing boundaries and for clustering.

These features are compared within one survey only, so unlike a model's they may include brightness.
Arrays have their channels first: (channels, down, across).
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers

OTHER_FEATURES = 4
"""How many of the features, the last, are no sizes of filters."""
REACH = 2.5
"""Where a Gaussian filter ends, in sigmas."""

# In blocks of the largest scale: the features of that scale have fewer samples, and are pooled further.
_POOLING, _WIDE_POOLING = 0.6, 1.0
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_LEAST_SUPPORT = 0.05
# Roughness under this share of the brightness is none.
_FLOOR = 0.01


class Texture(NamedTuple):
    features: Floats
    """Shape (channels, down, across)."""
    usable: Booleans
    """Which cells have texture to measure."""


def cell_features(grey: Floats, present: Booleans | None, step: int, scales: Sequence[int]) -> Texture:
    """The features of cells of `step` pixels.

    They are the log sizes of slopes and curvatures in four directions at each scale, the spread and skew
    of the greys, and the log brightness. `grey` is not negative. `scales` are the sides of the blocks whose
    means are filtered, each a multiple of the one before and a divisor of `step`.
    """
    edges = [(0, -side % step) for side in grey.shape]
    shares = np.pad(np.ones(grey.shape, np.float32) if present is None else present.astype(np.float32), edges)
    totals = np.pad(grey, edges) * shares
    images = []
    for last, scale in pairwise((1, *scales)):
        totals, shares = (_block_means(each, scale // last) for each in (totals, shares))
        images.append((totals / np.maximum(shares, 1e-6), shares >= 0.75))
    sigma, wide = (each * scales[-1] / step for each in (_POOLING, _WIDE_POOLING))
    total, share = smoothed(
        np.stack([_block_means(each, step // scales[-1]) for each in (totals, shares)]), sigma
    )
    brightness = np.maximum(total / np.maximum(share, 1e-6), 1e-20)
    sums = np.stack(
        [
            smoothed(_filter_sums(*image, step // scale), wide if scale == scales[-1] else sigma)
            for image, scale in zip(images, scales, strict=True)
        ]
    )
    sizes = np.concatenate(sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6)) / brightness
    textured = (sums[:, -1] > _LEAST_SUPPORT).all(axis=0) & (sizes.max(axis=0) > _FLOOR / 10)
    logs = np.log(brightness)
    # Half the brightness stays in, so that a shadow is calmer than the rock that casts it.
    features = [np.log(sizes + _FLOOR) + logs / 2, _grey_spread(*images[0], brightness, sigma), logs[None]]
    return Texture(np.concatenate(features), textured)


def _filter_sums(image: Floats, present: Booleans, side: int) -> Floats:
    """Each filter's mean size over blocks of `side`, and last the share of pixels that could be filtered."""
    height, width = image.shape
    image, present = np.pad(image, 1), np.pad(present, 1)
    columns = present[:-2] & present[1:-1] & present[2:]
    usable = (columns[:, :-2] & columns[:, 1:-1] & columns[:, 2:]).astype(np.float32)
    doubled, sums = 2 * image[1:-1, 1:-1], []
    for down, across in _DIRECTIONS:
        after = image[1 + down :, 1 + across :][:height, :width]
        before = image[1 - down :, 1 - across :][:height, :width]
        for response in (after - before, after + before - doubled):
            np.abs(response, out=response)
            response *= usable
            sums.append(_block_means(response, side))
    return np.stack([*sums, _block_means(usable, side)])


def _grey_spread(image: Floats, present: Booleans, brightness: Floats, sigma: float) -> Floats:
    """The greys' log mean deviation from their cell's brightness, its evenness, and their skew."""
    side = len(image) // len(brightness)
    deviations = image.reshape(len(brightness), side, -1) / brightness.repeat(side, axis=1)[:, None] - 1
    deviations = deviations.reshape(image.shape) * present
    sizes = np.abs(deviations)
    moments = [present.astype(np.float32), sizes, sizes * sizes, sizes * deviations]
    count, *sums = smoothed(np.stack([_block_means(each, side) for each in moments]), sigma)
    size, square, signed = sums / np.maximum(count, 1e-6)
    return np.stack([np.log(size + _FLOOR), size / np.sqrt(square + 1e-6), signed / (square + 1e-6)])


def _block_means(image: Floats, side: int) -> Floats:
    if side == 1:
        return image
    weights = np.full(side, 1 / side, np.float32)
    rows = weights @ image.reshape(-1, side, image.shape[1])
    return np.asarray((rows.reshape(-1, side) @ weights).reshape(len(rows), -1))


def smoothed(channels: Floats, sigma: float) -> Floats:
    """A Gaussian filter over the last two axes, with zeros beyond the edges."""
    down, across = (_filter_matrix(side, sigma) for side in channels.shape[-2:])
    return np.asarray(down @ channels @ across.T)


@lru_cache(maxsize=64)
def _filter_matrix(side: int, sigma: float) -> Floats:
    places = np.arange(side)
    return np.asarray(
        gaussian_weights(places, places, sigma)
        / gaussian_weights(np.zeros(1), np.arange(-side, side + 1), sigma).sum()
    )


def gaussian_weights(targets: Floats | Integers, sources: Floats | Integers, sigma: float) -> Floats:
    """Shape (targets, sources). They end at `REACH` sigmas, so that a block with a margin needs no more."""
    distances = np.abs(targets[:, None] - sources) / sigma
    return np.asarray(np.exp(-0.5 * distances**2) * (distances <= REACH), np.float32)
