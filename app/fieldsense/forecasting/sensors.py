"""Sensor readings of one moment, and the typical effluent that they suggest when there is no history."""

import math
from collections.abc import Sequence
from functools import cached_property
from operator import mul

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.forecasting.distribution import HIGH, LOW
from fieldsense.forecasting.plants.plant import Plant
from fieldsense.forecasting.reply import format_number
from fieldsense.media.tables import Readings
from fieldsense.parts import Part


class Sensors(Part, kind="sensors"):
    """A reading outside `lowest` to `highest` is far from any in training."""

    names: tuple[str, ...]
    mean: Floats
    deviation: Floats
    lowest: Floats
    highest: Floats

    @cached_property
    def _by_sensor(self) -> list[list[float]]:
        """As lists: for the few numbers of one reading, NumPy costs several times what Python does."""
        columns = np.column_stack([self.lowest, self.highest, self.mean, self.deviation])
        return list(columns.tolist())

    def standardised(self, reading: Sequence[float]) -> list[float]:
        """A missing value counts as the mean, and a far one as the edge of the range."""
        return [
            0
            if math.isnan(value)
            else ((low if value < low else high if value > high else value) - mean) / deviation
            for value, (low, high, mean, deviation) in zip(reading, self._by_sensor, strict=True)
        ]

    def standardised_rows(self, rows: Floats) -> Floats:
        return np.array(list(map(self.standardised, rows.tolist())), float).reshape(rows.shape)

    def unusual(self, reading: Sequence[float]) -> list[str]:
        """A warning for each value outside its range."""
        return [
            f"{name} is {format_number(value)}, far outside what this model was trained on "
            f"(about {format_number(low)} to {format_number(high)}), so the answer may be wrong"
            for name, value, (low, high, _, _) in zip(self.names, reading, self._by_sensor, strict=True)
            if value < low or value > high
        ]


def sensor_rows(plant: Plant, names: Sequence[str]) -> Floats:
    """Shape (times, names), with NaN for a column that the plant lacks."""
    absent = np.full(len(plant.times), np.nan)
    return np.array([plant.columns.get(name, absent) for name in names]).reshape(-1, len(absent)).T


def latest_reading(readings: Readings, names: Sequence[str]) -> tuple[int | None, list[float]]:
    """The last row that has any of `names`, and their values there."""
    columns = [readings.values.get(name) for name in names]
    for row in range(len(readings) - 1, -1, -1):
        reading = [math.nan if column is None else column.item(row) for column in columns]
        if not all(map(math.isnan, reading)):
            return row, reading
    return None, []


class Levels(Part, kind="effluent-levels"):
    """A linear model of each target's logarithm, so its answer is a median.

    `weights` is (sensors, targets), and zero where the sensors did not help on held-out data.
    `factors` is (targets, chances): quantiles of measured over answered on held-out plants or periods.
    """

    sensors: Sensors
    weights: Floats
    bias: Floats
    factors: Floats

    def estimates(self, reading: Sequence[float]) -> list[tuple[float, float, float]]:
        """For each target, the median and its 90 % interval. `reading` follows `sensors.names`."""
        scores = self.sensors.standardised(reading)
        return [
            (value := math.exp(sum(map(mul, scores, weights), bias)), value * low, value * high)
            for weights, bias, low, high in self._by_target
        ]

    @cached_property
    def _by_target(self) -> list[tuple[list[float], float, float, float]]:
        low, high = np.minimum(self.factors[:, LOW], 1), np.maximum(self.factors[:, HIGH], 1)
        return list(zip(*(each.tolist() for each in (self.weights.T, self.bias, low, high)), strict=True))
