"""The one solver under the kernel ELM and the LS-SVM: exact where that fits, else on landmarks."""

import dataclasses
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.learners.exact import ExactSystem
from fieldsense.learners.landmarks import cluster_centres, private_centres
from fieldsense.learners.low_rank import LandmarkSystem
from fieldsense.learners.problem import Problem
from fieldsense.scorers import Kernel

EXACT_ROWS = 8192
LANDMARKS = 1500
_SINGLE_PRECISION_ROWS = 600
_SINGLE_PRECISION_LIMIT = 2e7

System: TypeAlias = ExactSystem | LandmarkSystem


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
    problem: Problem,
    kernel: Kernel,
    landmarks: Floats | None,
    *,
    many_Cs: bool = False,
    largest_C: float | None = None,
) -> Callable[[float], System]:
    """A function from gamma to the problem's system, which shares the distances between gammas.

    Naming the `largest_C` that will be asked for allows single precision where that C leaves it sound.
    """
    if landmarks is not None:
        return lambda gamma: LandmarkSystem(problem, dataclasses.replace(kernel, gamma=gamma), landmarks)
    pairs = kernel.pairs(problem.rows, problem.rows)

    def exact(gamma: float) -> ExactSystem:
        chosen = dataclasses.replace(kernel, gamma=gamma)
        # C times the trace bounds the condition number of K + I/C.
        trace = chosen.from_pairs(pairs.diagonal()) @ problem.weights
        single = (
            largest_C is not None
            and chosen.definite
            and len(pairs) > _SINGLE_PRECISION_ROWS
            and largest_C * trace <= _SINGLE_PRECISION_LIMIT
        )
        dtype = np.float32 if single else np.float64
        return ExactSystem(problem, chosen, pairs=pairs, many_Cs=many_Cs, dtype=dtype)

    return exact
