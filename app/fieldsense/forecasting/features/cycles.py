"""What a series usually does at one time of the day, or on one day of the week."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.features.filters import decayed_sum

DAY_S = 86_400
_MAX_PHASES = 144


class Cycle:
    """The readings' places in the day or, when they are over half a day apart, in the week."""

    def __init__(self, times: Integers, step_s: int) -> None:
        period_s = DAY_S if step_s <= DAY_S // 2 else 7 * DAY_S
        self._phases = min(max(round(period_s / step_s), 1), _MAX_PHASES)
        self._start, self._width_s = times[0], period_s / self._phases
        turn, self._phase = np.divmod(self._slot(times), self._phases)
        # Only turns with readings are numbered, so a gap of years takes no memory.
        self._turn = np.cumsum(np.diff(turn, prepend=0) > 0)

    def _slot(self, times: Integers) -> Integers:
        return np.asarray(np.rint((times - self._start) / self._width_s), np.int64)

    def profile(self, values: Floats, *, turns: float, doubt: float) -> Floats:
        """Each phase's mean over the latest `turns`, drawn to zero by `doubt` readings. Flat, for `cells`."""
        cell = (self._turn + 1) * self._phases + self._phase
        size = (self._turn[-1] + 2) * self._phases
        totals, counts = (
            decayed_sum(np.bincount(cell, weights, size).astype(float).reshape(-1, self._phases), turns)
            for weights in (values, np.ones(len(values)))
        )
        return (totals / (counts + doubt)).ravel()

    def cells(self, origins: Integers, times: Integers) -> Integers:
        """Where a profile holds the phase of each time, as it stood before the reading at its origin."""
        phase = self._slot(times) % self._phases
        cells: Integers = (self._turn[origins] + (phase < self._phase[origins])) * self._phases + phase
        return cells
