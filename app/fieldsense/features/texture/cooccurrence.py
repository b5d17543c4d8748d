"""Grey-level co-occurrence matrices of many tiles at once, and Haralick's measures of them.

The matrices are symmetric, so each is kept as the shares of its unordered pairs of levels: nearly half
the work. Most measures are then one matrix product over all tiles and directions.
"""

import numpy as np

from fieldsense.arrays import Floats, Integers

LEVELS = 16
HARALICK_NAMES = (
    "contrast",
    "correlation",
    "energy",
    "entropy",
    "homogeneity",
    "variance",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "difference_variance",
    "difference_entropy",
    "information_1",
    "information_2",
)

_HIGH, _LOW = np.tril_indices(LEVELS)
_PAIRS = len(_HIGH)
# How many cells of the square matrix each unordered pair stands for.
_CELLS = np.where(_HIGH == _LOW, 1, 2).astype(np.float32)
_CENTRE = (LEVELS - 1) / 2
_MOMENTS = np.stack(
    [
        (_HIGH - _LOW) ** 2,
        (_HIGH + _LOW) / 2 - _CENTRE,
        ((_HIGH - _CENTRE) ** 2 + (_LOW - _CENTRE) ** 2) / 2,
        np.log(_CELLS),
    ],
    axis=1,
    dtype=np.float32,
)


def quantised(tiles: Floats) -> Integers:
    """Tiles (n, h, w) as 16 levels, each from its own darkest pixel to its own brightest."""
    flat = tiles.reshape(len(tiles), -1)
    darkest = flat.min(axis=1, keepdims=True)
    span = np.maximum(flat.max(axis=1, keepdims=True) - darkest, np.float32(1e-12))
    # Whole grey values often lie exactly on an edge between levels. Just under LEVELS moves every edge
    # off them, so that rounding cannot decide, and keeps the brightest pixel in the top level.
    scaled = flat - darkest
    scaled *= np.float32(LEVELS - 0.002) / span
    return np.asarray(scaled, np.uint8).reshape(tiles.shape)


def pair_shares(levels: Integers) -> Floats:
    """For uint8 levels (n, h, w), the share of each unordered pair of neighbours: shape (4, n, 136).

    The directions are 0, 45, 90 and 135 degrees.
    """
    count = len(levels)
    # The longer axis goes last, where NumPy's inner loops run.
    tiles_last = count > levels.shape[2]
    grid = levels.transpose(1, 2, 0)
    grid = np.ascontiguousarray(grid) if tiles_last else grid
    neighbours = (
        (grid[:, :-1], grid[:, 1:]),
        (grid[1:, :-1], grid[:-1, 1:]),
        (grid[:-1], grid[1:]),
        (grid[:-1, :-1], grid[1:, 1:]),
    )
    starts = np.arange(count) * _PAIRS
    shares = np.empty((len(neighbours), count, _PAIRS), np.float32)
    for share, (first, second) in zip(shares, neighbours, strict=True):
        high = np.maximum(first, second)
        codes = high * (high + 1) // 2 + np.minimum(first, second)
        share.reshape(-1)[:] = np.bincount((codes + starts).ravel("K"), minlength=share.size)
        share *= np.float32(count / codes.size)
    return shares


def main_measures(shares: Floats) -> Floats:
    """The first four of `HARALICK_NAMES`, averaged over the directions: shape (n, 4)."""
    contrast, mean, square, mirrored = np.moveaxis(shares @ _MOMENTS, -1, 0)
    variance = square - mean**2
    # A flat tile has no variance. Each pixel then equals its neighbour, so its correlation is 1.
    correlation = 1 - contrast / np.maximum(2 * variance, 1e-12)
    energy = np.square(shares) @ (1 / _CELLS)
    measures = np.stack([contrast, correlation, energy, _entropy(shares) + mirrored], axis=-1)
    return np.asarray(measures.mean(axis=0))


def haralick_measures(shares: Floats) -> Floats:
    """All of `HARALICK_NAMES`, averaged over the directions: shape (n, 13)."""
    singles = shares @ ((_one_hot(_HIGH) + _one_hot(_LOW)) / 2)
    sums, gaps = shares @ _one_hot(_HIGH + _LOW), shares @ _one_hot(_HIGH - _LOW)
    joint, single = _entropy(shares) + shares @ np.log(_CELLS), _entropy(singles)
    information = np.maximum(2 * single - joint, 0)
    others = (
        gaps @ (1 / (1 + np.arange(LEVELS) ** 2)),
        _variance(singles),
        sums @ np.arange(sums.shape[-1]),
        _variance(sums),
        _entropy(sums),
        _variance(gaps),
        _entropy(gaps),
        -information / np.maximum(single, 1e-6),
        np.sqrt(1 - np.exp(-2 * information)),
    )
    return np.hstack([main_measures(shares), np.stack(others, axis=-1).mean(axis=0)], dtype=np.float32)


def _one_hot(values: Integers) -> Floats:
    return np.eye(values.max() + 1, dtype=np.float32)[values]


def _entropy(shares: Floats) -> Floats:
    terms = shares + np.float32(1e-30)
    np.log(terms, out=terms)
    return np.asarray(-np.vecdot(shares, terms))


def _variance(shares: Floats) -> Floats:
    values = np.arange(shares.shape[-1])
    return np.asarray(np.vecdot(shares, (values - (shares @ values)[..., None]) ** 2))
