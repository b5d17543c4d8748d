"""The same problem as the exact solve, with the function limited to kernels at a few landmarks."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import linalg

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.least_squares import moments, solve_moments
from fieldsense.scorers import Kernel, KernelScorer, LinearScorer
from fieldsense.scorers.chunks import chunks
from fieldsense.scorers.expansion import expansion

_KEPT_CELLS = 6_000_000
_KEPT_FOLDS = 10


class LandmarkSystem:
    """Solves `(Knm' W Knm + Kmm / C) A = Knm' W T`. Time is linear in the rows, and memory is bounded.

    The sums over rows are taken fold by fold, so leaving a fold out is a subtraction.
    """

    def __init__(self, problem: Problem, kernel: Kernel, landmarks: Floats) -> None:
        self._problem, self._kernel, self._landmarks = problem, kernel, landmarks
        small = len(problem.rows) * len(landmarks) <= _KEPT_CELLS
        self._similar = kernel.matrix(problem.rows, landmarks) if small else None
        few = len(problem.members) <= _KEPT_FOLDS
        self._fold_moments = [self._moments(fold) for fold in problem.members] if few else None
        self._total = np.asarray(sum(self._fold_moments or map(self._moments, problem.members)))

    def scorer(self, C: float) -> KernelScorer | LinearScorer:
        return expansion(self._kernel, self._landmarks, *self._solve(self._total, C))

    def held_out(self, C: float) -> Floats:
        """Each row's prediction by the fit that leaves out its fold, shape (n, outputs)."""
        members = self._problem.members
        predictions = np.empty(self._problem.targets.shape)
        for fold, own in zip(members, self._fold_moments or map(self._moments, members), strict=True):
            weights, bias = self._solve(self._total - own, C)
            for rows, similar in self._blocks(fold):
                predictions[rows] = similar @ weights.astype(similar.dtype) + bias
        return predictions

    def solve(self, C: float) -> tuple[KernelScorer | LinearScorer, Floats]:
        return self.scorer(C), self.held_out(C)

    def _solve(self, sums: Floats, C: float) -> tuple[Floats, Floats]:
        return solve_moments(sums, self._penalty / C, bias=self._problem.bias)

    def _blocks(self, fold: Integers) -> Iterator[tuple[Integers, Floats]]:
        for chunk in chunks(len(fold), max(self._landmarks.shape)):
            rows = fold[chunk]
            if self._similar is None:
                yield rows, self._kernel.matrix(self._problem.rows[rows], self._landmarks)
            else:
                yield rows, self._similar[rows]

    def _moments(self, fold: Integers) -> Floats:
        targets, weights = self._problem.targets, self._problem.weights
        return np.asarray(
            sum(moments(part, targets[rows], weights[rows]) for rows, part in self._blocks(fold))
        )

    @cached_property
    def _penalty(self) -> Floats:
        """Kmm, lifted a little so that the weights stay small enough for the precision they are kept in."""
        exact = self._landmarks.astype(np.float64)
        penalty = self._kernel.matrix(exact, exact)
        if not self._kernel.definite:
            values, vectors = linalg.eigh(penalty, driver="evd")
            penalty = (vectors * np.abs(values)) @ vectors.T
        lift = 1e-4 if self._landmarks.dtype == np.float32 else 1e-8
        penalty[np.diag_indices_from(penalty)] += lift * penalty.diagonal().mean()
        return penalty
