"""Fitting the answer for callers without effluent history, and the interval that it earns."""

from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.levels import Levels
from fieldsense.forecasting.outlook import error_quantiles
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.training.sensors import rows_of

_PENALTIES = (1e9, 10, 3, 1, 0.3, 0.1, 0.03)
"""On mean squares of standardised inputs. The first all but ignores the sensors, and wins a tie."""


def fit_levels(plants: Sequence[Plant], targets: Sequence[str]) -> Levels:
    rows = rows_of(plants, targets)
    inputs = rows.sensors.standardised(rows.inputs)
    fits = []
    for measured in rows.targets.T:
        present = ~np.isnan(measured)
        # True zeros have no logarithm: they count as a hundredth of the mean.
        logs = np.log(np.maximum(measured[present], 0.01 * measured[present].mean() + 1e-12))
        fits.append(_fit_target(inputs[present], logs, rows.groups[present]))
    coefficients, factors = (np.array(part) for part in zip(*fits, strict=True))
    return Levels(sensors=rows.sensors, weights=coefficients.T[:-1], bias=coefficients.T[-1], factors=factors)


def _fit_target(inputs: Floats, logs: Floats, groups: Integers) -> tuple[Floats, Floats]:
    if groups.min() == groups.max():
        groups = np.arange(len(logs)) * 2 // len(logs)
    rows = np.column_stack([inputs, np.ones(len(logs))])
    weights = 1 / np.bincount(groups)[groups]

    def held_out_errors(penalty: float) -> Floats:
        errors = np.empty(len(logs))
        for group in np.unique(groups):
            out = groups == group
            errors[out] = logs[out] - rows[out] @ _ridge(rows[~out], logs[~out], weights[~out], penalty)
        return errors

    errors = {penalty: held_out_errors(penalty) for penalty in _PENALTIES}
    best = min(errors, key=lambda penalty: weights @ errors[penalty] ** 2)
    return _ridge(rows, logs, weights, best), np.exp(error_quantiles(errors[best], weights))


def _ridge(rows: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """The last column is the constant, which is not penalised."""
    weighted = rows.T * weights / weights.sum()
    ridge = np.diag(np.append(np.full(rows.shape[1] - 1, penalty), 0))
    return np.linalg.solve(weighted @ rows + ridge, weighted @ targets)
