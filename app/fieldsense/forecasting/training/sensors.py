"""Fitting the models that answer from sensor readings of one moment: typical levels, and the soft sensor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.distribution import CHANCES, error_quantiles
from fieldsense.forecasting.forecaster import SENSORS
from fieldsense.forecasting.from_readings import ReadingForecaster
from fieldsense.forecasting.plants.plant import Plant
from fieldsense.forecasting.sensors import Levels, Sensors, sensor_rows
from fieldsense.training.tuning import Fit, Method, fit_regressor

_BLOCKS = 5
_FEWEST_READINGS = 10
_FEWEST_ROWS = 15
_PENALTIES = (1e9, 10, 3, 1, 0.3, 0.1, 0.03)
"""On mean squares of standardised inputs. The first all but ignores the sensors, and wins a tie."""


@dataclass(frozen=True)
class _SensorData:
    """`inputs` and `targets` hold NaN where missing. A group is a plant, or a fifth of a lone plant."""

    sensors: Sensors
    inputs: Floats
    targets: Floats
    groups: Integers


def _sensor_data(plants: Sequence[Plant], targets: Sequence[str]) -> _SensorData:
    names = [
        name
        for name in SENSORS
        if name not in targets and sum(_count(plant, name) for plant in plants) >= _FEWEST_READINGS
    ]
    inputs = np.vstack([sensor_rows(plant, names) for plant in plants])
    measured = np.vstack([_target_rows(plant, targets) for plant in plants])
    groups = np.repeat(np.arange(len(plants)), [len(plant.times) for plant in plants])
    kept = ~np.isnan(measured).all(axis=1)
    groups = groups[kept] if len(plants) > 1 else np.arange(kept.sum()) * _BLOCKS // kept.sum()
    return _SensorData(_sensors(names, inputs), inputs[kept], measured[kept], groups)


def _count(plant: Plant, name: str) -> int:
    return int(np.count_nonzero(~np.isnan(plant.columns[name]))) if name in plant.columns else 0


def _target_rows(plant: Plant, targets: Sequence[str]) -> Floats:
    rows = np.full((len(plant.times), len(targets)), np.nan)
    for column, target in enumerate(targets):
        if series := plant.series.get(target):
            rows[np.searchsorted(plant.times, series.times), column] = series.values
    return rows


def _sensors(names: Sequence[str], inputs: Floats) -> Sensors:
    # Percentiles, so that one wild reading sets neither the scale nor the range.
    low, high = np.array([np.nanpercentile(column, [0.5, 99.5]) for column in inputs.T]).reshape(-1, 2).T
    tame = np.clip(inputs, low, high)
    deviation = np.nanstd(tame, axis=0)
    return Sensors(
        names=tuple(names),
        mean=np.nanmean(tame, axis=0),
        deviation=np.where(deviation > 0, deviation, 1),
        lowest=np.maximum(low - deviation, 0),
        highest=high + deviation,
    )


def fit_levels(plants: Sequence[Plant], targets: Sequence[str]) -> Levels:
    """The answer for callers without effluent history, with the interval that held on left-out plants."""
    rows = _sensor_data(plants, targets)
    inputs = rows.sensors.standardised_rows(rows.inputs)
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


def fit_soft_sensor(
    plants: Sequence[Plant], targets: Sequence[str], method: Method, seed: int
) -> tuple[ReadingForecaster, Fit]:
    """The published method: every target at once from the sensor readings of the same moment."""
    rows = _sensor_data(plants, targets)
    usable = ~np.isnan(rows.targets).any(axis=1) & ~np.isnan(rows.inputs).all(axis=1)
    if usable.sum() < _FEWEST_ROWS:
        raise UsageError(
            f"this recipe needs {_FEWEST_ROWS} or more training rows that have {' and '.join(targets)} "
            f"beside one of {', '.join(SENSORS)}, and there are {usable.sum()}; "
            "recipe best needs only the targets"
        )
    measured = rows.targets[usable]
    inputs = rows.sensors.standardised_rows(rows.inputs[usable])
    fit = fit_regressor(inputs, measured, rows.groups[usable], method, seed=seed)
    errors, errors_of_mean = (
        np.array([error_quantiles(column) for column in (measured - answers).T])
        for answers in (np.maximum(fit.held_out, 0), measured.mean(axis=0))
    )
    wider = np.where(CHANCES < 0.5, np.minimum(errors, errors_of_mean), np.maximum(errors, errors_of_mean))
    forecaster = ReadingForecaster(
        targets=tuple(targets), sensors=rows.sensors, scorer=fit.scorer, errors=errors, wider_errors=wider
    )
    return forecaster, fit
