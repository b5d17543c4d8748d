"""Past forecasts beside what was then measured, and their score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.distribution import Distribution
from fieldsense.forecasting.history.features import decayed_sum, running_mean
from fieldsense.forecasting.reply import Backtest, counted, rounded

_SMOOTHING_SPANS = (1, 1.5, 2.5, 4, 8, 20, 60)
_SMOOTHING_MEMORY = 300


@dataclass(frozen=True)
class BacktestCurve:
    """One row a reading. `times` is in seconds, and `chances` has those of exceeding, by limit."""

    times: Integers
    measured: Floats
    persistence: Floats
    smoothed: Floats
    forecast: Floats
    low: Floats
    high: Floats
    chances: dict[float, Floats]

    def __len__(self) -> int:
        return len(self.times)

    def at(self, times: Integers) -> "BacktestCurve":
        kept = np.isin(self.times, times)
        return _combined([self], lambda columns: columns[0][kept])

    def score(self, target: str, steps: int) -> Backtest:
        rmse, persistence_rmse, smoothed_rmse = (
            float(np.sqrt(np.mean((guess - self.measured) ** 2)))
            for guess in (self.forecast, self.persistence, self.smoothed)
        )
        covered = (self.low <= self.measured) & (self.measured <= self.high)
        return {
            "target": target,
            "steps": steps,
            "points": len(self),
            "rmse": rounded(rmse),
            "persistence_rmse": rounded(persistence_rmse),
            "smoothed_rmse": rounded(smoothed_rmse),
            "ratio": rounded(rmse / persistence_rmse) if persistence_rmse else None,
            "coverage": rounded(covered.mean()),
        }


def curve_of(
    times: Integers,
    measured: Floats,
    last: Floats,
    smoothed: Floats,
    forecasts: Distribution,
    limits: Sequence[float],
) -> BacktestCurve:
    """`last` is the reading that each forecast started from."""
    chances = {limit: forecasts.exceeding(limit) for limit in limits}
    return BacktestCurve(times, measured, last, smoothed, forecasts.values, *forecasts.interval(), chances)


def joined(curves: Sequence[BacktestCurve]) -> BacktestCurve | None:
    return _combined(curves, np.concatenate) if curves else None


def _combined(curves: Sequence[BacktestCurve], combine: Callable[[Any], Any]) -> BacktestCurve:
    columns = {
        name: combine([vars(each)[name] for each in curves]) for name in vars(curves[0]) if name != "chances"
    }
    return BacktestCurve(
        **columns, chances={key: combine([each.chances[key] for each in curves]) for key in curves[0].chances}
    )


def smoothed_mean(values: Floats, origins: Integers, outcomes: Integers) -> Floats:
    """At each reading, the exponentially weighted mean that had best foretold `outcomes` from `origins`."""
    means = np.column_stack([running_mean(values, span) if span > 1 else values for span in _SMOOTHING_SPANS])
    squares = (means[origins] - values[outcomes, None]) ** 2
    # Errors count against the usual ones of their time, so that one spike does not decide for good.
    losses = np.zeros(means.shape)
    losses[outcomes] = squares / (running_mean(squares.mean(axis=1), 20)[:, None] + 1e-30)
    return np.asarray(means[np.arange(len(values)), decayed_sum(losses, _SMOOTHING_MEMORY).argmin(axis=1)])


def persistence_warning(score: Backtest) -> list[str]:
    """A warning, unless the forecasts did better than repeating the last reading."""
    if score["rmse"] < score["persistence_rmse"] or not score["rmse"]:
        return []
    ahead = counted(score["steps"], "step")
    return [
        f"{score['target']}: the model does not beat persistence (repeating the last reading) {ahead} ahead: "
        f"RMSE {score['rmse']:.3g} against {score['persistence_rmse']:.3g} over {score['points']} readings"
    ]
