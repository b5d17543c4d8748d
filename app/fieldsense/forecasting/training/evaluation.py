"""The rolling back-test: every reading is forecast from those before it, as a request would have been."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.curve import Curve, lost_to_persistence
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import Backtest, rounded
from fieldsense.media.tables import TableOptions
from fieldsense.model.predictor import Predictor

Curves: TypeAlias = dict[str, dict[str, list[Any]]]
"""For each target, the lists `time`, `measured`, `forecast`, `low` and `high`."""


def evaluate_forecaster(
    predictor: Predictor, table: Path, *, options: TableOptions, steps: int = 1, curves: bool = False
) -> dict[str, Any]:
    """`backtest` (a row a target), its `mean_ratio`, `worst_ratio` and `coverage`, and `warnings`."""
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
    lost = [warning for score in scores for warning in lost_to_persistence(score)]
    figures = {"steps": steps, **summary(scores), "warnings": readings.warnings + plant.warnings + lost}
    return figures | {"curves": listed(found, plant.timed)} if curves else figures


def replayed(forecaster: Forecaster, plant: Plant, steps: int, since: int) -> dict[str, Curve]:
    curves = {target: forecaster.replay(plant, target, steps, since) for target in plant.series}
    return {target: curve for target, curve in curves.items() if curve}


def summary(scores: Sequence[Backtest]) -> dict[str, Any]:
    ratios = [score["ratio"] for score in scores if score["ratio"] is not None]
    return {
        "mean_ratio": rounded(float(np.mean(ratios))) if ratios else None,
        "worst_ratio": max(ratios, default=None),
        "coverage": rounded(float(np.mean([score["coverage"] for score in scores]))),
        "backtest": list(scores),
    }


def listed(curves: Mapping[str, Curve], timed: bool) -> Curves:
    return {
        name: {
            "time": curve.times.astype("datetime64[s]").astype(str).tolist()
            if timed
            else [None] * len(curve),
            **{part: getattr(curve, part).tolist() for part in ("measured", "forecast", "low", "high")},
        }
        for name, curve in curves.items()
    }
