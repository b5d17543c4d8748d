"""Tuning the synergetic network. Its parameters act only on the starts, so the pixels are read just twice."""

import dataclasses

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.synergetic import pattern_sums
from fieldsense.scorers import SynergeticScorer
from fieldsense.scorers.chunks import in_chunks
from fieldsense.scorers.synergetic import adjoints, normalised, survivors
from fieldsense.training.tuning.loss import judged_rows
from fieldsense.training.tuning.task import Fit, Task
from fieldsense.tuners import Box, Method, Objective, minimise, planned_trials
from fieldsense.tuners.method import check_pattern_length

_FOLDS = 5
_ATTENTION_OCTAVES = 0.5
_COUPLING_OCTAVES = 1.0
_MOST_ORDER_PARAMETERS = 20_000_000
_LEAST_ROWS = 100


def fit_synergetic(task: Task, method: Method, seed: int) -> Fit:
    assert task.labels is not None
    rng = np.random.default_rng(seed)
    count = task.targets.shape[1]
    check_pattern_length(task.rows.shape[1], count)
    prototypes, starts = _prototypes_and_held_out_starts(
        task.rows, task.labels, task.folds(_FOLDS, rng), count
    )
    return _tuned(prototypes, dataclasses.replace(task, rows=starts), method, seed, rng)


def fit_to_prototypes(prototypes: Floats, copies: Floats, labels: Integers, method: Method, seed: int) -> Fit:
    """The paper's way: one given pattern for each class, with the parameters tuned on altered copies."""
    count, each = len(prototypes), np.arange(len(copies))
    check_pattern_length(prototypes.shape[1], count)
    balanced = SynergeticScorer(prototypes=normalised(prototypes), attention=np.ones(count, np.float32))
    task = Task(balanced.starts(copies), np.eye(count)[labels], np.ones(len(copies)), each, each, labels)
    return _tuned(balanced.prototypes, task, method, seed, np.random.default_rng(seed))


def _tuned(prototypes: Floats, task: Task, method: Method, seed: int, rng: np.random.Generator) -> Fit:
    """The task's rows are the starts of patterns that are no part of the prototypes."""
    count, starts = len(prototypes), task.rows
    # The search is over base-2 logarithms, so the box's centre is the balanced network.
    reach = (_ATTENTION_OCTAVES,) * count + (_COUPLING_OCTAVES,) * 2
    trials = max(1, planned_trials(method.tuner, len(reach), method.budget))
    judged = task.take(np.flatnonzero(judged_rows(task)))
    error = _error_rate(judged.thinned(max(_LEAST_ROWS, _MOST_ORDER_PARAMETERS // (trials * count)), rng))
    result = minimise(
        method.tuner, error, Box(tuple(-side for side in reach), reach), seed=seed, budget=method.budget
    )
    best, history = result.best, result.by_trial
    if history:
        balanced = float(error(np.zeros((1, len(reach))))[0])
        best = best if history[-1] < balanced else np.zeros(len(reach))
        history = tuple(min(value, balanced) for value in history)

    *attention, B, C = np.exp2(best).tolist()
    scorer = SynergeticScorer(prototypes=prototypes, attention=np.array(attention, np.float32), B=B, C=C)
    return Fit(
        scorer, {"attention": attention, "B": B, "C": C}, scorer.scores_from(starts), history, result.trials
    )


def _prototypes_and_held_out_starts(
    rows: Floats, labels: Integers, folds: Integers, count: int
) -> tuple[Floats, Floats]:
    n_folds = int(folds.max()) + 1
    sums = pattern_sums(rows, folds * count + labels, n_folds * count).reshape(n_folds, count, -1)
    without = [adjoints(normalised(np.delete(sums, fold, axis=0).sum(axis=0))) for fold in range(n_folds)]
    stacked = np.concatenate(without)
    starts = in_chunks(lambda part: normalised(part) @ stacked.T, rows, rows.shape[1])
    own_fold = starts.reshape(len(rows), n_folds, count)[np.arange(len(rows)), folds]
    return normalised(sums.sum(axis=0)), own_fold


def _error_rate(task: Task) -> Objective:
    """The weighted share of rows whose survivor is wrong. The task's rows are held-out starts."""
    starts = np.ascontiguousarray(task.rows.T)[:, None]

    def error(points: Floats) -> Floats:
        values = np.exp2(points).astype(np.float32).T[:, :, None]
        wrong = survivors(starts, values[:-2], values[-2], values[-1]) != task.labels
        rates: Floats = wrong @ task.weights / task.weights.sum()
        return rates

    # Small batches stay in the processor's cache through all the steps.
    return lambda points: in_chunks(error, points, 64 * starts.size)
