"""Learning the synergetic network's prototypes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import Classifier, check_positive
from fieldsense.scorers import Scorer, SynergeticScorer
from fieldsense.scorers.chunks import chunks
from fieldsense.scorers.synergetic import normalised


def pattern_sums(rows: Floats, codes: Integers, count: int) -> Floats:
    """The sum of the normalised rows that have each code, shape (count, features)."""
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    for part in chunks(len(rows), rows.shape[1]):
        for code, pattern in zip(codes[part], normalised(rows[part]), strict=True):
            sums[code] += pattern
    return sums


class SynergeticClassifier(Classifier):
    """Haken's synergetic network. A class's prototype is the mean of its normalised patterns.

    The defaults are the balanced network. `fieldsense.training.tuning.fit_classifier` tunes them.

    Args:
        attention: one lambda, or one for each class in the order of `classes_`.
        B, C: how strongly the order parameters suppress each other, and how they saturate.
    """

    def __init__(self, attention: Sequence[float] | float = 1.0, B: float = 1.0, C: float = 1.0) -> None:
        self.attention = attention
        self.B = B
        self.C = C

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        count = len(self.classes_)
        attention = np.ravel(self.attention).astype(float)
        if len(attention) not in (1, count):
            raise ValueError(f"attention has {len(attention)} values; it needs one, or one a class ({count})")
        check_positive(attention=attention.min(), B=self.B, C=self.C)
        prototypes = normalised(pattern_sums(rows, labels, count))
        return SynergeticScorer(
            prototypes=prototypes, attention=np.resize(attention, count), B=self.B, C=self.C
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Normalising leaves nothing but a sign of scikit-learn's two-feature test data.
        tags.classifier_tags.poor_score = True
        return tags
