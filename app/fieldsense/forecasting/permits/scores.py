"""How the chances of a breach would have fared on a plant's own past."""

from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.forecasting.backtest import BacktestCurve
from fieldsense.forecasting.history.adaptation import ChangeModel
from fieldsense.forecasting.history.window import windows
from fieldsense.forecasting.options import Limit, Period
from fieldsense.forecasting.permits.risks import (
    ROUNDING,
    breach_chances,
    last_time,
    mean_so_far,
    period_starts,
)
from fieldsense.forecasting.plants.plant import Plant, Series
from fieldsense.forecasting.reply import rounded


class LimitScore(TypedDict):
    """An alarm is a chance of a half or more. A Brier score is the mean squared error of the chances.

    `base_rate_brier` is that of the plant's share of breaches so far, and `persistence_brier` that of
    "as today": certain of a breach while in one, and of none otherwise.
    """

    target: str
    limit: float
    period: Period | None
    points: int
    breaches: int
    hits: int
    misses: int
    false_alarms: int
    brier: float
    base_rate_brier: float
    persistence_brier: float


class Outcomes(NamedTuple):
    """One row for each chance that was given."""

    chance: Floats
    breached: Booleans
    base_rate: Floats
    in_breach: Booleans

    def score(self, limit: Limit) -> LimitScore:
        alarm, breached = self.chance >= 0.5, self.breached
        brier, base_rate, persistence = (
            rounded(np.mean((chance.astype(float) - breached) ** 2))
            for chance in (self.chance, self.base_rate, self.in_breach)
        )
        return {
            "target": limit.target,
            "limit": limit.value,
            "period": limit.period,
            "points": len(alarm),
            "breaches": int(breached.sum()),
            "hits": int((alarm & breached).sum()),
            "misses": int((~alarm & breached).sum()),
            "false_alarms": int((alarm & ~breached).sum()),
            "brier": brier,
            "base_rate_brier": base_rate,
            "persistence_brier": persistence,
        }


def reading_outcomes(series: Series, curve: BacktestCurve, limit: float, lead_s: int) -> Outcomes:
    """Of each reading's `chance_of_exceeding`, from a back-test that was given this limit."""
    known = np.searchsorted(series.times, curve.times - max(lead_s - series.step_s / 2, 0.5)).clip(1)
    base_rate = np.cumsum(series.values > limit)[known - 1] / known
    return Outcomes(curve.chances[limit], curve.measured > limit, base_rate, curve.persistence > limit)


def risk_outcomes(
    model: ChangeModel, plant: Plant, limits: list[Limit], steps: int, since: int, replies: int = 300
) -> dict[Limit, Outcomes]:
    """Of the `risks` that replies would have given from `since` on, for limits on one target.

    Up to so many `replies` are evenly spread, and those whose outcome the table does not hold are left out.
    """
    series = plant.series[limits[0].target]
    first = np.searchsorted(series.times, since)
    origins = np.unique(np.linspace(first, len(series.times) - 1, replies).astype(int))
    records = [_Record(plant, limit) for limit in limits]
    for window, start, stop in windows(model, plant, limits[0].target, since):
        for origin in origins[(series.times[origins] >= start) & (series.times[origins] < stop)].tolist():
            times = series.times[origin] + plant.step_s * np.arange(1, steps + 1)
            chances = breach_chances(window, origin + 1, times, window.ahead(origin + 1, times), limits)
            for record, chance in zip(records, chances, strict=True):
                record.add(origin, times, chance)
    return {
        each.limit: Outcomes(*map(np.array, zip(*each.rows, strict=True))) for each in records if each.rows
    }


class _Record:
    """Which of a series' readings or periods broke a limit, and the chances that were given for it."""

    def __init__(self, plant: Plant, limit: Limit) -> None:
        self._series, self._step_s, self.limit = plant.series[limit.target], plant.step_s, limit
        self._ends, values = self._series.times, self._series.values
        if limit.period:
            self._ends, period = np.unique(
                period_starts(self._ends, limit.period, 1) - 1, return_inverse=True
            )
            values = np.bincount(period, values) / np.bincount(period) / ROUNDING
        self._broken = values > limit.value
        self.rows: list[tuple[float, bool, float, bool]] = []

    def add(self, origin: int, times: Integers, chance: float) -> None:
        series, (_, value, period) = self._series, self.limit
        now, slack = series.times[origin], 0 if period else self._step_s // 2
        end = last_time(times, period) + slack
        past, first, stop = np.searchsorted(self._ends, [now + 1, times[0] - slack, end + 1])
        if first < stop and end < series.times[-1] + self._step_s:
            today = mean_so_far(series, period, now, origin + 1)[0] if period else series.values[origin]
            base_rate = self._broken[:past].mean() if past else 0.5
            self.rows.append((chance, bool(self._broken[first:stop].any()), base_rate, today > value))
