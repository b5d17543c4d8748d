"""Seabed texture that stays the same when the sonar's gain, the bit depth or the side of the track changes.

A tile is divided by its mean and halved again and again. At each scale, ten 3 x 3 filters give how rough
it is in each direction. Every measure is an average over pixels, so tiles of different sizes compare.
"""

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.errors import UsageError
from fieldsense.features.tiles import TileExtractor, holes_filled, patches
from fieldsense.media.signals import Picture

_MOST_WHOLE_PIXELS = 512 * 512
_PATCH_SIDE = 256
_MOST_PATCHES = 16
# A variance, relative to the squared mean, far under any real seabed's. It keeps logarithms finite.
_FLOOR = 1e-8

# The filters, in the order of `_responses`: slopes and curvatures across, down and along both diagonals,
# then two that answer to chequered patterns only.
_SLOPES, _CURVATURES, _CHEQUERS = slice(0, 4), slice(4, 8), slice(8, 10)
# Each filter's sum of squared weights: what it makes of white noise of variance 1.
_NOISE_GAINS = np.array([2, 2, 2, 2, 6, 6, 6, 6, 4, 36], np.float32)


class GainFreeTexture(TileExtractor, kind="gain-free-texture"):
    """One row a picture, for blocks of 1, 2, 4 ... pixels up to `scales` sizes. A flat picture has none."""

    scales: int = 3

    def __post_init__(self) -> None:
        if not 1 <= self.scales <= 6:
            raise UsageError(f"gain-free texture takes 1 to 6 scales, not {self.scales}")
        object.__setattr__(self, "smallest_side", max(self.smallest_side, 3 << (self.scales - 1)))

    def extract(self, signal: Picture) -> Floats:
        return _textured(super().extract(signal))

    def _describe(self, tiles: Floats, present: Booleans | None) -> Floats:
        if tiles[0].size <= _MOST_WHOLE_PIXELS:
            return self._measure(tiles, present)[:, None]
        squares, masks = patches(tiles, present, side=_PATCH_SIDE, most=_MOST_PATCHES)
        rows = [self._measure(each, None if masks is None else masks[i]) for i, each in enumerate(squares)]
        return np.stack([_typical(each) for each in rows])

    def _measure(self, tiles: Floats, present: Booleans | None) -> Floats:
        tiles = holes_filled(tiles, present)
        means = tiles.mean(axis=(1, 2), keepdims=True)
        relative = (tiles - means) / np.maximum(means, np.float32(1e-20))
        rounding = _grey_step(relative, present) ** 2 / 12
        blocks = []
        for scale in range(self.scales):
            if scale:
                relative, present = _halved(relative, present)
                rounding /= 4
            # Skews of single pixels tell how a picture was resampled or compressed, not what it shows.
            filtered = _filter_measures(relative, present, rounding, skews=scale > 0)
            blocks.append(np.hstack([filtered, _grey_spread(relative, present, rounding)]))
        roughness = np.stack([block[:, 0] for block in blocks], axis=1)
        return np.hstack([*blocks, np.diff(roughness, axis=1)])


def _textured(rows: Floats) -> Floats:
    """The rows whose first column, the roughness at the finest scale, is above the floor."""
    return np.compress(rows[:, 0] > 0.5 * np.log(2 * _FLOOR), rows, axis=0)


def _typical(rows: Floats) -> Floats:
    """The median of a large picture's patches, as one row. Blank ones, such as a border, do not count."""
    textured = _textured(rows)
    return np.asarray(np.median(textured if len(textured) else rows, axis=0, keepdims=True))


def _filter_measures(relative: Floats, present: Booleans | None, rounding: Floats, *, skews: bool) -> Floats:
    """Roughness, each filter's log size over it and the curvatures' skews: shape (n, 11) or (n, 15)."""
    responses = _responses(relative)
    usable = _usable(relative.shape, present)
    responses *= usable
    squares = np.vecdot(responses, responses).T
    counts = np.maximum(usable.sum(axis=1, keepdims=True), 1)
    sizes = _log_deviation(squares / counts, rounding[:, None] * _NOISE_GAINS)
    roughness = sizes[:, _SLOPES].mean(axis=1, keepdims=True)
    sizes -= roughness
    measures = [
        roughness,
        _mirrored(sizes[:, _SLOPES]),
        _mirrored(sizes[:, _CURVATURES]),
        sizes[:, _CHEQUERS],
    ]
    if skews:
        signed = np.vecdot(responses[_CURVATURES], np.abs(responses[_CURVATURES])).T
        measures.append(_mirrored(signed / (squares[:, _CURVATURES] + _FLOOR * counts)))
    return np.hstack(measures)


