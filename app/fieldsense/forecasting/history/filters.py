"""Running statistics of a series. Row i of each result depends on rows 0 to i alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats, Integers
from fieldsense.media.tables.readings import DAY_S

_MAX_PHASES = 144


def decayed_sum(rows: Floats, span: float) -> Floats:
    """`total = row + (1 - 1/span) * total` down the first axis, in log2(rows) passes that double in reach."""
    total = np.array(rows, float)
    reach, decay = 1, 1 - 1 / span
    while reach < len(total) and decay > 1e-12:
        total[reach:] += decay * total[:-reach]
        reach, decay = 2 * reach, decay * decay
    return total


def running_mean(rows: Floats, span: float) -> Floats:
    """The exponentially weighted mean, without a pull to zero at the start."""
    weight = span * (1 - (1 - 1 / span) ** np.arange(1, len(rows) + 1))
    return (decayed_sum(rows, span).T / weight).T


def lagged(values: Floats, by: int) -> Floats:
    """The value `by` rows earlier, or the first value."""
    return values[np.maximum(np.arange(len(values)) - by, 0)]


def sorted_windows(values: Floats, width: int) -> Floats:
    """Shape (rows, width): the latest `width` values in rising order. The first value fills the start."""
    return np.sort(sliding_window_view(np.concatenate([np.full(width - 1, values[0]), values]), width))


class Cycle:
    """The readings' places in the day or, when they are over half a day apart, in the week."""

    def __init__(self, times: Integers, step_s: int) -> None:
        period_s = DAY_S if step_s <= DAY_S // 2 else 7 * DAY_S
        self._phases = min(max(round(period_s / step_s), 1), _MAX_PHASES)
        self._start, self._width_s = times[0], period_s / self._phases
        turn, self._phase = np.divmod(self._slot(times), self._phases)
        # Only periods with readings are numbered, so a gap of years takes no memory.
        self._period = np.cumsum(np.diff(turn, prepend=0) > 0)

    def _slot(self, times: Integers) -> Integers:
        return np.asarray(np.rint((times - self._start) / self._width_s), np.int64)

    def profile(self, values: Floats, *, cycles: float, prior: float) -> Floats:
        """Each phase's mean over the latest `cycles`, shrunk by `prior` zeros. Flat, for `cells`."""
        cell = (self._period + 1) * self._phases + self._phase
        size = (self._period[-1] + 2) * self._phases
        totals, counts = (
            decayed_sum(np.bincount(cell, weights, size).astype(float).reshape(-1, self._phases), cycles)
            for weights in (values, np.ones(len(values)))
        )
        return (totals / (counts + prior)).ravel()

    def cells(self, origins: Integers, times: Integers) -> Integers:
        """Where a profile holds the phase of each time, as it stood before the reading at its origin."""
        phase = self._slot(times) % self._phases
        cells: Integers = (self._period[origins] + (phase < self._phase[origins])) * self._phases + phase
        return cells
