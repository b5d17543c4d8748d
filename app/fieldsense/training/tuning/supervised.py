"""The two entry points: they put the data in one form and hand it to the learner's family."""

import dataclasses

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.learners.threads import one_thread
from fieldsense.scorers import KernelScorer, LinearScorer, NetworkScorer, PaddedScorer
from fieldsense.scorers.scorer import pad_scores
from fieldsense.training.tuning.kernel_machines import fit_kernel_machine
from fieldsense.training.tuning.loss import judged_rows
from fieldsense.training.tuning.refitted import fit_by_folds
from fieldsense.training.tuning.synergetic import fit_synergetic
from fieldsense.training.tuning.task import Fit, Samples, Task
from fieldsense.tuners import Method, check_method


def fit_classifier(samples: Samples, method: Method, *, seed: int, held_out: bool = True) -> Fit:
    """Tune on groups that each trial never saw, then fit to all the rows.

    Args:
        samples: rows (n, features), with each row's label, group and file.
        method: the learner and its tuner.
        seed: the same seed gives the same fit.
        held_out: if False, the fit's held-out scores may be left empty. They cost more than the fit itself.

    Returns:
        The scorer, the chosen parameters, and each row's held-out scores (n, classes).
    """
    check_method(method)
    present, labels, counts = np.unique(samples.labels, return_inverse=True, return_counts=True)
    files = _codes(samples.files * len(present) + labels)
    task = Task(
        rows=np.asarray(samples.rows, np.float32),
        targets=np.eye(len(present), dtype=np.float32)[labels],
        weights=(counts.mean() / counts)[labels] if method.balanced else np.ones(len(labels)),
        groups=_two_or_more(samples.groups, files),
        files=files,
        labels=labels,
        balanced=method.balanced,
        wants_held_out=held_out,
    )
    fit = _fit(task, method, seed)
    if len(present) == samples.n_classes:
        return fit
    return dataclasses.replace(
        fit,
        scorer=PaddedScorer(inner=fit.scorer, present=present, n_classes=samples.n_classes),
        held_out=pad_scores(fit.held_out, present, samples.n_classes),
    )


def fit_regressor(rows: Floats, targets: Floats, groups: Integers, method: Method, *, seed: int) -> Fit:
    """Likewise for finite targets (n, outputs), in their own units. The scorer holds none of the rows.

    `groups` numbers contiguous blocks of time in order. The history is in mean squared error over each
    target's variance.
    """
    check_method(method, regression=True)
    targets = np.asarray(targets, np.float64).reshape(len(rows), -1)
    mean, deviation = targets.mean(axis=0), targets.std(axis=0)
    deviation[deviation == 0] = 1
    each_row = np.arange(len(rows))
    task = Task(
        rows=np.asarray(rows, np.float64),
        targets=(targets - mean) / deviation,
        weights=np.ones(len(rows)),
        groups=_two_or_more(groups, each_row * 5 // len(rows)),
        files=each_row,
        labels=None,
    )
    fit = _fit(task, method, seed)
    scorer = fit.scorer
    assert isinstance(scorer, KernelScorer | LinearScorer | NetworkScorer)
    scorer = dataclasses.replace(
        scorer, weights=scorer.weights * deviation, bias=scorer.bias * deviation + mean
    )
    return dataclasses.replace(fit, scorer=scorer, held_out=fit.held_out * deviation + mean)


@one_thread()
def _fit(task: Task, method: Method, seed: int) -> Fit:
    if len(task.rows) < 2:
        raise UsageError(f"training needs 2 or more samples, not {len(task.rows)}")
    if not judged_rows(task).any():
        method = dataclasses.replace(method, tuner="none")
    if method.learner in ("kelm", "lssvm"):
        return fit_kernel_machine(task, method, seed)
    if method.learner == "synergetic":
        return fit_synergetic(task, method, seed)
    return fit_by_folds(task, method, seed)


def _codes(values: Integers) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def _two_or_more(groups: Integers, finer: Integers) -> Integers:
    """A lone group cannot be held out, so the next finer division stands in for it."""
    for codes in (groups, finer):
        if codes.size and codes.min() != codes.max():
            return _codes(codes)
    return np.arange(len(groups))
