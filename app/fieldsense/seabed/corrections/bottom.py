"""Track the bottom, which is each ping's first return, and turn slant range into ground range."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats, Integers
from fieldsense.cancellation import check_abandoned

_MOST_BINS = 1024
_BLOCK_PINGS = 1024
_SMOOTHED_PINGS = 5
# A rise is judged over these shares of the range: the short one places it, the long one tells the bed,
# which stays bright, from fish and the surface's echo, which do not.
_SHORT_SPAN, _LONG_SPAN = 0.005, 0.03
# The sonar hears its own pulse first.
_PULSE_SPAN = 0.015
# Rises in log strength beyond about this count alike, so that the first wins and not the strongest.
_CLEAR_RISE = 0.3
_EARLIER_RISE_COST = 0.7
_SLOPE_COST_PER_RANGE = 40.0
# Close under the sonar, one sample covers many pixels of ground. Past this many it is a smear, not texture.
_MOST_STRETCH = 4


def track_bottom(sides: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Each ping's altitude in samples, and how clear the bottom is there: 0 for no rise, up to 1."""
    count, samples = sides[0].shape
    width = -(-samples // _MOST_BINS)
    rises = np.empty((count, samples // width), np.float16)
    for start in range(0, count, _BLOCK_PINGS):
        check_abandoned()
        block = slice(start, start + _BLOCK_PINGS)
        rises[block] = np.mean([_rises(_binned(side[block], width)) for side in sides], axis=0)
    path = _best_path(rises)
    altitudes = ndimage.uniform_filter1d(path.astype(np.float32) * width, _SMOOTHED_PINGS, mode="nearest")
    return altitudes, np.maximum(rises[np.arange(count), path], 0).astype(np.float32)


def _binned(echoes: Floats, width: int) -> Floats:
    bins = echoes.shape[1] // width
    return np.asarray(echoes[:, : bins * width].reshape(len(echoes), bins, width).mean(axis=2))


def _rises(echoes: Floats) -> Floats:
    """How much each sample looks like the start of the bed, from -1 to 1."""
    smooth = np.maximum(ndimage.uniform_filter1d(echoes, _SMOOTHED_PINGS, axis=0, mode="nearest"), 0)
    logs = np.log(smooth + 0.02 * smooth.mean(axis=1, keepdims=True) + 1e-30)
    short, long = (_step(logs, max(2, round(span * logs.shape[1]))) for span in (_SHORT_SPAN, _LONG_SPAN))
    rise = np.minimum(short, 2 * long)
    rise[:, : math.ceil(_PULSE_SPAN * logs.shape[1])] = 0
    return np.asarray(rise / (np.abs(rise) + _CLEAR_RISE))


def _step(logs: Floats, span: int) -> Floats:
    """The mean of the `span` samples from each one on, less the mean of those before it."""
    padded = np.pad(logs, ((0, 0), (span, span)), mode="edge")
    means = ndimage.uniform_filter1d(padded, span, axis=1, origin=-(span // 2))
    return np.asarray(means[:, span:-span] - means[:, : -2 * span])


def _best_path(rises: Floats) -> Integers:
    """Viterbi: the line with the most first rises under it, less a cost for each bin that it moves."""
    count, bins = rises.shape
    ramp = np.arange(bins, dtype=np.float32) * (_SLOPE_COST_PER_RANGE / bins)
    lead = max(3, round(_LONG_SPAN * bins))
    totals = np.empty_like(rises)
    total = np.zeros(bins, np.float32)
    for ping in range(count):
        check_abandoned()
        from_nearer = np.maximum.accumulate(total + ramp) - ramp
        from_farther = np.maximum.accumulate((total - ramp)[::-1])[::-1] + ramp
        rise = rises[ping].astype(np.float32)
        total = np.maximum(from_nearer, from_farther) + rise
        total[lead:] -= _EARLIER_RISE_COST * np.maximum.accumulate(np.maximum(rise[:-lead], 0))
        total -= total.max()
        totals[ping] = total
    path = np.empty(count, np.intp)
    path[-1] = total.argmax()
    for ping in range(count - 2, -1, -1):
        path[ping] = (totals[ping] - np.abs(ramp - ramp[path[ping + 1]])).argmax()
    return path


def ground_range(echoes: Floats, altitudes: Floats) -> Floats:
    """Echoes (pings, samples) at equal steps of ground from the track. NaN where nothing was seen."""
    samples = echoes.shape[1]
    ground = np.arange(samples, dtype=np.float32)
    slant = np.sqrt(ground**2 + np.square(altitudes[:, None], dtype=np.float32))
    before = np.minimum(slant.astype(np.intp), samples - 2)
    near, far = (np.take_along_axis(echoes, index, axis=1) for index in (before, before + 1))
    values = near + (far - near) * (slant - before.astype(np.float32))
    values[(slant > _last_recorded(echoes)[:, None]) | (slant > _MOST_STRETCH * ground)] = np.nan
    return np.asarray(values)


def _last_recorded(echoes: Floats) -> Floats:
    """Pings that are shorter than the image is wide are padded with zeros."""
    heard = echoes > 0
    return np.where(heard.any(axis=1), echoes.shape[1] - 1 - heard[:, ::-1].argmax(axis=1), -1.0)
