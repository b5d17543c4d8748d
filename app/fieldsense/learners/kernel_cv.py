"""A kernel ELM that chooses its own C and gamma, from held-out scores in closed form."""

import functools
import math
import numbers
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import check_consistent_length

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.base import Classifier, ClassWeight, Seed, check_positive, generator, one_hot
from fieldsense.learners.kernel_machines import resolve_gamma
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.kernel_solver.systems import choose_landmarks, systems
from fieldsense.learners.threads import one_thread, spare_cores
from fieldsense.scorers import Kernel

Splits: TypeAlias = list[tuple[Integers, Integers]]
Cells: TypeAlias = list[tuple[float, float]]
"""Pairs of gamma and C, with equal gammas together."""

_SCORINGS: dict[str, Callable[[Floats, Floats, Floats], Any]] = {
    "neg_mean_squared_error": lambda targets, scores, weights: (
        -np.average(((targets - scores) ** 2).mean(axis=1), weights=weights)
    ),
    "r2": lambda targets, scores, weights: r2_score(targets, scores, sample_weight=weights),
    "accuracy": lambda targets, scores, weights: np.average(
        targets.argmax(axis=1) == scores.argmax(axis=1), weights=weights
    ),
}
_CS_WORTH_A_SPECTRUM = 12


class KernelELMClassifierCV(Classifier):
    """`KernelELMClassifier` at the best of `Cs` x `gammas`, without a refit for each fold.

    Args:
        Cs, gammas: the grid. Without `gammas`, it tries multiples of "scale".
        cv: a splitter, a list of splits, or a number of folds: by group if `fit` is given groups, else
            stratified. Splits that do not hold each row out once have no closed form, and are refitted.
        scoring: "neg_mean_squared_error", "r2" or "accuracy", of the scores against one-hot targets.
        kernel, class_weight, max_support, random_state: as for `KernelELMClassifier`.
        n_jobs: how many processes share the grid.

    Attributes:
        C_, gamma_, best_params_, best_score_: the best cell of the grid, and its mean score.
        cv_scores_: every cell's mean score, shape (Cs, gammas).
    """

    def __init__(
        self,
        Cs: Sequence[float] = (0.1, 1.0, 10.0, 100.0, 1000.0),
        gammas: Sequence[float] | None = None,
        cv: Any = 5,
        *,
        scoring: str = "neg_mean_squared_error",
        kernel: str = "rbf",
        class_weight: ClassWeight = None,
        max_support: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.class_weight = class_weight
        self.max_support = max_support
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the grid on X (rows, features), labels y (rows,) and groups (rows,), then refit."""
        rows, labels, weights = self._training_set(X, y, class_weight=self.class_weight)
        check_consistent_length(rows, groups)
        if self.scoring not in _SCORINGS:
            raise ValueError(f"scoring must be one of {', '.join(_SCORINGS)}, not {self.scoring!r}")
        Cs = np.ravel(self.Cs).astype(float).tolist()
        if self.gammas is None:
            gammas = (resolve_gamma("scale", rows, weights) * 4.0 ** np.arange(-3, 3)).tolist()
        else:
            gammas = np.ravel(self.gammas).astype(float).tolist()
        check_positive(Cs=min(Cs, default=0), gammas=min(gammas, default=0))

        by_group = groups is not None and isinstance(self.cv, numbers.Integral | None)
        splitter = GroupKFold(self.cv or 5) if by_group else check_cv(self.cv, labels, classifier=True)
        splits = [
            (np.asarray(train), np.asarray(test)) for train, test in splitter.split(rows, labels, groups)
        ]
        problem = Problem(rows, one_hot(labels), weights, bias=False)
        kernel = Kernel(name=self.kernel)
        landmarks = choose_landmarks(rows, self.max_support, generator(self.random_state))

        cells = [(gamma, C) for gamma in gammas for C in Cs]
        size = math.ceil(len(cells) / effective_n_jobs(self.n_jobs))
        shares = Parallel(self.n_jobs)(
            delayed(_cv_scores)(problem, kernel, landmarks, splits, cells[start : start + size], self.scoring)
            for start in range(0, len(cells), size)
        )
        self.cv_scores_ = np.concatenate(shares).reshape(len(gammas), len(Cs)).T

        row, column = np.unravel_index(self.cv_scores_.argmax(), self.cv_scores_.shape)
        self.C_, self.gamma_, self.best_score_ = Cs[row], gammas[column], float(self.cv_scores_.max())
        self.best_params_ = {"C": self.C_, "gamma": self.gamma_}
        with spare_cores():
            self.scorer_ = systems(problem, kernel, landmarks)(self.gamma_).scorer(self.C_)
        return self


def _is_partition(splits: Splits, count: int) -> bool:
    def covers(*parts: Integers) -> bool:
        return np.array_equal(np.sort(np.concatenate(parts)), np.arange(count))

    return covers(*(test for _, test in splits)) and all(covers(*split) for split in splits)


def _cv_scores(
    problem: Problem, kernel: Kernel, landmarks: Floats | None, splits: Splits, cells: Cells, scoring: str
) -> list[float]:
    held_out = _closed_form if _is_partition(splits, len(problem.rows)) else _refitted
    truths = [(problem.targets[test], problem.weights[test]) for _, test in splits]
    return [
        statistics.fmean(
            _SCORINGS[scoring](targets, scores, weights)
            for (targets, weights), scores in zip(truths, by_split, strict=True)
        )
        for by_split in held_out(problem, kernel, landmarks, splits, cells)
    ]


def _closed_form(
    problem: Problem, kernel: Kernel, landmarks: Floats | None, splits: Splits, cells: Cells
) -> Iterator[list[Floats]]:
    """For each cell of the grid, the scores of each split's test rows."""
    # The solver wants each fold's rows together, and sorting them here spares it a copy for each gamma.
    order, sizes = np.concatenate([test for _, test in splits]), [len(test) for _, test in splits]
    folds = np.repeat(np.arange(len(sizes)), sizes)
    many_Cs = len({C for _, C in cells}) >= _CS_WORTH_A_SPECTRUM
    problem = Problem(
        problem.rows[order], problem.targets[order], problem.weights[order], problem.bias, folds
    )
    system_at = functools.lru_cache(1)(systems(problem, kernel, landmarks, many_Cs=many_Cs, quick=True))
    for gamma, C in cells:
        with spare_cores():
            scores = system_at(gamma).held_out(C)
        yield np.split(scores, np.cumsum(sizes[:-1]))


def _refitted(
    problem: Problem, kernel: Kernel, landmarks: Floats | None, splits: Splits, cells: Cells
) -> Iterator[list[Floats]]:
    def fold_scores(train: Integers, test: Integers, gamma: float, C: float) -> Floats:
        part = Problem(problem.rows[train], problem.targets[train], problem.weights[train], problem.bias)
        return systems(part, kernel, landmarks)(gamma).scorer(C).scores(problem.rows[test])

    for cell in cells:
        yield [fold_scores(*split, *cell) for split in splits]
