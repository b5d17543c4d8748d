"""A series of readings, described without its unit or level, so that one model serves every plant.

An *origin* is the index of the latest reading that a forecast may use. Nothing here looks past it.
A trained network depends on the order and meaning of these columns: they are file format.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.media.tables.readings import DAY_S

REVISION = 2
"""Of the method that models are trained for now. `ChangeModel.revision` says what it changed."""
_MAX_PHASES = 144
STUCK_FACTOR = 6
"""An analyser is stuck once it has held a value this many times longer than it usually does."""
_SPIKE_FACTOR = 10
_SPIKE_WINDOW = 64
_UPSET_FACTOR, _UPSET_READINGS = 3, 10
_LARGEST_OFFSET = 30
_PREVIOUS, _SHORT_MEAN, _LONG_MEAN = 0, 6, 8
"""Columns of `History.offsets`."""
_REGIME = [1, 2, 4, 5]
"""Columns of `History.state`: lasting and fresh volatility, height above the mean, and a held value."""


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


def _usual_high(values: Floats) -> Floats:
    """Before each reading, the third highest of the latest ones."""
    # The opening readings vouch for each other: the very first may be the spike.
    opening = np.quantile(values[:5], 0.5, method="higher")
    before = sorted_windows(np.concatenate([[opening], values[:-1]]), _SPIKE_WINDOW)[:, -3]
    # A spell of low readings must not make the plant's usual level look like a spike.
    return np.maximum(before, running_mean(before, 500))


def _previous_measurement(values: Floats) -> Floats:
    """The last value that differed, since an analyser repeats one until it measures again. At first, zero."""
    moved = np.diff(values, prepend=np.nan) != 0
    return np.asarray(np.append(0, values[moved])[np.cumsum(moved) - 1])


def _hidden_change(values: Floats, innovation: Floats) -> Floats:
    """While the analyser is stuck, the size of the changes that it used to report. Otherwise zero."""
    moved = np.diff(values, prepend=np.nan) != 0
    run = np.cumsum(moved) - 1
    start = np.flatnonzero(moved)[run]
    stuck = np.arange(len(values)) - start >= STUCK_FACTOR * (start + 1) / (run + 1)
    usual = running_mean(innovation[moved], 24)[run]
    return np.where(stuck, np.clip(usual, 0.05 * values, values + 0.1 * usual), 0.0)


class History:
    """Readings that are not negative, at rising times in seconds, usually `step_s` apart.

    `values` are the readings with spikes held to ten times the usual high. A second high measurement makes
    a spike an `upset`, which passes whole. For a model of the first `revision`, only the fourth does.
    """

    def __init__(self, times: Integers, readings: Floats, step_s: int, revision: int = REVISION) -> None:
        self.times, self.readings, self.step_s, self.revision = times, readings, step_s, revision
        high, previous = _usual_high(readings), _previous_measurement(readings) * (revision > 1)
        cap = _SPIKE_FACTOR * np.maximum(high, previous)
        self.values = values = np.where(high > 0, np.minimum(readings, cap), readings)
        self.upset: Booleans = np.minimum(values, previous) > _UPSET_FACTOR * lagged(high, _UPSET_READINGS)
        self.worsening: Booleans = self.upset & (values > previous)
        count = np.arange(1, len(values) + 1)
        means = [running_mean(values, span) for span in (2, 4, 8, 24, 100)]
        three, seven, many = (sorted_windows(values, width) for width in (3, 7, 25))

        innovation = np.abs(values - lagged(means[1], 1))
        fast, medium, slow = (running_mean(innovation, span) for span in (3, 12, 100))
        # The limit lets the scale recover soon after a fault that was far above the usual level.
        usual = np.minimum(0.25 * fast + 0.4 * medium + 0.35 * slow, 2 * many[:, -1] - 1.9 * many[:, 0])
        self.scale: Floats = usual + np.minimum(means[2], many[:, -1]) * (0.005 + 0.2 / count) + 1e-9
        scale = self.scale

        anchors = [lagged(values, by) for by in range(1, 6)] + means
        anchors += [three[:, 1], seven[:, 3], many[:, 12], seven[:, 0], seven[:, -1], many[:, 3], many[:, -4]]
        offsets = (np.array(anchors) - values) / scale
        self.offsets: Floats = np.clip(offsets.T, -_LARGEST_OFFSET, _LARGEST_OFFSET)

        change = np.clip(-self.offsets[:, _PREVIOUS], -3, 3)
        excess = np.clip(-self.offsets[:, _LONG_MEAN], -4, 4)
        variance = running_mean(change**2, 100) + 0.3 / count + 1e-3
        self.held: Floats = ((change == 0) & (count > 1)).astype(float)
        held_share = running_mean(self.held, 50)
        self.volatility: Floats = np.clip(scale / running_mean(scale, 500), 0.1, 10)
        self.state = np.column_stack([
            np.log(values / scale + 0.1) / 2 - 1,
            np.log(self.volatility),
            np.log(np.minimum(fast / scale, 10) + 0.1),
            np.log(np.minimum(slow / scale, 10) + 0.1),
            np.clip(np.log((values + 0.1 * scale) / (means[3] + 0.1 * scale)), -3, 3),
            self.held,
        ])  # fmt: skip
        self.long_run = np.column_stack([
            held_share,
            *(3 * running_mean(change * lagged(change, by), 100) / variance for by in (1, 2)),
            running_mean(excess**3, 100) / 5,
            np.log(running_mean(np.abs(values - means[3]), 100) / (slow + 0.01 * scale) + 0.1),
            2 / np.sqrt(count),
            np.full(len(values), np.clip(np.log(step_s / 14_400) / 2, -1.5, 1.5)),
        ])  # fmt: skip

        self.hidden_change = _hidden_change(values, innovation)
        # A capped reading may have been real, so the interval must be able to reach it.
        self.least_spread: Floats = np.maximum(self.hidden_change, (readings - values) / 4)
        self.floor: Floats = many[:, 0] / 2
        self.cycle = Cycle(times, step_s)
        self.level_profiles = np.column_stack([
            self.cycle.profile(excess, cycles=cycles, prior=prior)
            for cycles, prior in ((1, 0.05), (4, 1), (20, 1))
        ])  # fmt: skip
        self.change_profile = self.cycle.profile(change, cycles=10, prior=1)
        self.hold_profile = self.cycle.profile(2 * (self.held - held_share), cycles=6, prior=1)

    def origins(self, times: Integers, lead_s: float) -> Integers:
        """The latest reading that is `lead_s` before each time, to the nearest step, or -1."""
        return np.searchsorted(self.times, times - max(lead_s - self.step_s / 2, 0.5)) - 1


@dataclass(frozen=True)
class Features:
    """One row a forecast. `shared` is for the network, and `own` for a plant's linear correction."""

    shared: Floats
    own: Floats


