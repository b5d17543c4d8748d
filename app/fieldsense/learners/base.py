"""What every estimator shares: validation, weights, and prediction through its `scorer_`."""

from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers import Scorer

Seed: TypeAlias = int | np.random.RandomState | None
ClassWeight: TypeAlias = str | dict[Any, float] | None


def generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(seed).randint(2**31 - 1))


def one_hot(labels: Integers) -> Floats:
    return np.eye(labels.max() + 1)[labels]


def check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(f"{name} must be above 0, not {value}")


class _Estimator(BaseEstimator):
    scorer_: Scorer

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self.scorer_.scores(rows)


class Classifier(ClassifierMixin, _Estimator):
    """Subclasses give `_fit`, which sees labels numbered from 0 and only rows of positive weight."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn labels y (rows,) from X (rows, features). Returns the estimator."""
        self.scorer_ = self._fit(*self._training_set(X, y))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Shape (rows, classes); for two classes, the second's score less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The best label of `classes_` for each row of X (rows, features), shape (rows,)."""
        best = self._scores(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        raise NotImplementedError

    def _training_set(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
    ) -> tuple[Floats, Integers, Floats]:
        rows, names = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(names)
        weights = _checked_weights(sample_weight, len(rows))
        if class_weight not in (None, "balanced"):
            weights = weights * compute_sample_weight(class_weight, names)
        kept = weights > 0
        self.classes_, labels = np.unique(names[kept], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"training needs two or more classes, but got {len(self.classes_)} class")
        weights = weights[kept]
        if class_weight == "balanced":
            totals = np.bincount(labels, weights)
            weights *= (totals.mean() / totals)[labels]
        return rows[kept], labels, weights


class WeightedClassifier(Classifier):
    """A weight of 2 is the same as giving the row twice."""

    class_weight: ClassWeight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn labels y (rows,) from X (rows, features), with a weight a row. Returns the estimator."""
        self.scorer_ = self._fit(*self._training_set(X, y, sample_weight, self.class_weight))
        return self


class Regressor(MultiOutputMixin, RegressorMixin, _Estimator):
    def predict(self, X: ArrayLike) -> Floats:
        """Shaped like the `y` that was fitted: (rows,) or (rows, outputs)."""
        scores = self._scores(X)
        return scores[:, 0] if self._flat_targets else scores

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[Floats, Floats, Floats]:
        rows, targets = validate_data(
            self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True
        )
        self._flat_targets = targets.ndim == 1
        weights = _checked_weights(sample_weight, len(rows))
        kept = weights > 0
        return rows[kept], targets.reshape(len(rows), -1)[kept].astype(np.float64), weights[kept]


def _checked_weights(sample_weight: ArrayLike | None, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}; it needs one value a row, ({count},)")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must have no negative weight, and must not be all zero")
    return weights
