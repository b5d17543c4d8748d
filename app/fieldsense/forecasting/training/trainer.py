"""From tables to a validated forecaster."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fieldsense.errors import UsageError
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.from_history import HistoryForecaster
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.training.change import ChangeTrainer, Effort
from fieldsense.forecasting.training.evaluation import Curves
from fieldsense.forecasting.training.examples import plant_examples
from fieldsense.forecasting.training.plants import DEFAULT_TARGETS, read_plants
from fieldsense.forecasting.training.sensors import fit_levels, fit_soft_sensor
from fieldsense.forecasting.training.validation import Fitter, HeldOut, validate
from fieldsense.media.tables import TableOptions
from fieldsense.progress import Progress, no_progress
from fieldsense.training.tuning import Method, check_method

FULL_EFFORT = Effort()


@dataclass(frozen=True)
class TrainedForecaster:
    """`held_out` and `curves` come from validation. The predictor was then fitted to every row."""

    predictor: Forecaster
    targets: tuple[str, ...]
    inputs: tuple[str, ...]
    held_out: HeldOut
    parameters: dict[str, Any]
    history: tuple[float, ...]
    warnings: list[str]
    rows: int
    curves: Curves


def train_forecaster(
    tables: Sequence[Path],
    *,
    features: str,
    method: Method,
    targets: Sequence[str] | None = None,
    options: TableOptions,
    seed: int = 0,
    progress: Progress = no_progress,
    effort: Effort = FULL_EFFORT,
) -> TrainedForecaster:
    """Validate and fit a forecaster: a plant's own from one table, or one for any plant from several.

    `features` is "history" or "readings", which `method` must suit. `targets` are the columns to forecast,
    by default effluent phosphorus and ammonia. `options` say how to read the tables.
    """
    _check(features, method)
    read = read_plants(tables, targets, options)
    plants, names = list(read.by_name.values()), read.targets
    predictor: Forecaster
    if features == "readings":
        validation = validate(
            read.by_name, lambda few: fit_soft_sensor(few, names, method, seed)[0], progress
        )
        progress("fitting", 0, 1)
        predictor, fit = fit_soft_sensor(plants, names, method, seed)
        inputs, parameters, history = predictor.sensors.names, fit.parameters, fit.history
    else:
        # These matrices are too small for threads to pay.
        with threadpool_limits(1):
            fitter = history_fitter(names, effort, seed, progress)
            validation = validate(read.by_name, fitter, progress)
            progress("fitting", 0, 1)
            predictor = fitter(plants)
        assert isinstance(predictor, HistoryForecaster)
        inputs, history = names + predictor.levels.sensors.names, ()
        parameters = {"networks": effort.members, "simulated_series": effort.simulated_series}
    progress("fitting", 1, 1)
    own_columns = tuple(name for name in (*names, *options.keep) if name not in DEFAULT_TARGETS)
    return TrainedForecaster(
        predictor=dataclasses.replace(predictor, own_columns=own_columns),
        targets=names,
        inputs=inputs,
        held_out=validation.figures,
        parameters=parameters,
        history=history,
        warnings=read.warnings + validation.warnings,
        rows=sum(len(plant.times) for plant in plants),
        curves=validation.curves,
    )


def history_fitter(targets: tuple[str, ...], effort: Effort, seed: int, progress: Progress) -> Fitter:
    trainer = ChangeTrainer(effort, seed, progress)

    def fit(plants: list[Plant]) -> HistoryForecaster:
        random = np.random.default_rng(seed)
        change = trainer.fit(plants, [plant_examples(random, plant) for plant in plants])
        levels = fit_levels(plants, targets)
        return HistoryForecaster(targets=targets, change=change, levels=levels, plants=len(plants))

    return fit


def suits_history(method: Method) -> bool:
    return (method.learner, method.tuner) == ("bp", "none")


def _check(features: str, method: Method) -> None:
    if features not in ("readings", "history"):
        raise UsageError(f"forecasts have no features {features!r}; choose from readings, history")
    check_method(method, regression=True)
    if features == "history" and not suits_history(method):
        raise UsageError(
            "history forecasts use small back-propagation networks (learner bp, tuner none) that adapt to "
            f"each request, so learner {method.learner} with tuner {method.tuner} does not apply; "
            "choose recipe paper to compare learners and tuners"
        )
