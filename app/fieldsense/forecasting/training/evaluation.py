"""The rolling back-test: every reading is forecast from those before it, as a request would have been."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypeAlias, TypedDict

import numpy as np

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.backtest import BacktestCurve, persistence_warning
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import Backtest, rounded
from fieldsense.forecasting.wording import format_time
from fieldsense.media.tables import TableOptions
from fieldsense.model.predictor import Predictor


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
    curves: NotRequired[Curves]


def evaluate_forecaster(
    predictor: Predictor, table: Path, *, options: TableOptions, steps: int = 1, curves: bool = False
) -> ForecastEvaluation:
    """Forecast each reading of `table` from `steps` before it. `curves` asks for every such forecast."""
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
    listed = curve_lists(found if curves else {}, plant.timed)
    return {"steps": steps, **summary(scores), "warnings": warnings, "curves": listed}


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
