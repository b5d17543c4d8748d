"""From tables to a validated forecaster."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldsense.errors import FieldsenseError, UsageError
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.from_history import HistoryForecaster
from fieldsense.forecasting.options import PlantOptions
from fieldsense.forecasting.plants.plant import Plant, averaged, plant_of
from fieldsense.forecasting.plants.targets import add_loads, own_names, resolved
from fieldsense.forecasting.training.change import ChangeTrainer, Effort, plant_examples
from fieldsense.forecasting.training.evaluation import Curves, Fitter, last_quarter, validate
from fieldsense.forecasting.training.sensors import fit_levels, fit_soft_sensor
from fieldsense.media.tables import Readings, TableOptions, read_readings
from fieldsense.model.card import Card
from fieldsense.progress import Progress, no_progress
from fieldsense.training.tuning import Method

DEFAULT_TARGETS = ("effluent_tp", "effluent_nh3")
_FEWEST_READINGS = 15
FULL_EFFORT = Effort()


class TrainedForecaster(NamedTuple):
    """`curves` and the card's `held_out` come from validation. The predictor was then fitted to every row."""

    predictor: Forecaster
    card: Card
    curves: Curves
    history: tuple[float, ...]


def train_forecaster(
    tables: Sequence[Path],
    features: str,
    method: Method,
    options: PlantOptions,
    seed: int = 0,
    progress: Progress = no_progress,
    effort: Effort = FULL_EFFORT,
) -> TrainedForecaster:
    """Validate and fit a forecaster: a plant's own from one table, or one for any plant from several.

    `features` is "history" or "readings", which `method` must suit. `options` say how to read the tables,
    and which columns to forecast: by default, effluent phosphorus and ammonia.
    """
    if features == "history" and not suits_history(method):
        raise UsageError(
            "history forecasts use small back-propagation networks (learner bp, tuner none) that adapt to "
            f"each request, so learner {method.learner} with tuner {method.tuner} does not apply; "
            "choose recipe paper to compare learners and tuners"
        )
    by_name, targets, warnings = read_plants(tables, options)
    plants = list(by_name.values())
    predictor: Forecaster
    if features == "readings":
        validation = validate(by_name, lambda few: fit_soft_sensor(few, targets, method, seed)[0], progress)
        progress("fitting", 0, 1)
        predictor, fit = fit_soft_sensor(plants, targets, method, seed)
        inputs, parameters, history = predictor.sensors.names, fit.parameters, fit.history
    else:
        fitter = history_fitter(targets, effort, seed, progress)
        validation = validate(by_name, fitter, progress)
        progress("fitting", 0, 1)
        predictor = fitter(plants)
        assert isinstance(predictor, HistoryForecaster)
        inputs, history = targets + predictor.levels.sensors.names, ()
        parameters = {"networks": effort.members, "simulated_series": effort.simulated_series}
    progress("fitting", 1, 1)
    card: Card = {
        "targets": list(targets),
        "inputs": list(inputs),
        "parameters": parameters,
        "data": {"tables": len(tables), "rows": sum(len(plant.times) for plant in plants)},
        "held_out": validation.figures,
        "warnings": warnings + validation.warnings,
        "limits": ["It knows only the plants and the period that it was trained on."],
        "licence": "Its training data states no licence.",
        "credits": [],
    }
    own = tuple(name for name in (*targets, *options.keep) if name not in DEFAULT_TARGETS)
    return TrainedForecaster(
        dataclasses.replace(predictor, own_columns=own), card, validation.curves, history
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


def read_plants(
    tables: Sequence[Path], options: PlantOptions
) -> tuple[dict[str, Plant], tuple[str, ...], list[str]]:
    """A plant for each table by name, the targets that they can teach, and warnings."""
    if not tables:
        raise UsageError("there is no table to train on")
    targets = options.targets
    options = dataclasses.replace(options, keep=(*options.keep, *own_names(targets)))
    stems = [table.stem for table in tables]
    names = stems if len(set(stems)) == len(stems) else [f"{stem}#{at}" for at, stem in enumerate(stems, 1)]
    if options.join:
        read = {names[0]: read_readings(list(tables), options)}
    else:
        read = {name: _read(table, options) for name, table in zip(names, tables, strict=True)}
    wanted = tuple(dict.fromkeys(resolved(name, list(read.values())) for name in targets)) or DEFAULT_TARGETS

    def plant_with(readings: Readings, targets: Sequence[str]) -> Plant:
        add_loads(readings, targets, options.flow_unit)
        plant = plant_of(readings, targets)
        return averaged(plant, options.every) if plant.series else plant

    plants = {name: plant_with(readings, wanted) for name, readings in read.items()}
    warnings = []
    for name, plant in plants.items():
        prefix = f"{name}: " if len(plants) > 1 else ""
        warnings += [prefix + warning for warning in read[name].warnings + plant.warnings]
        if not plant.series:
            raise UsageError(
                f"{name} has no readings of {' or '.join(wanted)}; name what to forecast with --target, "
                f"from {', '.join(plant.columns)}"
            )
    _refuse_repeats(plants)

    shortages = {target: why for target in wanted if (why := _shortage(list(plants.values()), target))}
    if shortages and (targets or len(shortages) == len(wanted)):
        raise UsageError("; ".join(shortages.values()))
    warnings += [f"{why}, so it is left out" for why in shortages.values()]
    kept = tuple(target for target in wanted if target not in shortages)
    plants = {name: plant_with(readings, kept) for name, readings in read.items()} if shortages else plants
    return {name: plant for name, plant in plants.items() if plant.series}, kept, warnings


def _read(table: Path, options: TableOptions) -> Readings:
    try:
        return read_readings(table, options)
    except FieldsenseError as error:
        raise type(error)(f"{table}: {error}", error.code) from None


def _shortage(plants: Sequence[Plant], target: str) -> str | None:
    """Why `target` cannot be both learnt and validated, if it cannot."""
    having = [plant for plant in plants if target in plant.series]
    if not having:
        columns = dict.fromkeys(name for plant in plants for name in plant.columns)
        return f"there are no readings of {target} (the columns are {', '.join(columns)})"
    if any(np.mean(plant.columns[target] < 0) > 0.02 for plant in having):
        return f"{target} has negative readings, and forecasts are never negative"
    if len(plants) > 1:
        enough = sum(len(plant.series[target].times) >= _FEWEST_READINGS for plant in having) >= 2
        return None if enough else f"{target} needs {_FEWEST_READINGS} or more readings in two of the tables"
    (plant,) = having
    count = np.searchsorted(plant.series[target].times, plant.times[last_quarter(plant)])
    if count < _FEWEST_READINGS:
        return (
            f"{target} has {count} readings in the first three quarters of the table, and training needs "
            f"{_FEWEST_READINGS}; the shipped wastewater model forecasts from fewer"
        )
    return None


def _refuse_repeats(plants: dict[str, Plant]) -> None:
    """A plant that is left out must not come back under another name."""
    seen: dict[bytes, str] = {}
    for name, plant in plants.items():
        key = b"".join(series.values.tobytes() for series in plant.series.values())
        if seen.setdefault(key, name) != name:
            raise UsageError(f"{seen[key]} and {name} hold the same readings; give each plant once")
