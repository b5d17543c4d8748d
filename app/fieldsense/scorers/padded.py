"""Columns for classes that training never saw."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.scorer import Scorer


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
