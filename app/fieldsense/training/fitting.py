"""Fit one classifier, start to finish, on the examples that it is given and no others."""

from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.model.classifier import Classifier, pool
from fieldsense.training.calibration import fit_calibration
from fieldsense.training.description import CorpusFeatures
from fieldsense.training.projection import fit_projection
from fieldsense.training.tuning import Fit, Samples, fit_classifier
from fieldsense.tuners.method import Method


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    fit: Fit
    samples: Samples


def fit_on(described: CorpusFeatures, indices: Integers, method: Method, seed: int) -> Fitted:
    corpus, features = described.corpus, described.features
    frontend, examples = described.for_learning(indices)
    windows = _thinned(
        [rows for each in examples for rows in (*each.windows, *each.copies)], features.max_rows
    )
    if not windows:
        raise UsageError("no file holds anything that these features can describe")
    sizes = np.array([len(rows) for rows in windows])
    per_example = np.array([len(each.windows) + len(each.copies) for each in examples])
    owners = np.repeat(np.repeat(indices, per_example), sizes)
    rows = np.concatenate(windows)
    projection = fit_projection(rows, features, seed)
    samples = Samples(
        rows=rows if projection is None else projection.apply(rows),
        labels=corpus.labels[owners],
        groups=corpus.groups[owners],
        files=owners,
        n_classes=len(corpus.classes),
    )
    fit = fit_classifier(samples, method, seed=seed)

    # Calibrate on the unaltered windows of each example, pooled as they will be in prediction.
    by_window = np.add.reduceat(fit.held_out, np.cumsum(sizes) - sizes) / sizes[:, None]
    own_windows = [
        slice(first, first + len(each.windows))
        for first, each in zip(np.cumsum(per_example) - per_example, examples, strict=True)
    ]
    usable = np.flatnonzero(corpus.judgeable(indices) & [bool(each.windows) for each in examples])
    scores = np.array([pool(by_window[own_windows[position]], features.focus) for position in usable])
    classifier = Classifier(
        labels=corpus.classes,
        frontend=frontend,
        projection=projection,
        scorer=fit.scorer,
        focus=features.focus,
        calibration=fit_calibration(scores, corpus.labels[indices[usable]]),
        seen=np.unique([corpus.prints[index].short_hash for index in indices]),
    )
    return Fitted(classifier, fit, samples)


def _thinned(windows: list[Floats], max_rows: int) -> list[Floats]:
    """Evenly spaced rows of each window, and at least one."""
    if sum(len(rows) for rows in windows) <= max_rows:
        return windows
    share = max(1, max_rows // len(windows))
    return [
        rows[((np.arange(share) + 0.5) * len(rows) / share).astype(int)] if len(rows) > share else rows
        for rows in windows
    ]
