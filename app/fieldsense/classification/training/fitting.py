"""Fit one classifier, start to finish, on the examples that it is given and no others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.classifier import Classifier, window_weights
from fieldsense.classification.training.calibration import fit_calibration
from fieldsense.classification.training.extraction import CorpusFeatures, Described
from fieldsense.classification.training.gate import anchored_gate, bounded
from fieldsense.classification.training.projection import fit_projection
from fieldsense.errors import UsageError
from fieldsense.training.tuning import Fit, Samples, fit_classifier
from fieldsense.tuners.method import Method


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    fit: Fit
    samples: Samples


def fit_on(described: CorpusFeatures, indices: Integers, method: Method, seed: int) -> Fitted:
    corpus, features = described.corpus, described.features
    labels = len(corpus.classes)
    frontend, examples = described.for_learning(indices)
    foreign = described.foreign(frontend)
    layout = _Layout.of(examples, foreign, features.max_rows)
    rows = np.concatenate(layout.windows)
    own = slice(layout.own_rows)
    projection = fit_projection(rows[own], features, seed)
    # Each foreign window is a file and a group of its own, in one more class.
    foreign_groups = corpus.groups.max() + 1 + np.arange(len(foreign))
    samples = Samples(
        rows=rows if projection is None else projection.apply(rows),
        labels=np.append(corpus.labels[indices], np.full(len(foreign), labels))[layout.files],
        groups=np.append(corpus.groups[indices], foreign_groups)[layout.files],
        files=layout.files,
        n_classes=labels + bool(foreign),
    )
    fit = fit_classifier(samples, method, seed=seed)

    row_distances = np.zeros(len(rows))
    gate, row_distances[own] = anchored_gate(
        samples.rows[own], samples.groups[own], len(indices), features.refusals, seed
    )
    usable = np.flatnonzero(corpus.judgeable(indices) & [bool(each.windows) for each in examples])
    scores, distances = layout.pooled(usable, fit.held_out, row_distances, features.focus, corpus.classes)
    truth = corpus.labels[indices[usable]]
    right = scores[:, :labels].argmax(axis=1) == truth
    classifier = Classifier(
        labels=corpus.classes,
        frontend=frontend,
        projection=projection,
        scorer=fit.scorer,
        focus=features.focus,
        calibration=fit_calibration(scores[:, :labels], truth),
        gate=bounded(gate, scores[right], distances[right], features.refusals, labels),
        seen=np.unique([corpus.prints[index].short_hash for index in indices]),
    )
    return Fitted(classifier, fit, samples)


@dataclass(frozen=True)
class _Layout:
    """The training rows in order: each example's windows and then its copies', and last the foreign ones."""

    windows: list[Floats]
    files: Integers
    """For each row, the position of its example."""
    unaltered: list[slice]
    """For each example, where its own windows are."""
    own_rows: int

    @classmethod
    def of(cls, examples: list[Described], foreign: list[Floats], max_rows: int) -> "_Layout":
        own = [rows for each in examples for rows in (*each.windows, *each.copies)]
        if not own:
            raise UsageError("no file holds anything that these features can describe")
        windows = _thinned(own + foreign, max_rows)
        counts = [len(each.windows) + len(each.copies) for each in examples] + [1] * len(foreign)
        files = np.repeat(np.repeat(np.arange(len(counts)), counts), [len(rows) for rows in windows])
        firsts = np.cumsum(counts) - counts
        unaltered = [
            slice(first, first + len(each.windows)) for first, each in zip(firsts, examples, strict=False)
        ]
        return cls(windows, files, unaltered, int((files < len(examples)).sum()))

    def pooled(
        self, examples: Integers, scores: Floats, distances: Floats, focus: float, labels: Sequence[str]
    ) -> tuple[Floats, Floats]:
        """The rows' scores and distances for each of these examples, pooled as prediction pools them."""
        sizes = np.array([len(rows) for rows in self.windows])
        by_window = (
            np.add.reduceat(np.column_stack([scores, distances]), np.cumsum(sizes) - sizes) / sizes[:, None]
        )
        pooled = np.empty((len(examples), by_window.shape[1]))
        for position, example in enumerate(examples):
            windows = by_window[self.unaltered[example]]
            pooled[position] = window_weights(windows[:, :-1], focus, labels) @ windows
        return pooled[:, :-1], pooled[:, -1]


def _thinned(windows: list[Floats], max_rows: int) -> list[Floats]:
    """Evenly spaced rows of each window, and at least one."""
    if sum(len(rows) for rows in windows) <= max_rows:
        return windows
    share = max(1, max_rows // len(windows))
    return [
        rows[((np.arange(share) + 0.5) * len(rows) / share).astype(int)] if len(rows) > share else rows
        for rows in windows
    ]
