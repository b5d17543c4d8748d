"""Even out brightness across the track: the beam's pattern goes by angle, and spreading loss by range."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats, Integers

_BINS = 64
_ROUNDS = 3
# Above the median, so that shadows, which may fill half of a range, do not set its level.
_LEVEL_QUANTILE = 0.7
_FEWEST_IN_BIN = 20
# What is weaker than this share of the usual echo is noise, and is not brought up to look like seabed.
_WEAKEST_LEVEL = 0.1


@dataclass(frozen=True)
class Gain:
    """One curve for the whole line, so that a change of seabed along the track stays visible."""

    by_angle: Floats
    by_range: Floats
    floor: float

    def compensate(self, ground: Floats, altitudes: Floats) -> Floats:
        """Ground-range echoes over the level that is usual at their angle and range."""
        angles, ranges = _positions(altitudes, ground.shape[1])
        centres = (np.arange(_BINS) + 0.5) / _BINS
        logs = np.interp(angles, centres, self.by_angle) + np.interp(ranges, centres, self.by_range)
        return ground / np.maximum(np.exp(logs, dtype=np.float32), self.floor)


def fit_gain(ground: Floats, altitudes: Floats) -> Gain:
    """Fit the two curves in turn, each to what the other leaves."""
    heard = ground > 0
    curves: list[Floats] = [np.zeros(_BINS), np.zeros(_BINS)]
    if not heard.any():
        return Gain(curves[0], curves[1], floor=1)
    logs = np.log(ground[heard])
    bins = [
        np.minimum(each[heard] * _BINS, _BINS - 1).astype(np.uint8)
        for each in _positions(altitudes, ground.shape[1])
    ]
    for _ in range(_ROUNDS):
        for this, other in ((0, 1), (1, 0)):
            curves[this] = _levels(logs - curves[other][bins[other]], bins[this])
    usual = float(np.exp(np.quantile(logs, _LEVEL_QUANTILE)))
    return Gain(curves[0], curves[1], floor=_WEAKEST_LEVEL * usual)


def _positions(altitudes: Floats, samples: int) -> tuple[Floats, Floats]:
    """The sine of the grazing angle, and slant range as a share of the longest. Both run from 0 to 1."""
    heights = altitudes[:, None].astype(np.float32)
    slant = np.sqrt(np.arange(samples, dtype=np.float32) ** 2 + heights**2)
    return heights / np.maximum(slant, 1), slant / samples


def _levels(logs: Floats, bins: Integers) -> Floats:
    counts = np.bincount(bins, minlength=_BINS)
    groups = np.split(logs[np.argsort(bins, kind="stable")], np.cumsum(counts)[:-1])
    filled = np.flatnonzero(counts >= min(_FEWEST_IN_BIN, counts.max()))
    levels = np.interp(
        np.arange(_BINS), filled, [np.quantile(groups[each], _LEVEL_QUANTILE) for each in filled]
    )
    return np.asarray(ndimage.gaussian_filter1d(levels, 0.7, mode="nearest"))
