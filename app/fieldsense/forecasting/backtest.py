"""Past forecasts beside what was then measured, and their score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.distribution import Distribution
from fieldsense.forecasting.reply import Backtest, rounded


@dataclass(frozen=True)
class BacktestCurve:
    """One row a reading. `times` is in seconds."""

    times: Integers
    measured: Floats
    persistence: Floats
    forecast: Floats
    low: Floats
    high: Floats

    def __len__(self) -> int:
        return len(self.times)

    def at(self, times: Integers) -> "BacktestCurve":
        kept = np.isin(self.times, times)
        return BacktestCurve(*(column[kept] for column in vars(self).values()))

    def score(self, target: str, steps: int) -> Backtest:
        rmse, persistence_rmse = (
            float(np.sqrt(np.mean((guess - self.measured) ** 2)))
            for guess in (self.forecast, self.persistence)
        )
        covered = (self.low <= self.measured) & (self.measured <= self.high)
        return {
            "target": target,
            "steps": steps,
            "points": len(self),
            "rmse": rounded(rmse),
            "persistence_rmse": rounded(persistence_rmse),
            "ratio": rounded(rmse / persistence_rmse) if persistence_rmse else None,
            "coverage": rounded(covered.mean()),
        }


def curve_of(times: Integers, measured: Floats, last: Floats, forecasts: Distribution) -> BacktestCurve:
    """`last` is the reading that each forecast started from."""
    low, high = np.array([forecasts.interval(row) for row in range(len(times))]).T
    return BacktestCurve(times, measured, last, forecasts.values, low, high)


def joined(curves: Sequence[BacktestCurve]) -> BacktestCurve:
    return BacktestCurve(*map(np.concatenate, zip(*(vars(curve).values() for curve in curves), strict=True)))


def persistence_warning(score: Backtest) -> list[str]:
    """A warning, unless the forecasts did better than repeating the last reading."""
    if score["rmse"] < score["persistence_rmse"]:
        return []
    ahead = "1 step" if score["steps"] == 1 else f"{score['steps']} steps"
    return [
        f"{score['target']}: the model does not beat persistence (repeating the last reading) {ahead} ahead: "
        f"RMSE {score['rmse']:.3g} against {score['persistence_rmse']:.3g} over {score['points']} readings"
    ]
