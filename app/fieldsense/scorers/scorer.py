"""What a fitted learner leaves behind, and its two simplest forms."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.parts import Part


class Scorer(Part):
    """Stored arrays and the plain NumPy that applies them, so that serving needs no scikit-learn."""

    def scores(self, rows: Floats) -> Floats:
        """Shape (rows, outputs): a column for each class, larger for likelier, or for each target."""
        raise NotImplementedError


class LinearScorer(Scorer, kind="linear"):
    """`weights` is (features, outputs) and `bias` is (outputs,)."""

    weights: Floats
    bias: Floats

    def scores(self, rows: Floats) -> Floats:
        return rows.astype(self.weights.dtype, copy=False) @ self.weights + self.bias


class PaddedScorer(Scorer, kind="padded"):
    """`inner` scores the classes whose codes are in `present`. The others always come last."""

    inner: Scorer
    present: Integers
    n_classes: int

    def scores(self, rows: Floats) -> Floats:
        return pad_scores(self.inner.scores(rows), self.present, self.n_classes)


def pad_scores(scores: Floats, present: Integers, n_classes: int) -> Floats:
    padded = np.repeat(scores.min(axis=1, keepdims=True) - 1, n_classes, axis=1)
    padded[:, present] = scores
    return padded
