"""The chance of any breach within a forecast's horizon, for limits on readings and on calendar means."""

from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.distribution import CHANCES, Distribution, concatenated
from fieldsense.forecasting.history.window import Window
from fieldsense.forecasting.options import Limit, Period
from fieldsense.forecasting.permits.paths import sample_paths
from fieldsense.forecasting.plants.plant import MONTHLY_S, Plant, Series
from fieldsense.media.tables.readings import DAY_S

_MOST_LATER_POINTS = 96
_MONDAY = 4 * DAY_S
ROUNDING = 1 + 1e-9
"""A mean that equals its limit is no breach, however its sum was rounded."""


def check_periods(plant: Plant, limits: Sequence[Limit]) -> None:
    if any(limit.period for limit in limits) and not plant.timed:
        raise UsageError("a limit on the mean of a day, week or month needs readings with times")


def period_starts(times: Integers, period: Period, later: int = 0) -> Integers:
    """The start of the calendar period of each time, or of the one so many `later`. Weeks start on Monday."""
    if period == "month":
        months = times.astype("datetime64[s]").astype("datetime64[M]") + later
        return np.asarray(months.astype("datetime64[s]"), np.int64)
    length = DAY_S if period == "day" else 7 * DAY_S
    return np.asarray(((times - _MONDAY) // length + later) * length + _MONDAY)


def mean_so_far(series: Series, period: Period, time: int, known: int | None = None) -> tuple[float, int]:
    """The mean and count of the readings in the period of `time`, among the first `known`. Without any, 0."""
    first = np.searchsorted(series.times, period_starts(np.array(time), period))
    values = series.values[first:known]
    return (float(values.mean() / ROUNDING) if len(values) else 0), len(values)


def last_time(times: Integers, period: Period | None) -> int:
    """The last second that the risk over these steps is about."""
    return int(period_starts(times[-1:], period, 1)[0] - 1 if period else times[-1])


def breach_chances(
    window: Window, known: int, times: Integers, ahead: Distribution, limits: Sequence[Limit]
) -> list[float]:
    """For each limit on the window's target, the chance of a breach within the steps at `times`.

    `ahead` is their forecast from the series' first `known` readings. A limit on a mean is judged over the
    whole of every period that the steps reach into: the readings so far, the steps, and the rest of it.
    """
    series, step_s, count = window.series, window.step_s, len(times)
    later, stands_for = _rest_of_periods(times, step_s, [last_time(times, limit.period) for limit in limits])
    whole = concatenated([ahead, window.beyond(known, later, count)]) if len(later) else ahead
    times = np.concatenate([times, later])
    # Where this target is sampled less often than the plant's step, a step is part of a reading.
    weights = np.concatenate([np.ones(count), stands_for]) * min(step_s / series.step_s, 1)
    paths = sample_paths(whole, (times - series.times[known - 1]) / series.step_s, series.values[:known])
    # The forecast is the better estimate of a step's mean. A band's far tail would add up over many steps.
    centring = np.clip(whole.values / (paths.mean(axis=1) + 1e-30), 0.5, 1)
    chances = []
    for _, value, period in limits:
        if period is None:
            single = ahead.exceeding(value)
            chance = np.clip((paths[:count] > value).any(axis=0).mean(), single.max(), single.sum())
        else:
            kept = times <= last_time(times[:count], period)
            firsts = np.unique(period_starts(times[kept], period), return_index=True)[1]
            totals = np.add.reduceat((paths * (weights * centring)[:, None])[kept], firsts)
            counts = np.add.reduceat(weights[kept], firsts)
            mean, readings = mean_so_far(series, period, times[0], known)
            totals[0], counts[0] = totals[0] + mean * readings, counts[0] + readings
            chance = (totals > value * counts[:, None]).any(axis=0).mean()
        chances.append(round(float(np.clip(chance, CHANCES[0], CHANCES[-1])), 3))
    return chances


def _rest_of_periods(times: Integers, step_s: int, ends: Sequence[int]) -> tuple[Integers, Floats]:
    """Times after the last step up to each of `ends`, and how many steps each stands for if they are many."""
    counts = (np.array(ends) - times[-1]) // step_s
    if step_s >= MONTHLY_S or not counts.any():
        return times[:0], np.empty(0)
    spread = [np.geomspace(1, counts.max(), 16), np.linspace(1, counts.max(), _MOST_LATER_POINTS)]
    steps = np.unique(np.concatenate([counts[counts > 0], *spread]).round().astype(np.int64))
    return times[-1] + steps * step_s, np.diff(steps, prepend=0).astype(float)
