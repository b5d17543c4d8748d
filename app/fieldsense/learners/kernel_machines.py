"""The kernel ELM and the LS-SVM as estimators."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import (
    ClassWeight,
    Regressor,
    Seed,
    WeightedClassifier,
    check_positive,
    generator,
    one_hot,
)
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.kernel_solver.systems import choose_landmarks, systems
from fieldsense.scorers import Kernel, Scorer


def resolve_gamma(gamma: float | str | None, rows: Floats, weights: Floats) -> float:
    """ "scale" and "auto" mean what they do to scikit-learn's SVC, and None what it does to KernelRidge."""
    if gamma in ("auto", None):
        return 1 / int(rows.shape[1])
    if gamma == "scale":
        means = rows.mean(axis=1)
        spread = rows.var(axis=1) + (means - np.average(means, weights=weights)) ** 2
        return 1 / float(rows.shape[1] * np.average(spread, weights=weights) or 1)
    if gamma is None or isinstance(gamma, str):
        raise ValueError(f'gamma must be a number, "scale" or "auto", not {gamma!r}')
    return float(gamma)


class _KernelMachine:
    C: float
    gamma: float | str | None
    kernel: str
    degree: int
    coef0: float
    max_support: int | None
    random_state: Seed

    def _solve(self, problem: Problem, *, private: bool = False) -> Scorer:
        check_positive(C=self.C, max_support=1 if self.max_support is None else self.max_support)
        kernel = Kernel(name=self.kernel, degree=self.degree, coef0=self.coef0)
        gamma = resolve_gamma(self.gamma, problem.rows, problem.weights)
        landmarks = choose_landmarks(
            problem.rows, self.max_support, generator(self.random_state), private=private
        )
        return systems(problem, kernel, landmarks)(gamma).scorer(self.C)


class _KernelClassifier(_KernelMachine, WeightedClassifier):
    _bias: bool

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str | None = "scale",
        *,
        kernel: str = "rbf",
        degree: int = 3,
        coef0: float = 1.0,
        class_weight: ClassWeight = None,
        max_support: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.max_support = max_support
        self.random_state = random_state

    def _fit(self, rows: Floats, labels: Integers, weights: Floats) -> Scorer:
        return self._solve(Problem(rows, one_hot(labels), weights, bias=self._bias))


class KernelELMClassifier(_KernelClassifier):
    """`f(x) = k(x, X) (I/C + K)^-1 T` with T one-hot (Huang et al., 2012): kernel ridge with alpha = 1/C.

    Args:
        C: larger values fit the training rows more closely.
        gamma: the kernel's inverse width: a number, or "scale" or "auto" as in scikit-learn's SVC.
        kernel: "rbf", "poly", "linear" or "sigmoid", with `degree` and `coef0` as in scikit-learn.
        class_weight: a weight for each class, or "balanced".
        max_support: with more rows than this, or than an exact solve can hold, it fits on k-means landmarks.
        random_state: draws the landmarks.
    """

    _bias = False


class LSSVMClassifier(_KernelClassifier):
    """The least-squares SVM (Suykens and Vandewalle, 1999): `KernelELMClassifier` with a bias per class.

    It takes the same parameters.
    """

    _bias = True


class LSSVMRegressor(_KernelMachine, Regressor):
    """Solves `[[0, 1'], [1, K + I/C]] [b; A] = [0; Y]` for all outputs with one factorisation.

    Args:
        C, gamma, kernel, degree, coef0, max_support, random_state: as for `KernelELMClassifier`.
        store_rows: if False, it always fits on landmarks, and none of them equals a training row.
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str | None = "scale",
        *,
        kernel: str = "rbf",
        degree: int = 3,
        coef0: float = 1.0,
        max_support: int | None = None,
        store_rows: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.max_support = max_support
        self.store_rows = store_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn targets y (rows,) or (rows, outputs) from X (rows, features). Returns the estimator."""
        problem = Problem(*self._training_set(X, y, sample_weight), bias=True)
        self.scorer_ = self._solve(problem, private=not self.store_rows)
        return self
