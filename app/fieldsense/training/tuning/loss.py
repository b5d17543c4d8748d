"""The objective: how good a set of held-out scores is."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.training.tuning.task import Task

_NEWTON_STEPS = 12
# Gaps that need a lower temperature are rounding error, which in closed form can betray the label.
_LOWEST_TEMPERATURE = 2e-3


def held_out_loss(task: Task) -> Callable[[Floats], float]:
    """Mean squared error for regression. For classes, the Brier score of each file's pooled answer.

    The scores go through a softmax at their own best temperature, so that only their order and margins
    count. Squared error on the raw scores would reward shrinking them all.
    """
    if task.labels is None:
        return lambda predictions: float(np.mean((predictions - task.targets) ** 2))
    rows = np.flatnonzero(judged_rows(task))
    _, first, files, sizes = np.unique(task.files[rows], True, True, True)
    pool = sparse.csr_array((1 / sizes[files], (files, rows)), shape=(len(sizes), len(task.rows)))
    labels = task.labels[rows[first]]
    shares = 1 / np.bincount(labels)[labels] if task.balanced else np.ones(len(labels))
    return lambda scores: _calibrated_brier(pool @ scores, labels, shares / shares.sum())


def judged_rows(task: Task) -> Booleans:
    """Rows of a class with a single group are always wrong when held out, whatever the parameters."""
    if task.labels is None:
        return np.ones(len(task.rows), bool)
    labels_of_groups = np.unique(task.groups * task.targets.shape[1] + task.labels) % task.targets.shape[1]
    return np.bincount(labels_of_groups)[task.labels] > 1


def _calibrated_brier(scores: Floats, labels: Integers, shares: Floats) -> float:
    gaps = np.ascontiguousarray(scores.T) - scores.max(axis=1)
    gaps /= _LOWEST_TEMPERATURE
    # One imagined mistake keeps the temperature above zero when every answer is right.
    doubt = 1 / (len(labels) + 2)
    truth = (labels, np.arange(len(labels)))
    wanted = ((1 - doubt) * gaps[truth] + doubt * gaps.mean(axis=0)) @ shares
    sharpness = 1 / max(1.0, float(gaps.std()))
    for _ in range(_NEWTON_STEPS):
        chances = np.exp(sharpness * gaps)
        chances /= chances.sum(axis=0)
        weighted = chances * gaps
        mean = weighted.sum(axis=0)
        variance = ((weighted * gaps).sum(axis=0) - mean**2) @ shares
        step = (wanted - mean @ shares) / (variance + 1e-12)
        step = np.clip(step, -0.7 * sharpness, min(3 * sharpness, 1 - sharpness))
        if abs(step) < 1e-3 * sharpness:
            break
        sharpness += step
    chances[truth] -= 1
    return float((chances**2).sum(axis=0) @ shares)
