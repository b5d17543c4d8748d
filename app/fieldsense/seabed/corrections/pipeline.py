"""Run the corrections in order, a block of pings at a time, and even out the gain across the track."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.progress import Progress, no_progress
from fieldsense.seabed.corrections import noise
from fieldsense.seabed.corrections.bottom import ground_range, track_bottom
from fieldsense.seabed.pings import Pings

_BLOCK_SAMPLES = 1 << 20
# Blocks overlap by more than the filters reach, so that they leave no seams.
_MARGIN_PINGS = 8
_FITTED_SAMPLES = 1 << 19
# The grey of usual seabed, which leaves room for echoes three times as strong.
_USUAL_GREY = 85
_BINS = 64
_ROUNDS = 3
# Above the median, so that shadows, which may fill half of a range, do not set its level.
_LEVEL_QUANTILE = 0.7
_FEWEST_IN_BIN = 20
# What is weaker than this share of the usual echo is noise, and is not brought up to look like seabed.
_WEAKEST_LEVEL = 0.1


@dataclass(frozen=True)
class Corrected:
    pixels: NDArray[np.uint8]
    """A row for each ping, with port on the left. 0 is no data."""
    altitudes: Floats
    """In samples."""
    clarity: Floats
    """How clear the bottom was in each ping, from 0 to 1."""


def correct(pings: Pings, progress: Progress = no_progress) -> Corrected:
    """Track the bottom, and give the line in ground range, with even gain and less noise."""
    sides = pings.sides
    count = len(sides[0])
    stage, steps = "correcting side-scan", 1 + len(sides)
    progress(stage, 0, steps)
    if pings.ground_range:
        altitudes, clarity = np.zeros(count, np.float32), np.ones(count, np.float32)
    else:
        altitudes, clarity = track_bottom(sides)
    images = []
    for done, side in enumerate(sides, 1):
        progress(stage, done, steps)
        image = _corrected_side(side, altitudes)
        images.append(image[:, ::-1] if side is pings.port else image)
    progress(stage, steps, steps)
    return Corrected(np.hstack(images), altitudes, clarity)


def _corrected_side(echoes: Floats, altitudes: Floats) -> NDArray[np.uint8]:
    count, samples = echoes.shape
    some = slice(None, None, -(-echoes.size // _FITTED_SAMPLES))
    floor = noise.noise_floor(echoes[some], altitudes[some])

    def on_ground(rows: slice) -> Floats:
        return ground_range(noise.without_dead_range(echoes[rows], floor), altitudes[rows])

    gain = fit_gain(on_ground(some), altitudes[some])

    def evened(rows: slice) -> Floats:
        return noise.without_stripes(gain.compensate(on_ground(rows), altitudes[rows]))

    # Speckle is measured on neighbouring pings, in short runs spread along the line.
    runs = [slice(start, start + 16) for start in range(0, count, max(16, count // 8))]
    speckle = float(np.median([noise.speckle_level(evened(run)) for run in runs]))
    pixels = np.empty(echoes.shape, np.uint8)
    block = max(64, _BLOCK_SAMPLES // samples)
    for start in range(0, count, block):
        check_abandoned()
        first = max(0, start - _MARGIN_PINGS)
        image = noise.without_speckle(evened(slice(first, start + block + _MARGIN_PINGS)), speckle)
        grey = np.rint(image[start - first :][:block] * _USUAL_GREY).clip(1, 255)
        pixels[start : start + block] = np.nan_to_num(grey, nan=0)
    return pixels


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
    # For each curve: the logs in the order of its bins, their bins in the other curve, and where bins end.
    ordered = []
    for own, other in (bins, bins[::-1]):
        order, ends = np.argsort(own, kind="stable"), np.cumsum(np.bincount(own, minlength=_BINS))
        ordered.append((logs[order], other[order].astype(np.intp), ends[:-1]))
    for _ in range(_ROUNDS):
        for this, (values, places, ends) in enumerate(ordered):
            curves[this] = _levels(np.split(values - curves[1 - this].astype(np.float32)[places], ends))
    return Gain(curves[0], curves[1], floor=_WEAKEST_LEVEL * float(np.exp(_level(logs))))


def _positions(altitudes: Floats, samples: int) -> tuple[Floats, Floats]:
    """The sine of the grazing angle, and slant range as a share of the longest. Both run from 0 to 1."""
    heights = altitudes[:, None].astype(np.float32)
    slant = np.sqrt(np.arange(samples, dtype=np.float32) ** 2 + heights**2)
    return heights / np.maximum(slant, 1), slant / samples


def _level(logs: Floats) -> float:
    rank = round(_LEVEL_QUANTILE * (len(logs) - 1))
    return float(np.partition(logs, rank)[rank])


def _levels(groups: list[Floats]) -> Floats:
    """A smooth curve through the level of each bin's logs."""
    counts = np.array([len(group) for group in groups])
    filled = np.flatnonzero(counts >= min(_FEWEST_IN_BIN, counts.max()))
    levels = np.interp(np.arange(_BINS), filled, [_level(groups[each]) for each in filled])
    return np.asarray(ndimage.gaussian_filter1d(levels, 0.7, mode="nearest"))
