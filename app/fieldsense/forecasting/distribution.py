"""A forecast's whole distribution, from which both the interval and a limit's chance are read."""

from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.forecasting.reply import Forecast, rounded

CHANCES = np.concatenate([[0.001, 0.004, 0.01], np.linspace(0.025, 0.975, 39), [0.99, 0.996, 0.999]])
"""Where a model stores the quantiles of its errors. This is file format."""
_INTERVAL = np.array([0.05, 0.95])
LOW, HIGH = np.abs(CHANCES - _INTERVAL[:, None]).argmin(axis=1).tolist()


@dataclass(frozen=True)
class Distribution:
    """Forecasts of one target. `chances[i, k]` is the chance that reading i is at most `bounds[i, k]`.

    Without `chances`, the bounds are the quantiles at `CHANCES`.
    """

    values: Floats
    bounds: Floats
    chances: Floats | None = None

    def interval(self, row: int) -> tuple[float, float]:
        """The central 90 %, never negative, and widened where needed to hold the forecast."""
        if self.chances is None:
            low, high = self.bounds.item(row, LOW), self.bounds.item(row, HIGH)
        else:
            low, high = np.interp(_INTERVAL, self.chances[row], self.bounds[row]).tolist()
        value = self.values.item(row)
        return min(max(low, 0.0), value), max(high, value)

    def forecast(self, row: int, target: str, step: int, time: str | None, limit: float | None) -> Forecast:
        low, high = self.interval(row)
        forecast: Forecast = {
            "target": target,
            "step": step,
            "time": time,
            "value": rounded(self.values.item(row)),
            "low": rounded(low),
            "high": rounded(high),
        }
        if limit is not None:
            forecast["limit"] = limit
            chances = CHANCES if self.chances is None else self.chances[row]
            within = float(np.interp(limit, self.bounds[row], chances))
            forecast["chance_of_exceeding"] = round(1 - within, 3)
        return forecast


def error_quantiles(errors: Floats, weights: Floats | None = None) -> Floats:
    """The quantiles at `CHANCES`, moved outwards by one sample's share, as a new error would need."""
    chances = np.clip(0.5 + (CHANCES - 0.5) * (1 + 2 / len(errors)), 0, 1)
    return np.asarray(np.quantile(errors, chances, weights=weights, method="inverted_cdf"))
