"""Fit one classifier, start to finish, on the examples that it is given and no others."""

import dataclasses
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier, pool_windows
from fieldsense.classification.projection import Projection
from fieldsense.classification.training.calibration import anchored_gate, bounded, fit_calibration
from fieldsense.classification.training.extraction import CorpusFeatures, evenly
from fieldsense.errors import UsageError
from fieldsense.features.feature_set import FeatureSet
from fieldsense.training.tuning import Fit, Samples, fit_classifier
from fieldsense.tuners.method import Method


class Fitted(NamedTuple):
    classifier: Classifier
    fit: Fit
    samples: Samples


def fit_on(extracted: CorpusFeatures, indices: Integers, method: Method, seed: int) -> Fitted:
    """Fit projection, learner, calibration and gate to the examples at `indices` of the corpus."""
    corpus, features = extracted.corpus, extracted.features
    labels = len(corpus.classes)
    frontend, examples = extracted.for_learning(indices)
    foreign = extracted.foreign(frontend)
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

    distances = np.zeros(len(rows))
    gate, distances[own] = anchored_gate(
        samples.rows[own], samples.groups[own], len(indices), features.refusals, seed
    )
    sums = np.add.reduceat(np.column_stack([fit.held_out, distances]), np.cumsum(sizes) - sizes)
    measured = np.split(sums / sizes[:, None], np.cumsum(counts))
    usable = np.flatnonzero(corpus.judgeable(indices) & [bool(each.windows) for each in examples])
    pooled = np.reshape(
        [
            pool_windows(measured[i][: len(examples[i].windows)], features.focus, corpus.classes)
            for i in usable
        ],
        (len(usable), sums.shape[1]),
    )
    truth = corpus.labels[indices[usable]]
    right = pooled[pooled[:, :labels].argmax(axis=1) == truth]
    classifier = Classifier(
        labels=corpus.classes,
        frontend=frontend,
        projection=projection,
        scorer=fit.scorer,
        focus=features.focus,
        calibration=fit_calibration(pooled[:, :labels], truth),
        gate=bounded(gate, right[:, :-1], right[:, -1], features.refusals, labels),
        seen=np.unique([corpus.prints[index].short_hash for index in indices]),
    )
    return Fitted(classifier, fit, samples)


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
