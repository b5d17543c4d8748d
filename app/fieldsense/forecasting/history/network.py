"""The part of a forecast that is learnt across plants."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.parts import Part


class Perceptron(Part, kind="perceptron"):
    """Rectified linear layers and one linear output."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __call__(self, rows: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = rows @ weights
            rows += bias
            np.maximum(rows, 0, out=rows)
        return (rows @ self.weights[-1] + self.biases[-1])[:, 0].astype(float)


class ChangeModel(Part, kind="change-model"):
    """From the shared features of a history to its coming change, on that history's own scale.

    `members` are averaged. `log_error` gives the logarithm of the absolute error to expect.
    `errors` holds the quantiles of errors in that unit, which a plant's own errors then replace.
    """

    members: tuple[Perceptron, ...]
    log_error: Perceptron
    errors: Floats

    def change(self, rows: Floats) -> Floats:
        change: Floats = np.mean([member(rows) for member in self.members], axis=0)
        return change

    def expected_error(self, rows: Floats) -> Floats:
        return np.exp(np.clip(self.log_error(rows), -3, 2.5))
