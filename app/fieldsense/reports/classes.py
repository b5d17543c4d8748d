"""A classifier's findings: confusions, figures by class, reliability, separability and worst mistakes."""

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from fieldsense.arrays import Integers
from fieldsense.classification.training.findings import Findings, Sample
from fieldsense.classification.training.outcomes import Outcomes
from fieldsense.reports.charts import Cell, Chart, HeatMap, Series, axis
from fieldsense.reports.recall import recalls
from fieldsense.training.separability import separability

_BINS = 10
_MOST_MISTAKES = 15
_CLOSEST_PAIRS = 3
_MOST_DRAWN = 50
"""A matrix of more labels cannot be read, and its cost grows with their square."""


def class_sections(findings: Findings) -> dict[str, Any]:
    sections: dict[str, Any] = {"unit": findings.unit, "calibrated": findings.calibrated}
    if outcomes := findings.outcomes:
        counts = confusions(outcomes)
        sections |= {
            "confusion": _confusion_map(outcomes.classes, counts),
            "per_class": per_class(outcomes.classes, counts),
            "reliability": reliability(outcomes) if findings.calibrated else None,
            "mistakes": worst_mistakes(outcomes),
        }
    if findings.sample:
        sections |= _separability(findings.sample) | {"recalls": recalls(findings.sample)}
    return sections


def confusions(outcomes: Outcomes) -> Integers:
    """Counts by true class (rows) and answer (columns)."""
    size = len(outcomes.classes)
    return np.bincount(outcomes.labels * size + outcomes.predicted, minlength=size**2).reshape(size, size)


def per_class(classes: tuple[str, ...], counts: Integers) -> list[dict[str, Any]]:
    rows = []
    for code in np.flatnonzero(counts.sum(axis=1)):
        right, tested, given = counts[code, code], counts[code].sum(), counts[:, code].sum()
        wrong = np.where(np.arange(len(classes)) == code, 0, counts[code])
        rows.append(
            {
                "label": classes[code],
                "tested": tested,
                "recall": right / tested,
                "precision": right / given if given else None,
                "f1": 2 * right / (tested + given),
                "taken_for": f"{classes[wrong.argmax()]} ({wrong.max()})" if wrong.any() else "",
            }
        )
    return rows


def reliability(outcomes: Outcomes) -> Chart:
    confidence = outcomes.probabilities.max(axis=1)
    bins = np.unique(np.minimum((confidence * _BINS).astype(int), _BINS - 1), return_inverse=True)[1]
    sizes = np.bincount(bins)
    stated, right = np.bincount(bins, confidence) / sizes, np.bincount(bins, outcomes.right) / sizes
    edges = np.repeat(np.minimum(np.floor(stated * _BINS), _BINS - 1), 4) + np.tile(
        [0.1, 0.1, 0.9, 0.9], len(sizes)
    )
    bars = np.outer(sizes / sizes.sum(), [0, 1, 1, 0]).ravel()
    return Chart(
        "Reliability diagram",
        axis("confidence", [0, 1], spelling=".0%"),
        axis("share", [0, 1], spelling=".0%"),
        [
            Series("share of all answers", edges / _BINS, np.zeros(len(bars)), "faint", upper=bars),
            Series("perfect calibration", [0, 1], [0, 1], "guide"),
            Series("share right", stated, right, "c0", dots=True),
        ],
    )


def worst_mistakes(outcomes: Outcomes) -> list[dict[str, Any]]:
    """The wrong answers that lead the truth by most."""
    confidence, predicted = outcomes.probabilities.max(axis=1), outcomes.predicted
    of_truth = outcomes.probabilities[np.arange(len(confidence)), outcomes.labels]
    order = np.argsort(of_truth - confidence, kind="stable")
    return [
        {
            "file": outcomes.names[index],
            "label": outcomes.classes[outcomes.labels[index]],
            "predicted": outcomes.classes[predicted[index]],
            "confidence": confidence[index],
            "refused": not outcomes.answered[index],
        }
        for index in order[~outcomes.right[order]][:_MOST_MISTAKES]
    ]


def _confusion_map(classes: tuple[str, ...], counts: Integers) -> HeatMap:
    involved = counts.sum(axis=0) + counts.sum(axis=1)
    by_mistakes = np.argsort(2 * counts.diagonal() - involved, kind="stable")
    shown = sorted(by_mistakes[involved[by_mistakes] > 0][:_MOST_DRAWN].tolist())

    def cell(truth: int, answer: int) -> Cell:
        count, tested = counts[truth, answer], counts[truth].sum()
        if not count:
            return Cell("", 0, "")
        tip = f"{classes[truth]} answered as {classes[answer]}: {count} of {tested}"
        return Cell(str(count), 0.1 + 0.9 * count / tested, tip, "" if truth == answer else "wrong")

    return HeatMap([classes[code] for code in shown], [[cell(a, b) for b in shown] for a in shown])


def _least_apart(sample: Sample) -> Integers:
    """The labels whose mean rows lie nearest to another's."""
    present = np.unique(sample.labels)
    means = np.stack([sample.rows[sample.labels == label].mean(axis=0) for label in present])
    distances = euclidean_distances(means) + np.diag(np.full(len(present), np.inf))
    nearest: Integers = present[distances.min(axis=1).argsort(kind="stable")[:_MOST_DRAWN]]
    return nearest


def _separability(sample: Sample) -> dict[str, Any]:
    drawn = np.isin(sample.labels, _least_apart(sample))
    present, codes = np.unique(sample.labels[drawn], return_inverse=True)
    labels = [sample.classifier.labels[code] for code in present]
    matrix = separability(sample.rows[drawn], codes, seed=0)
    pairs = sorted(
        (matrix[a, b], labels[a], labels[b])
        for a, b in zip(*np.triu_indices(len(labels), 1), strict=True)
        if np.isfinite(matrix[a, b])
    )
    if not pairs:
        return {}
    reach = max(pairs[-1][0] - 0.5, 1e-3)

    def cell(a: int, b: int) -> Cell:
        if not np.isfinite(value := matrix[a, b]):
            return Cell("", 0, "")
        text = f"{value:.2f}".removeprefix("0") if value < 0.995 else f"{value:.1f}"
        return Cell(text, max(0, (value - 0.5) / reach), f"{labels[a]} and {labels[b]}: {value:.3f}")

    each = range(len(labels))
    return {
        "separability": HeatMap(labels, [[cell(a, b) for b in each] for a in each]),
        "closest": pairs[:_CLOSEST_PAIRS],
    }
