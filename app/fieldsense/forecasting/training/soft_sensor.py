"""Fitting the published method: every target at once from the same-time sensor readings."""

from collections.abc import Sequence

import numpy as np

from fieldsense.errors import UsageError
from fieldsense.forecasting.forecaster import SENSORS
from fieldsense.forecasting.from_readings import ReadingForecaster
from fieldsense.forecasting.outlook import CHANCES, error_quantiles
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.training.sensors import rows_of
from fieldsense.training.tuning import Fit, Method, fit_regressor

_FEWEST_ROWS = 15


def fit_soft_sensor(
    plants: Sequence[Plant], targets: Sequence[str], method: Method, seed: int
) -> tuple[ReadingForecaster, Fit]:
    rows = rows_of(plants, targets)
    usable = ~np.isnan(rows.targets).any(axis=1) & ~np.isnan(rows.inputs).all(axis=1)
    if usable.sum() < _FEWEST_ROWS:
        raise UsageError(
            f"this recipe needs {_FEWEST_ROWS} or more training rows that have {' and '.join(targets)} "
            f"beside one of {', '.join(SENSORS)}, and there are {usable.sum()}; "
            "recipe best needs only the targets"
        )
    measured = rows.targets[usable]
    inputs = rows.sensors.standardised(rows.inputs[usable])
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
