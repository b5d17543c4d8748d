"""The answer when there is no effluent history: what plants usually discharge."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.forecasting.outlook import Outlook
from fieldsense.forecasting.sensors import Sensors
from fieldsense.parts import Part


class Levels(Part, kind="effluent-levels"):
    """A linear model of each target's logarithm, so its answer is a median.

    `weights` is (sensors, targets), and zero where the sensors did not help on held-out data.
    `factors` is (targets, chances): quantiles of measured over answered on held-out plants or periods.
    """

    sensors: Sensors
    weights: Floats
    bias: Floats
    factors: Floats

    def medians(self, rows: Floats) -> Floats:
        """Shape (rows, targets)."""
        return np.exp(self.sensors.standardised(rows) @ self.weights + self.bias)

    def outlook(self, reading: list[float]) -> Outlook:
        """One row a target."""
        values = self.medians(np.array([reading]))[0]
        return Outlook(values, values[:, None] * self.factors)
