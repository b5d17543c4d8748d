"""Same-time readings as rows for regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.forecaster import SENSORS
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.sensors import Sensors, sensor_rows

_BLOCKS = 5
_FEWEST_READINGS = 10


@dataclass(frozen=True)
class Rows:
    """`inputs` and `targets` hold NaN where missing. A group is a plant, or a fifth of a lone plant."""

    sensors: Sensors
    inputs: Floats
    targets: Floats
    groups: Integers


def rows_of(plants: Sequence[Plant], targets: Sequence[str]) -> Rows:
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
    return Rows(_sensors(names, inputs), inputs[kept], measured[kept], groups)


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
