"""Tuning the learners that have no closed form, by fitting them again on grouped folds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.baselines import fit_neighbours, fit_perceptron, fit_svm
from fieldsense.learners.elm import boost, fit_elm
from fieldsense.learners.kernel_solver.systems import EXACT_ROWS
from fieldsense.learners.landmarks import cluster_centres, private_centres, typical_squared_distance
from fieldsense.learners.lvq import fit_lvq
from fieldsense.learners.rbf_network import CENTRES, fit_rbf_network
from fieldsense.scorers import Kernel, LinearScorer, Scorer
from fieldsense.scorers.scorer import pad_scores
from fieldsense.training.tuning.kernel_machines import kernel_axes
from fieldsense.training.tuning.lattice import Axis, Settings, log_axis, search
from fieldsense.training.tuning.loss import held_out_loss
from fieldsense.training.tuning.task import Fit, Task
from fieldsense.tuners import Method

_FOLDS = 3
_MOST_NEIGHBOUR_ROWS = 50_000
_ELM_NODES = (10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 450, 700, 1000)
_BOOSTED_NODES = (10, 20, 30, 40, 60, 80, 100, 125, 150, 175, 200, 250, 300)


class _Learner(NamedTuple):
    """`fit` takes a task with every class present, and the task's labels (zeros for regression)."""

    axes: dict[str, Axis]
    fit: Callable[[Task, Integers, Settings, np.random.Generator], Scorer]
    tuning_rows: int = 4000
    most_rows: int | None = None


def fit_by_folds(task: Task, method: Method, seed: int) -> Fit:
    learner = _LEARNERS[method.learner](task, method)
    rng = np.random.default_rng(seed)
    small = task.thinned(learner.tuning_rows, rng)
    folds, loss = small.folds(_FOLDS, rng), held_out_loss(small)
    settings, result = search(
        learner.axes, lambda trial: loss(_held_out(learner, small, folds, trial, seed)), method, seed
    )
    held_out = task.targets[:0]
    if task.wants_held_out:
        held_out = _held_out(learner, task, task.folds(_FOLDS, rng), settings, seed)
    return Fit(_fit(learner, task, settings, seed), dict(settings), held_out, result.by_trial, result.trials)


def _held_out(learner: _Learner, task: Task, folds: Integers, settings: Settings, seed: int) -> Floats:
    scores = np.empty(task.targets.shape)
    for fold in np.unique(folds):
        rest = task.take(np.flatnonzero(folds != fold))
        if rest.labels is None:
            scores[folds == fold] = _fit(learner, rest, settings, seed).scores(task.rows[folds == fold])
        else:
            rest, present = rest.without_absent_classes()
            known = _fit(learner, rest, settings, seed).scores(task.rows[folds == fold])
            scores[folds == fold] = pad_scores(known, present, task.targets.shape[1])
    return scores


def _fit(learner: _Learner, task: Task, settings: Settings, seed: int) -> Scorer:
    if task.labels is not None and task.targets.shape[1] == 1:
        return LinearScorer(
            weights=np.zeros((task.rows.shape[1], 1), np.float32), bias=np.ones(1, np.float32)
        )
    rng = np.random.default_rng(seed)
    if learner.most_rows is not None:
        task = task.thinned(max(learner.most_rows, task.targets.shape[1]), rng)
    labels = np.zeros(len(task.rows), int) if task.labels is None else task.labels
    return learner.fit(task, labels, settings, rng)


def _svm(whole: Task, method: Method) -> _Learner:
    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        kernel = Kernel(name=method.kernel, gamma=settings.get("gamma", 1.0))
        return fit_svm(task.rows, labels, task.weights, kernel, settings["C"])

    # A swarm visits most of a lattice, and here each point costs three fits.
    axes = kernel_axes(whole.rows, method.kernel, largest_C=1e3, points=25 if method.tuner == "grid" else 11)
    return _Learner(axes, fit, tuning_rows=1200, most_rows=min(EXACT_ROWS, method.max_support or EXACT_ROWS))


def _elm(whole: Task, method: Method) -> _Learner:
    boosted = method.learner == "elm-adaboost"

    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        def member(weights: Floats) -> Scorer:
            return fit_elm(task.rows, task.targets, weights, rng, nodes=int(settings["hidden_nodes"]))

        return boost(member, task.rows, labels, task.weights) if boosted else member(task.weights)

    return _Learner({"hidden_nodes": Axis(_BOOSTED_NODES if boosted else _ELM_NODES, 200)}, fit)


def _knn(whole: Task, method: Method) -> _Learner:
    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        return fit_neighbours(task.rows, labels, task.weights, k=int(settings["neighbours"]))

    axes = {"neighbours": Axis((1, 3, 5, 7, 9, 13, 17, 25, 35, 51), 5)}
    return _Learner(axes, fit, most_rows=method.max_support or _MOST_NEIGHBOUR_ROWS)


def _bp(whole: Task, method: Method) -> _Learner:
    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        wanted = task.targets if task.labels is None else labels
        nodes, seed = int(settings["hidden_nodes"]), int(rng.integers(2**31))
        return fit_perceptron(task.rows, wanted, task.weights, nodes=nodes, seed=seed)

    return _Learner({"hidden_nodes": Axis((4, 8, 16, 32, 64), 32)}, fit)


def _lvq(whole: Task, method: Method) -> _Learner:
    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        return fit_lvq(task.rows, labels, task.weights, rng, per_class=int(settings["prototypes_per_class"]))

    most = max(1, method.max_support // whole.targets.shape[1]) if method.max_support else 16
    counts = tuple(count for count in (1, 2, 4, 8, 16) if count <= most)
    return _Learner({"prototypes_per_class": Axis(counts, min(4, most))}, fit)


def _rbf_network(whole: Task, method: Method) -> _Learner:
    # A linear read-out cannot tell apart more classes than it has centres.
    count = CENTRES if whole.labels is None else max(CENTRES, 2 * whole.targets.shape[1])
    count = min(count, method.max_support or count)
    place = private_centres if whole.labels is None else cluster_centres

    def fit(task: Task, labels: Integers, settings: Settings, rng: np.random.Generator) -> Scorer:
        centres = place(task.rows, count, rng)
        return fit_rbf_network(task.rows, task.targets, task.weights, centres, settings["gamma"])

    unit = 1 / typical_squared_distance(whole.rows)
    return _Learner({"gamma": log_axis(1 / 16, 16, 1, unit=unit, points=13)}, fit)


_LEARNERS: dict[str, Callable[[Task, Method], _Learner]] = {
    "svm": _svm,
    "elm": _elm,
    "elm-adaboost": _elm,
    "knn": _knn,
    "bp": _bp,
    "lvq": _lvq,
    "rbf-network": _rbf_network,
}
