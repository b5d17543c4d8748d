"""Tuning the kernel ELM and the LS-SVM on their closed-form held-out scores."""

import functools
from collections.abc import Callable

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.kernel_solver.systems import choose_landmarks, systems
from fieldsense.learners.landmarks import cluster_centres, typical_squared_distance
from fieldsense.scorers import Kernel
from fieldsense.training.tuning.lattice import Axis, Settings, log_axis, search
from fieldsense.training.tuning.loss import held_out_loss
from fieldsense.training.tuning.task import Fit, Task
from fieldsense.tuners import Method, planned_trials

_EXACT_TUNING_ROWS = 1500
_LANDMARK_TUNING_ROWS = 9000
_TUNING_LANDMARKS = 400
_FRAMES_PER_FILE = 20
_FRAME_FEATURES = 100
_LANDMARK_FOLDS = 5
_MANY_TRIALS = 150
_LARGEST_C = 1e4
_LARGEST_CROWDED_C = 30


def kernel_axes(
    rows: Floats, kernel: str, *, largest_C: float = _LARGEST_C, points: int = 25
) -> dict[str, Axis]:
    """C and gamma, in units of the data's own scale."""
    unit = 1 / typical_squared_distance(rows)
    if kernel == "linear":
        return {"C": log_axis(1e-2, largest_C, 1, unit=unit, points=points)}
    narrowest = 32 if kernel == "rbf" else 2
    return {
        "C": log_axis(1e-2, largest_C, 1, points=points),
        "gamma": log_axis(1 / 128, narrowest, 1, unit=unit, points=points),
    }


def fit_kernel_machine(task: Task, method: Method, seed: int) -> Fit:
    rng = np.random.default_rng(seed)
    kernel = Kernel(name=method.kernel)
    # A linear kernel stores no rows, however many it is fitted to.
    stores_rows = method.kernel != "linear"
    landmarks = choose_landmarks(
        task.rows,
        method.max_support if stores_rows else None,
        rng,
        private=stores_rows and task.labels is None,
    )
    # With nearly a landmark for each row, a weak penalty makes the fit swing wildly between the rows.
    # The exact stand-in that tuning uses would not show that.
    crowded = landmarks is not None and len(landmarks) > max(_TUNING_LANDMARKS, len(task.rows) / 4)
    axes = kernel_axes(task.rows, method.kernel, largest_C=_LARGEST_CROWDED_C if crowded else _LARGEST_C)
    # Built on the first trial, so that an untuned fit does not pay for it.
    loss = functools.cache(lambda: _tuning_loss(task, method, axes, landmarks, seed))
    settings, result = search(axes, lambda trial: loss()(trial), method, seed)
    loss.cache_clear()

    problem = _problem(task, method, landmarks, rng)
    system = systems(problem, kernel, landmarks, quick=True)(settings.get("gamma", 1.0))
    if task.wants_held_out:
        scorer, held_out = system.solve(settings["C"])
    else:
        scorer, held_out = system.scorer(settings["C"]), task.targets[:0]
    parameters = {
        "kernel": method.kernel,
        **settings,
        "landmarks": None if landmarks is None else len(landmarks),
    }
    return Fit(scorer, parameters, held_out, result.by_trial, result.trials)


def _tuning_loss(
    task: Task, method: Method, axes: dict[str, Axis], landmarks: Floats | None, seed: int
) -> Callable[[Settings], float]:
    rng = np.random.default_rng(seed)
    task, landmarks = _stand_in(task, landmarks, rng)
    system = functools.cache(
        systems(
            _problem(task, method, landmarks, rng),
            Kernel(name=method.kernel),
            landmarks,
            many_Cs=len(axes) == 1 or planned_trials(method.tuner, len(axes), method.budget) > _MANY_TRIALS,
            quick=True,
        )
    )
    loss = held_out_loss(task)
    return lambda settings: loss(system(settings.get("gamma", 1.0)).held_out(settings["C"]))


def _stand_in(task: Task, landmarks: Floats | None, rng: np.random.Generator) -> tuple[Task, Floats | None]:
    """A smaller problem to tune on, with its landmarks.

    Files of many frames need many of them for a pooled answer, which only the low-rank solve can afford.
    Wide rows stay exact, since a few hundred landmarks cannot span them.
    """
    if landmarks is not None and len(landmarks) <= _TUNING_LANDMARKS:
        return task.thinned(_LANDMARK_TUNING_ROWS, rng), landmarks
    many_frames = len(task.rows) > max(2 * _EXACT_TUNING_ROWS, _FRAMES_PER_FILE * len(np.unique(task.files)))
    if many_frames and task.rows.shape[1] <= _FRAME_FEATURES:
        task = task.thinned(_LANDMARK_TUNING_ROWS, rng)
        return task, cluster_centres(task.rows, _TUNING_LANDMARKS, rng)
    return task.thinned(_EXACT_TUNING_ROWS, rng), None


def _problem(task: Task, method: Method, landmarks: Floats | None, rng: np.random.Generator) -> Problem:
    folds = task.groups if landmarks is None else task.folds(_LANDMARK_FOLDS, rng)
    return Problem(task.rows, task.targets, task.weights, bias=method.learner == "lssvm", folds=folds)
