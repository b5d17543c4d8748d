"""A forecast's whole distribution, from which both the interval and a limit's chance are read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats

CHANCES = np.concatenate([[0.001, 0.004, 0.01], np.linspace(0.025, 0.975, 39), [0.99, 0.996, 0.999]])
"""Where a model stores the quantiles of its errors. This is file format."""
LOW, HIGH = np.abs(CHANCES - [[0.05], [0.95]]).argmin(axis=1).tolist()


class Distribution(NamedTuple):
    """Forecasts of one target. `chances[i, k]` is the chance that reading i is at most `bounds[i, k]`."""

    values: Floats
    bounds: Floats
    chances: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """The central 90 %, never negative, and widened where needed to hold the forecast."""
        low, high = (_interpolated(chance, self.chances, self.bounds) for chance in (0.05, 0.95))
        return np.clip(low, 0, self.values), np.maximum(high, self.values)

    def exceeding(self, limit: float) -> Floats:
        """Each reading's chance of lying above `limit`. No history is long enough to make it certain."""
        return np.clip(1 - _interpolated(limit, self.bounds, self.chances), CHANCES[0], CHANCES[-1])

    def never_narrowing(self) -> "Distribution":
        """For steps in their order: each stretched about its forecast, until it is as wide as any before."""
        low, high = self.interval()
        width = np.maximum.accumulate(high - low)
        below = np.minimum((self.values - low) * _ratio(width, high - low), self.values)
        stretch = _ratio(below, self.values - low), _ratio(width - below, high - self.values)
        errors = self.bounds - self.values[:, None]
        errors *= np.where(errors < 0, stretch[0][:, None], stretch[1][:, None])
        return self._replace(bounds=self.values[:, None] + errors)


def concatenated(parts: Sequence[Distribution]) -> Distribution:
    return Distribution(*map(np.concatenate, zip(*parts, strict=True)))


def error_quantiles(errors: Floats, weights: Floats | None = None) -> Floats:
    """The quantiles at `CHANCES`, moved outwards by one sample's share, as a new error would need."""
    chances = np.clip(0.5 + (CHANCES - 0.5) * (1 + 2 / len(errors)), 0, 1)
    return np.asarray(np.quantile(errors, chances, weights=weights, method="inverted_cdf"))


def _interpolated(x: float, xs: Floats, ys: Floats) -> Floats:
    """`np.interp` for each row."""
    rows, right = np.arange(len(xs)), np.clip(np.count_nonzero(xs <= x, axis=1), 1, xs.shape[1] - 1)
    x0, x1, y0, y1 = xs[rows, right - 1], xs[rows, right], ys[rows, right - 1], ys[rows, right]
    share = np.divide(np.clip(x, x0, x1) - x0, x1 - x0, out=(x1 <= x).astype(float), where=x1 > x0)
    return np.asarray(y0 + share * (y1 - y0))


def _ratio(wanted: Floats, present: Floats) -> Floats:
    return np.asarray(np.divide(wanted, present, out=np.ones(len(wanted)), where=present > 0))
