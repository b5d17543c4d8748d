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
_BAND = 16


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
    features = np.empty((2 * len(_DIRECTIONS) * len(scales) + OTHER_FEATURES, *brightness.shape), np.float32)
    sizes, textured = features[:-OTHER_FEATURES], np.ones(brightness.shape, bool)
    for image, scale, own in zip(images, scales, np.split(sizes, len(scales)), strict=True):
        sums = smoothed(_filter_sums(*image, step // scale), wide if scale == scales[-1] else sigma)
        np.divide(sums[:-1], np.maximum(sums[-1], 1e-6) * brightness, out=own)
        textured &= sums[-1] > _LEAST_SUPPORT
    textured &= sizes.max(axis=0) > _FLOOR / 10
    features[-OTHER_FEATURES:-1], features[-1] = (
        _grey_spread(*images[0], brightness, sigma),
        np.log(brightness),
    )
    sizes += _FLOOR
    np.log(sizes, out=sizes)
    # Half the brightness stays in, so that a shadow is calmer than the rock that casts it.
    sizes += features[-1] / 2
    return Texture(features, textured)


def _filter_sums(image: Floats, present: Booleans, side: int) -> Floats:
    """Each filter's mean size over blocks of `side`, and last the share of pixels that could be filtered."""
    height, width = image.shape
    sums = np.empty((2 * len(_DIRECTIONS) + 1, height // side, width // side), np.float32)
    # As one line, every shifted copy is contiguous. Neighbours that wrap round belong to unusable pixels.
    line, present = np.pad(image.ravel(), width + 1), np.pad(present, 1)
    columns = present[:-2] & present[1:-1] & present[2:]
    usable = (columns[:, :-2] & columns[:, 1:-1] & columns[:, 2:]).astype(np.float32)
    doubled, response = 2 * image, np.empty_like(usable)

    def shifted(offset: int) -> Floats:
        return line[width + 1 + offset :][: image.size].reshape(image.shape)

    def mean_sizes() -> Floats:
        return _block_means(np.multiply(np.abs(response, out=response), usable, out=response), side)

    for index, (down, across) in enumerate(_DIRECTIONS):
        after, before = shifted(down * width + across), shifted(-down * width - across)
        np.subtract(after, before, out=response)
        sums[2 * index] = mean_sizes()
        np.subtract(np.add(after, before, out=response), doubled, out=response)
        sums[2 * index + 1] = mean_sizes()
    sums[-1] = _block_means(usable, side)
    return sums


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
    """A Gaussian filter over each channel, with zeros beyond the edges."""
    if REACH * sigma < 1:
        return channels
    _, height, width = channels.shape
    halfway = np.empty(channels.shape, channels.dtype)
    for own, near, weights in _filter_bands(height, sigma):
        np.matmul(weights.T, channels[:, near], out=halfway[:, own])
    rows = halfway.reshape(-1, width)
    done = np.empty_like(rows)
    for own, near, weights in _filter_bands(width, sigma):
        np.matmul(rows[:, near], weights, out=done[:, own])
    return done.reshape(channels.shape)


@lru_cache(maxsize=64)
def _filter_bands(side: int, sigma: float) -> list[tuple[slice, slice, Floats]]:
    """The filter's matrix without most of its zeros: some outputs, their inputs, and (inputs, outputs)."""
    places, reach = np.arange(side), int(REACH * sigma)
    matrix = gaussian_weights(places, places, sigma)
    matrix /= gaussian_weights(np.zeros(1), np.arange(-side, side + 1), sigma).sum()
    spans = [np.s_[at : at + _BAND, max(0, at - reach) : at + _BAND + reach] for at in range(0, side, _BAND)]
    return [(own, near, matrix[near, own].copy()) for own, near in spans]


def gaussian_weights(targets: Floats | Integers, sources: Floats | Integers, sigma: float) -> Floats:
    """Shape (targets, sources). They end at `REACH` sigmas, so that a block with a margin needs no more."""
    distances = np.abs(targets[:, None] - sources) / sigma
    return np.asarray(np.exp(-0.5 * distances**2) * (distances <= REACH), np.float32)
