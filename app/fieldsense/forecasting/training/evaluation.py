"""Rolling back-tests, of a trained model or in validation: each reading is forecast from those before it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypeAlias, TypedDict, cast

import numpy as np

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.backtest import BacktestCurve, persistence_warning
from fieldsense.forecasting.forecaster import Forecaster, PlantRequest
from fieldsense.forecasting.from_history import HistoryForecaster
from fieldsense.forecasting.options import BacktestOptions, Every, Limit
from fieldsense.forecasting.permits.risks import check_periods
from fieldsense.forecasting.permits.scores import LimitScore, Outcomes, reading_outcomes, risk_outcomes
from fieldsense.forecasting.plants.plant import Plant, averaged, plant_of
from fieldsense.forecasting.plants.targets import column_question, measured_effluent, no_history
from fieldsense.forecasting.reply import Backtest, rounded
from fieldsense.forecasting.sensors import Levels, sensor_rows
from fieldsense.media.tables.readings import DAY_S
from fieldsense.model.predictor import Predictor
from fieldsense.progress import Progress

Fitter: TypeAlias = Callable[[list[Plant]], Forecaster]

_FAR_STEPS = 6
_ONE_READING_POINTS = 2000


CurveLists: TypeAlias = dict[str, list[Any]]
"""`time`, `measured`, `forecast`, `low`, `high`, `persistence`, `smoothed`, and `chance_over_LIMIT`."""
Curves: TypeAlias = dict[str, CurveLists]


class Summary(TypedDict):
    """Back-tests, with the mean and worst of their ratios and the mean of their coverage."""

    mean_ratio: float | None
    worst_ratio: float | None
    coverage: float
    backtest: list[Backtest]


class ForecastEvaluation(Summary):
    """`every` and `limits` come with those options, and `curves` on request."""

    steps: int
    warnings: list[str]
    every: NotRequired[Every]
    limits: NotRequired[list[LimitScore]]
    curves: NotRequired[Curves]


def evaluate_forecaster(
    predictor: Predictor, table: Path | list[Path], options: BacktestOptions
) -> tuple[ForecastEvaluation, Callable[[], Curves]]:
    """Forecast each reading of `table` from `options.steps` before it. Gives the scores and the forecasts."""
    if not isinstance(predictor, Forecaster):
        raise UsageError("this model makes no forecasts")
    request, steps = predictor.read(table, options), options.steps
    readings, targets, limits = request
    plant = plant_of(readings, targets)
    if not plant.series and (readings.unread or measured_effluent(readings)):
        raise no_history(readings, targets)
    plant = averaged(plant, options.every) if plant.series else plant
    check_periods(plant, limits)
    found = replayed(predictor, plant, steps, plant.times[0], request.reading_limits)
    if not found:
        raise InputError(
            f"nothing to score: a back-test needs the model's inputs and more than {steps} measured "
            f"{' or '.join(targets)}; the table has {len(readings)} rows of {', '.join(readings.values)}",
            "missing_readings",
        )
    scores = [curve.score(target, steps) for target, curve in found.items()]
    warnings = [
        f"not scored, for want of readings: {target}{column_question(readings, target)}"
        for target in targets
        if target not in found and (options.targets or request.limits_on(target))
    ]
    warnings += [warning for score in scores for warning in persistence_warning(score)]
    warnings += readings.warnings + plant.warnings
    figures = cast(ForecastEvaluation, {"steps": steps, **summary(scores), "warnings": warnings})
    if options.every:
        figures["every"] = options.every
    if limits:
        outcomes = _outcomes(predictor, request, plant, found, steps)
        figures["limits"] = [outcomes[limit].score(limit) for limit in limits if limit in outcomes]
        warnings[:0] = [
            f"{limit.target}: the table holds no whole {limit.period} to score its limit on"
            for limit in limits
            if limit not in outcomes and limit.target in found
        ]
    if options.curves:
        figures["curves"] = curve_lists(found, plant)
    return figures, lambda: curve_lists(found, plant)


def _outcomes(
    forecaster: Forecaster,
    request: PlantRequest,
    plant: Plant,
    curves: Mapping[str, BacktestCurve],
    steps: int,
) -> dict[Limit, Outcomes]:
    outcomes = {}
    for target, curve in curves.items():
        for value in curve.chances:
            outcomes[Limit(target, value)] = reading_outcomes(
                plant.series[target], curve, value, steps * plant.step_s
            )
        means = [limit for limit in request.limits_on(target) if limit.period]
        if means and isinstance(forecaster, HistoryForecaster):
            outcomes |= risk_outcomes(forecaster.change, plant, means, steps, plant.times[0])
    return outcomes


def replayed(
    forecaster: Forecaster,
    plant: Plant,
    steps: int,
    since: int,
    limits: Callable[[str], Sequence[float]] = lambda _: (),
) -> dict[str, BacktestCurve]:
    curves = {
        target: forecaster.replay(plant, target, steps, since, limits(target)) for target in plant.series
    }
    return {target: curve for target, curve in curves.items() if curve}


def summary(scores: Sequence[Backtest]) -> Summary:
    ratios = [score["ratio"] for score in scores if score["ratio"] is not None]
    return {
        "mean_ratio": rounded(float(np.mean(ratios))) if ratios else None,
        "worst_ratio": max(ratios, default=None),
        "coverage": rounded(float(np.mean([score["coverage"] for score in scores]))),
        "backtest": list(scores),
    }


def curve_lists(curves: Mapping[str, BacktestCurve], plant: Plant) -> Curves:
    lists = {}
    for name, curve in curves.items():
        columns = {
            part: getattr(curve, part)
            for part in ("measured", "forecast", "low", "high", "persistence", "smoothed")
        }
        columns |= {f"chance_over_{limit:g}": chances.round(3) for limit, chances in curve.chances.items()}
        lists[name] = {"time": list(map(plant.time_text, curve.times.tolist()))} | {
            part: list(map(rounded, column.tolist())) for part, column in columns.items()
        }
    return lists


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
                validation.curves |= curve_lists({prefix + key: curves[key] for key in curves}, plant)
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