class TrainingPairs:
    """Every forecast `lead_s` ahead whose outcome the history holds, in the order of the outcomes."""

    def __init__(self, history: History, lead_s: float) -> None:
        self.history = history
        origins = history.origins(history.times, lead_s)
        self.outcomes = np.flatnonzero(origins >= 0)
        self.origins, self.times = origins[self.outcomes], history.times[self.outcomes]
        self.changes: Floats = (history.values[self.outcomes] - history.values[self.origins]) / history.scale[
            self.origins
        ]

        # How far changes have followed each of four predictors tells the network what kind of series it is.
        predictors = np.clip(self._predictors(self.origins, self.times), -4, 4)
        agreement = running_mean(predictors * np.clip(self.changes, -4, 4)[:, None], 100)
        prior = 0.02 + 3 / np.arange(2, len(predictors) + 2)[:, None]
        self._slopes = np.vstack([np.zeros(4), agreement / (running_mean(predictors**2, 100) + prior)])

    def known(self, origins: Integers) -> Integers:
        """How many of the pairs had their outcome by each origin."""
        return np.searchsorted(self.outcomes, origins, "right")

    def _predictors(self, origins: Integers, times: Integers) -> Floats:
        history = self.history
        then, now = (history.cycle.cells(origins, at) for at in (times, history.times[origins]))
        swing = history.level_profiles[then, 1] - history.level_profiles[now, 1]
        return np.column_stack([history.offsets[:, [_PREVIOUS, _SHORT_MEAN, _LONG_MEAN]][origins], swing])

    def features(self, origins: Integers, times: Integers) -> Features:
        """What is known at each origin about the reading at each time."""
        history = self.history
        then, now = (history.cycle.cells(origins, at) for at in (times, history.times[origins]))
        offsets = np.arcsinh(history.offsets[origins])
        slopes = self._slopes[self.known(origins)]
        hold = history.hold_profile[then, None]
        common = np.column_stack([
            offsets,
            history.state[origins],
            history.level_profiles[then],
            history.level_profiles[now],
            history.change_profile[then],
            hold,
            slopes[:, -1] * self._predictors(origins, times)[:, -1],
        ])  # fmt: skip
        lead = np.log(np.clip((times - history.times[origins]) / history.step_s, 0.5, 200)) / 2
        # An offset means one thing in an upset, and another in calm or while an analyser holds its value.
        regime = np.column_stack([history.state[origins][:, _REGIME], hold])
        crossed = (
            2 * regime[:, :, None] * offsets[:, None, [_PREVIOUS, _PREVIOUS + 1, _SHORT_MEAN, _LONG_MEAN]]
        )
        return Features(
            shared=np.column_stack([common, history.long_run[origins], slopes, lead]).astype(np.float32),
            own=np.column_stack([common, *crossed.swapaxes(0, 1), np.ones(len(origins))]),
        )


def departures(times: Integers, readings: Floats, history: History) -> Floats:
    """How far another column's latest reading was from two means and the one before.

    Shape (origins, 3), in standard deviations. It is zero where that column has no recent reading.
    """
    usable = np.isfinite(readings) & (readings != 0)
    width = 3 if history.revision > 1 else 2
    if not usable.any():
        return np.zeros((len(history.times), width))
    times, readings = times[usable], readings[usable]
    logs = np.arcsinh(20 * readings / abs(readings[0]))
    excess = logs[:, None] - np.column_stack(
        [running_mean(logs, 3), running_mean(logs, 24), lagged(logs, 1)][:width]
    )
    scores = np.clip(excess / (1.25 * running_mean(np.abs(excess), 100) + 1e-6), -3, 3)
    latest = np.searchsorted(times, history.times, "right") - 1
    recent = (latest >= 0) & (history.times - times[latest] <= 6 * history.step_s)
    return np.where(recent[:, None], scores[latest], 0.0)
