"""Fit one classifier, start to finish, on the examples that it is given and no others."""

import dataclasses
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.classifier import Classifier, pool_windows
from fieldsense.classification.projection import Projection
from fieldsense.classification.training.calibration import HeldOut, calibrated
from fieldsense.classification.training.extraction import CorpusFeatures, evenly
from fieldsense.classification.training.gate import (
    anchored_gate,
    bounded,
    held_out_distances,
    with_lead_test,
    with_taught_test,
)
from fieldsense.errors import UsageError
from fieldsense.features.feature_set import FeatureSet
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.kernel_solver.systems import choose_landmarks, systems
from fieldsense.model.background import is_background
from fieldsense.scorers import Kernel, KernelScorer, PaddedScorer
from fieldsense.scorers.scorer import pad_scores
from fieldsense.training.tuning import Fit, Samples, fit_classifier
from fieldsense.tuners.method import KERNEL_LEARNERS, Method

# Beside unseen groups at 1. A user's next file is most like one from a source that was left out.
_COPIES_WEIGHT = 0.5
_SOURCES_WEIGHT = 4
_LABELS_TO_LEAVE_OUT = 5


class Fitted(NamedTuple):
    classifier: Classifier
    fit: Fit
    samples: Samples


def fit_on(extracted: CorpusFeatures, indices: Integers, method: Method, seed: int) -> Fitted:
    """Fit projection, learner, calibration and gate to the examples at `indices` of the corpus."""
    corpus, features = extracted.corpus, extracted.features
    labels = len(corpus.classes)
    frontend, examples = extracted.for_learning(indices)
    foreign = extracted.foreign(frontend, len(indices) if len(indices) < len(corpus.examples) else None)
    # Each example's windows and then its copies'. Each foreign window is a file and a group of its own.
    by_file = [each.windows + each.copies for each in examples] + [[rows] for rows in foreign]
    if not any(by_file[: len(examples)]):
        raise UsageError("no file holds anything that these features can describe")
    windows = _thinned([rows for each in by_file for rows in each], features.max_rows)
    counts, sizes = np.array([len(each) for each in by_file]), np.array([len(rows) for rows in windows])
    files = np.repeat(np.repeat(np.arange(len(counts)), counts), sizes)
    rows, own = np.concatenate(windows), slice(np.searchsorted(files, len(examples)))
    projection = fit_projection(rows[own], features, seed)
    foreign_groups = corpus.groups.max() + 1 + np.arange(len(foreign))
    samples = Samples(
        rows=rows if projection is None else projection.apply(rows),
        labels=np.append(corpus.labels[indices], np.full(len(foreign), labels))[files],
        groups=np.append(corpus.groups[indices], foreign_groups)[files],
        files=files,
        n_classes=labels + bool(foreign),
    )
    fit = fit_classifier(samples, method, seed=seed)

    gate, anchors = anchored_gate(samples.rows[own], len(indices), features.refusals, seed)

    def pooled(scores: Floats, folds: Integers, chosen: Booleans, *, copies: bool = False) -> HeldOut:
        """The chosen examples, pooled as prediction pools them, or each window of their copies."""
        distances = held_out_distances(gate, anchors, samples.rows, folds)
        sums = np.add.reduceat(np.column_stack([scores, distances]), np.cumsum(sizes) - sizes)
        measured = np.split(sums / sizes[:, None], np.cumsum(counts))
        found, truth = [], []
        for place in np.flatnonzero(chosen):
            unaltered, altered = np.split(measured[place], [len(examples[place].windows)])
            for each in altered[:, None] if copies else [unaltered] * bool(len(unaltered)):
                found.append(pool_windows(each, features.focus, corpus.classes))
                truth.append(corpus.labels[indices[place]])
        table = np.reshape(found, (len(found), sums.shape[1]))
        return HeldOut(table[:, :-1], table[:, -1], np.array(truth, int))

    def refitted(codes: Integers, chosen: Booleans) -> HeldOut:
        """Likewise, with each example held out together with all that share its code."""
        folds = np.append(codes[indices], np.resize(np.unique(codes[indices]), len(foreign)))[files]
        return pooled(_held_out_by(folds, samples, fit, method, centred=features.standardise), folds, chosen)

    testable = corpus.testable(indices)
    by_group = pooled(fit.held_out, samples.groups, testable)
    right = by_group.where(by_group.scores[:, :labels].argmax(axis=1) == by_group.truth)
    sets = [
        by_group,
        pooled(fit.held_out, samples.groups, testable, copies=True)._replace(weight=_COPIES_WEIGHT),
    ]
    refusals, closed_form = features.refusals, method.learner in KERNEL_LEARNERS
    by_source = corpus.testable(indices, corpus.source_folds) & (corpus.source_folds[indices] >= 0)
    if closed_form and by_source.any():
        sets.append(refitted(corpus.source_folds, by_source)._replace(weight=_SOURCES_WEIGHT))
    if refusals.lead:
        gate = with_lead_test(gate, right, sets[2] if sets[2:] else by_group, refusals.lead, corpus.classes)
    sounds = np.array([not is_background(corpus.classes[code]) for code in corpus.labels[indices]])
    if refusals.untaught and closed_form and len(np.unique(right.truth)) >= _LABELS_TO_LEAVE_OUT:
        label_rows = np.bincount(samples.labels, minlength=labels)[:labels]
        gate = with_taught_test(gate, right, refitted(corpus.labels, sounds), refusals.untaught, label_rows)
    gate = bounded(gate, right.scores, right.distances, refusals, labels)
    classifier = Classifier(
        labels=corpus.classes,
        frontend=frontend,
        projection=projection,
        scorer=fit.scorer,
        focus=features.focus,
        speech=features.speech,
        calibration=calibrated(sets, gate, labels),
        gate=gate,
        seen=np.unique([corpus.prints[index].short_hash for index in indices]),
    )
    return Fitted(classifier, fit, samples)


