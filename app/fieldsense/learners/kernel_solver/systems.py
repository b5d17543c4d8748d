"""The one solver under the kernel ELM and the LS-SVM: exact where that fits, else on landmarks."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.learners.kernel_solver.exact import ExactSystem
from fieldsense.learners.kernel_solver.low_rank import LandmarkSystem
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.landmarks import cluster_centres, private_centres
from fieldsense.scorers import Kernel, Scorer

EXACT_ROWS = 8192
LANDMARKS = 1500
_SINGLE_PRECISION_ROWS = 600

_Answer = TypeVar("_Answer")


class System(Protocol):
    """One problem under one kernel, which can be solved for any C."""

    def scorer(self, C: float) -> Scorer: ...

    def held_out(self, C: float) -> Floats: ...

    def solve(self, C: float) -> tuple[Scorer, Floats]: ...


def choose_landmarks(
    rows: Floats, max_support: int | None, rng: np.random.Generator, *, private: bool = False
) -> Floats | None:
    """None if the solve can be exact. With `private` it never is, and no landmark equals a row."""
    if private:
        return private_centres(rows, max_support or LANDMARKS, rng)
    if len(rows) <= min(EXACT_ROWS, max_support or EXACT_ROWS):
        return None
    return cluster_centres(rows, min(max_support or LANDMARKS, EXACT_ROWS // 2), rng)


def systems(
    problem: Problem, kernel: Kernel, landmarks: Floats | None, *, many_Cs: bool = False, quick: bool = False
) -> Callable[[float], System]:
    """A function from gamma to the problem's system, which shares the distances between gammas.

    `quick` lets a large exact system work in single precision, for each C at which that is sound.
    """
    if landmarks is not None:
        return lambda gamma: LandmarkSystem(problem, dataclasses.replace(kernel, gamma=gamma), landmarks)
    pairs = kernel.pairs(problem.rows, problem.rows)
    mixed = quick and kernel.definite and len(pairs) > _SINGLE_PRECISION_ROWS

    def exact(gamma: float) -> System:
        system = functools.partial(
            ExactSystem, problem, dataclasses.replace(kernel, gamma=gamma), pairs=pairs
        )
        if mixed:
            return _MixedPrecision(system(many_Cs=many_Cs, dtype=np.float32), system())
        return system(many_Cs=many_Cs)

    return exact


class _MixedPrecision:
    """Tries single precision, which is twice as fast, until some C has proved too large for it."""

    def __init__(self, single: ExactSystem, double: ExactSystem) -> None:
        self._single, self._double = single, double
        self._too_large = math.inf

    def scorer(self, C: float) -> Scorer:
        return self._attempt(ExactSystem.scorer, C)

    def held_out(self, C: float) -> Floats:
        return self._attempt(ExactSystem.held_out, C)

    def solve(self, C: float) -> tuple[Scorer, Floats]:
        return self._attempt(ExactSystem.solve, C)

    def _attempt(self, method: Callable[[ExactSystem, float], _Answer], C: float) -> _Answer:
        if self._too_large > C:
            try:
                return method(self._single, C)
            except np.linalg.LinAlgError:
                self._too_large = C
        return method(self._double, C)
