"""Rolling back-tests, of a trained model or in validation: each reading is forecast from those before it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.backtest import BacktestCurve, persistence_warning
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.from_history import HistoryForecaster
from fieldsense.forecasting.options import BacktestOptions
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import Backtest, format_time, rounded
from fieldsense.forecasting.sensors import Levels, sensor_rows
from fieldsense.media.tables.readings import DAY_S
from fieldsense.model.predictor import Predictor
from fieldsense.progress import Progress

Fitter: TypeAlias = Callable[[list[Plant]], Forecaster]

_FAR_STEPS = 6
_ONE_READING_POINTS = 2000


class CurveLists(TypedDict):
    time: list[str | None]
    measured: list[float]
    forecast: list[float]
    low: list[float]
    high: list[float]


Curves: TypeAlias = dict[str, CurveLists]


class Summary(TypedDict):
    """Back-tests, with the mean and worst of their ratios and the mean of their coverage."""

    mean_ratio: float | None
    worst_ratio: float | None
    coverage: float
    backtest: list[Backtest]


class ForecastEvaluation(Summary):
    steps: int
    warnings: list[str]


def evaluate_forecaster(
    predictor: Predictor, table: Path, options: BacktestOptions
) -> tuple[ForecastEvaluation, Curves]:
    """Forecast each reading of `table` from `options.steps` before it. Gives the scores and the forecasts."""
    steps = options.steps
    if not isinstance(predictor, Forecaster):
        raise UsageError("this model makes no forecasts")
    readings = predictor.read(table, options)
    plant = plant_of(readings, predictor.targets)
    found = replayed(predictor, plant, steps, since=plant.times[0])
    if not found:
        raise InputError(
            f"nothing to score: a back-test needs the model's inputs and more than {steps} measured "
            f"{' or '.join(predictor.targets)}; the table has {len(readings)} rows of "
            f"{', '.join(readings.values)}",
            "missing_readings",
        )
    scores = [curve.score(target, steps) for target, curve in found.items()]
    lost = [warning for score in scores for warning in persistence_warning(score)]
    warnings = readings.warnings + plant.warnings + lost
    return {"steps": steps, **summary(scores), "warnings": warnings}, curve_lists(found, plant.timed)


def replayed(forecaster: Forecaster, plant: Plant, steps: int, since: int) -> dict[str, BacktestCurve]:
    curves = {target: forecaster.replay(plant, target, steps, since) for target in plant.series}
    return {target: curve for target, curve in curves.items() if curve}


def summary(scores: Sequence[Backtest]) -> Summary:
    ratios = [score["ratio"] for score in scores if score["ratio"] is not None]
    return {
        "mean_ratio": rounded(float(np.mean(ratios))) if ratios else None,
        "worst_ratio": max(ratios, default=None),
        "coverage": rounded(float(np.mean([score["coverage"] for score in scores]))),
        "backtest": list(scores),
    }


def curve_lists(curves: Mapping[str, BacktestCurve], timed: bool) -> Curves:
    return {
        name: {
            "time": [format_time(time) if timed else None for time in curve.times.tolist()],
            "measured": curve.measured.tolist(),
            "forecast": curve.forecast.tolist(),
            "low": curve.low.tolist(),
            "high": curve.high.tolist(),
        }
        for name, curve in curves.items()
    }


@dataclass
class Validation:
    """`figures` is a `Summary` and more, for the model's card. It is empty if nothing could be scored."""

    figures: dict[str, Any] = field(default_factory=dict)
    curves: Curves = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def last_quarter(plant: Plant) -> int:
    """Its first row. A long stretch without any target, at either end of the table, does not count."""
    first = min(series.times[0] for series in plant.series.values())
    last = max(series.times[-1] for series in plant.series.values())
    start, stop = np.searchsorted(plant.times, [first, last + 1])
    if stop - start > 0.9 * len(plant.times):
        start, stop = 0, len(plant.times)
    return int(start + (stop - start) * 3 // 4)


def validate(plants: Mapping[str, Plant], fit: Fitter, progress: Progress) -> Validation:
    """Score each plant's last quarter, by a model of the other plants or, for one, of its earlier rows."""
    several = len(plants) > 1
    validation = Validation()
    scores: list[Any] = []
    one_reading: list[dict[str, Any]] = []
    for done, (name, plant) in enumerate(plants.items()):
        progress("validating", done, len(plants))
        split = last_quarter(plant)
        model = fit([other for other in plants.values() if other is not plant] or [plant.before(split)])
        label, prefix = ({"plant": name}, f"{name}: ") if several else ({}, "")
        looks_ahead = isinstance(model, HistoryForecaster)
        for steps in (1, _FAR_STEPS) if looks_ahead and plant.step_s < DAY_S else (1,):
            curves = replayed(model, plant, steps, since=plant.times[split])
            for target, curve in curves.items():
                score = curve.score(target, steps)
                scores.append(label | score)
                validation.warnings += [prefix + warning for warning in persistence_warning(score)]
            if steps == 1:
                validation.curves |= curve_lists({prefix + key: curves[key] for key in curves}, plant.timed)
        if isinstance(model, HistoryForecaster):
            since = plant.times[0 if several else split]
            one_reading += [label | row for row in _one_reading(model.levels, model.targets, plant, since)]
    progress("validating", len(plants), len(plants))

    if not scores:
        validation.warnings.append("the last quarter has nothing to score, so the model is not validated")
        return validation
    method = "each plant left out in turn" if several else "trained on the first three quarters"
    validation.figures = {"method": f"{method}, scored on the last quarter in time order", **summary(scores)}
    if one_reading:
        coverage = rounded(float(np.mean([row["coverage"] for row in one_reading])))
        validation.figures |= {"one_reading_coverage": coverage, "one_reading": one_reading}
    return validation


def _one_reading(
    levels: Levels, targets: tuple[str, ...], plant: Plant, since: int
) -> Iterator[dict[str, Any]]:
    """How often the interval for a lone row of sensor readings held that row's effluent."""
    rows = sensor_rows(plant, levels.sensors.names)
    for target, series in plant.series.items():
        scored = np.flatnonzero(series.measured_times >= since)
        if not len(scored):
            continue
        scored = scored[:: -(-len(scored) // _ONE_READING_POINTS)]
        readings = rows[np.searchsorted(plant.times, series.measured_times[scored])].tolist()
        low, high = np.array([levels.estimates(row)[targets.index(target)][1:] for row in readings]).T
        measured = series.measured[scored]
        yield {
            "target": target,
            "points": len(scored),
            "coverage": rounded(np.mean((low <= measured) & (measured <= high))),
            "low": rounded(float(np.median(low))),
            "high": rounded(float(np.median(high))),
        }