def _held_out_by(folds: Integers, samples: Samples, fit: Fit, method: Method, *, centred: bool) -> Floats:
    """Each row's scores from a kernel machine with the settings of `fit`, and without the row's fold."""
    present, labels, counts = np.unique(samples.labels, return_inverse=True, return_counts=True)
    # The rows were centred with the fold among them. Without a bias, the offset that this leaves in the rest
    # would stand in for one, and push all of a large fold's scores far down.
    recentred = centred and method.kernel == "linear" and method.learner == "kelm"
    problem = Problem(
        rows=np.asarray(samples.rows, np.float32),
        targets=np.eye(len(present), dtype=np.float32)[labels],
        weights=counts.mean() / counts[labels] if method.balanced else np.ones(len(folds)),
        bias=recentred or method.learner == "lssvm",
        folds=folds,
    )
    scorer = fit.scorer.inner if isinstance(fit.scorer, PaddedScorer) else fit.scorer
    if isinstance(scorer, KernelScorer):
        landmarks = scorer.support if fit.parameters["landmarks"] else None
    else:
        # A linear kernel keeps none of its landmarks.
        landmarks = choose_landmarks(problem.rows, None, np.random.default_rng(0))
    system = systems(problem, Kernel(name=method.kernel), landmarks, quick=True)
    scores = system(fit.parameters.get("gamma", 1.0)).held_out(fit.parameters["C"])
    if recentred:
        scores -= np.average(problem.targets, axis=0, weights=problem.weights)
    return pad_scores(scores, present, samples.n_classes)


def fit_projection(rows: Floats, features: FeatureSet, seed: int) -> Projection | None:
    """The scaling and principal components that `features` asks for, from rows of shape (n, features)."""
    if not features.standardise:
        return None
    centre, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    # A feature that never varied says nothing, and its rounding noise must not be blown up.
    varies = spread > 1e-6 * np.abs(centre) + 1e-12
    scale = np.divide(
        1 if features.weights is None else features.weights, spread, np.zeros_like(spread), where=varies
    )
    scaling = Projection(
        centre=centre.astype(np.float32), scale=scale.astype(np.float32), squash=features.squash
    )
    if features.components is None or features.components >= min(rows.shape):
        return scaling
    axes = randomized_svd(scaling.apply(rows), features.components, n_iter=2, random_state=seed)[2]
    return dataclasses.replace(scaling, basis=axes.T.astype(np.float16))


def _thinned(windows: list[Floats], max_rows: int) -> list[Floats]:
    """Evenly spaced rows of each window, and at least one."""
    if sum(len(rows) for rows in windows) <= max_rows:
        return windows
    return [evenly(rows, max(1, max_rows // len(windows))) for rows in windows]