def _mirrored(directions: Floats) -> Floats:
    """The diagonals as their mean and gap. A mirror swaps them, and port mirrors starboard."""
    across, down, falling, rising = directions.T
    return np.stack([across, down, (falling + rising) / 2, np.abs(falling - rising)], axis=1)


def _responses(tiles: Floats) -> Floats:
    """All filters on tiles laid out as one line each, shape (10, n, places). See `_usable` for the edges."""
    count, height, width = tiles.shape
    line = tiles.reshape(count, -1)
    places = height * width - 2 * (width + 1)

    def at(offset: int) -> Floats:
        return line[:, width + 1 + offset :][:, :places]

    out = np.empty((len(_NOISE_GAINS), count, places), np.float32)
    for direction, offset in enumerate((1, width, width + 1, width - 1)):
        slope = np.subtract(at(offset), at(0), out=out[direction])
        curvature = np.subtract(at(-offset), at(0), out=out[4 + direction])
        curvature += slope
    out[8] = out[2] - out[0] - out[1]
    out[9] = out[6] + out[7] - 2 * (out[4] + out[5])
    return out


def _usable(shape: tuple[int, ...], present: Booleans | None) -> Floats:
    """1 at the places of `_responses` whose 3 x 3 neighbourhood is inside the tile and has no hole."""
    _, height, width = shape
    usable = np.zeros((1 if present is None else len(present), height, width), np.float32)
    if present is None:
        usable[:, 1:-1, 1:-1] = 1
    else:
        columns = present[:, :-2] & present[:, 1:-1] & present[:, 2:]
        usable[:, 1:-1, 1:-1] = columns[..., :-2] & columns[..., 1:-1] & columns[..., 2:]
    return usable.reshape(len(usable), -1)[:, width + 1 : -width - 1]


def _grey_spread(relative: Floats, present: Booleans | None, rounding: Floats) -> Floats:
    """The grey values' log deviation, skew, and mean size over deviation. Holes are 0, like the mean."""
    line = relative.reshape(len(relative), -1)
    counts = line.shape[1] if present is None else np.maximum(present.sum(axis=(1, 2)), 1)
    sizes = np.abs(line)
    variance = np.vecdot(line, line) / counts
    skew = np.vecdot(line, sizes) / counts / (variance + _FLOOR)
    evenness = sizes.sum(axis=1) / counts / np.sqrt(variance + _FLOOR)
    return np.stack([_log_deviation(variance, rounding), skew, evenness], axis=1)


def _log_deviation(variance: Floats, rounding: Floats) -> Floats:
    """Sheppard's correction takes out what rounding to whole grey values added, up to half the variance."""
    return np.asarray(0.5 * np.log(np.maximum(variance - rounding, variance / 2) + _FLOOR))


def _grey_step(tiles: Floats, present: Booleans | None) -> Floats:
    """Each tile's smallest step between neighbours, which is its quantisation whatever the file's depth."""
    steps = np.abs(np.diff(tiles, axis=2))
    counted = steps > 0
    if present is not None:
        counted &= present[..., 1:] & present[..., :-1]
    # Adding is many times quicker than a masked minimum.
    steps += ~counted
    return np.asarray(steps.min(axis=(1, 2)))


def _halved(tiles: Floats, present: Booleans | None) -> tuple[Floats, Booleans | None]:
    """Means of 2 x 2 blocks, over the pixels that are present. A block with under three is a hole."""
    if present is None:
        return _block_sums(tiles) / 4, None
    counts = _block_sums(present.astype(np.float32))
    return _block_sums(tiles) / np.maximum(counts, 1) * (counts >= 3), counts >= 3


def _block_sums(tiles: Floats) -> Floats:
    rows = tiles[:, :-1:2] + tiles[:, 1::2]
    return rows[..., :-1:2] + rows[..., 1::2]
