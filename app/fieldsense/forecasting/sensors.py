"""The same-time inputs of a model, and the range in which it has seen them."""

import math
from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.forecasting.plant import Plant
from fieldsense.media.tables import Readings
from fieldsense.parts import Part


class Sensors(Part, kind="sensors"):
    """A reading outside `lowest` to `highest` is far from any in training."""

    names: tuple[str, ...]
    mean: Floats
    deviation: Floats
    lowest: Floats
    highest: Floats

    def rows(self, plant: Plant) -> Floats:
        return sensor_rows(plant, self.names)

    def standardised(self, rows: Floats) -> Floats:
        """A missing reading counts as the mean, and a far one as the edge of the range."""
        scores = (np.minimum(np.maximum(rows, self.lowest), self.highest) - self.mean) / self.deviation
        scores[np.isnan(scores)] = 0
        return scores

    def unusual(self, reading: Sequence[float]) -> list[str]:
        ranges = zip(self.names, reading, self.lowest.tolist(), self.highest.tolist(), strict=True)
        return [
            f"{name} is {value:.4g}, far outside what this model was trained on (about {low:.3g} to "
            f"{high:.3g}), so the answer may be wrong"
            for name, value, low, high in ranges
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
