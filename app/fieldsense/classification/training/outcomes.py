"""What a classifier said about files that it had not seen, and the figures that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.classifier import Classifier

_CALIBRATION_BINS = 10
_MOST_SUSPECTS = 10


class Outcome(NamedTuple):
    name: str
    label: int
    group: int
    probabilities: Floats
    candidates: Booleans
    answered: bool


def outcome_of(classifier: Classifier, windows: list[Floats], name: str, label: int, group: int) -> Outcome:
    classes = len(classifier.labels)
    probabilities, answered = classifier.judge(windows) or (np.full(classes, 1 / classes), False)
    return Outcome(
        name, label, group, probabilities, classifier.calibration.candidates(probabilities), answered
    )


@dataclass(frozen=True)
class Outcomes:
    """One row for each file. `labels` index `classes`."""

    classes: tuple[str, ...]
    names: list[str]
    labels: Integers
    groups: Integers
    probabilities: Floats
    candidates: Booleans
    answered: Booleans

    @classmethod
    def of(cls, classes: tuple[str, ...], outcomes: Sequence[Outcome]) -> "Outcomes":
        names, *columns = zip(*outcomes, strict=True)
        return cls(classes, list(names), *(np.array(column) for column in columns))

    @property
    def predicted(self) -> Integers:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def right(self) -> Booleans:
        return np.asarray(self.predicted == self.labels)

    def figures(self) -> dict[str, Any]:
        """Accuracy goes by the best-scoring label. What the gate refuses is counted beside it."""
        right, counts = self.right, np.bincount(self.labels, minlength=len(self.classes))
        present = np.flatnonzero(counts)
        recall = np.bincount(self.labels, right, len(self.classes))[present] / counts[present]
        return {
            "files": len(right),
            "accuracy": _share(right),
            "balanced_accuracy": _share(recall),
            "majority_baseline": round(float(counts.max() / len(right)), 4),
            "calibration_error": round(self.calibration_error(), 4),
            "candidate_coverage": _share(self.candidates[np.arange(len(right)), self.labels]),
            "mean_candidates": _share(self.candidates.sum(axis=1)),
            "unknown_rate": _share(~self.answered),
            "right_but_refused": _share(~self.answered[right]),
            "answered_accuracy": _share(right[self.answered]),
            "per_class": {
                self.classes[code]: {"files": int(counts[code]), "recall": round(float(share), 4)}
                for code, share in zip(present, recall, strict=True)
            },
        }

    def calibration_error(self) -> float:
        """The expected calibration error of the top probability, over bins of equal width."""
        confidence = self.probabilities.max(axis=1)
        bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        return float(np.abs(np.bincount(bins, confidence - self.right)).sum() / len(bins))

    def suspects(self) -> list[dict[str, Any]]:
        """The files most likely mislabelled: those given to another class with most confidence."""
        confidence = self.probabilities.max(axis=1)
        margin = confidence - self.probabilities[np.arange(len(confidence)), self.labels]
        predicted = self.predicted
        return [
            {
                "file": self.names[index],
                "label": self.classes[self.labels[index]],
                "predicted": self.classes[predicted[index]],
                "confidence": round(float(confidence[index]), 4),
            }
            for index in np.argsort(-margin, kind="stable")[:_MOST_SUSPECTS]
            if margin[index] > 0 and confidence[index] > 0.5
        ]


def _share(values: Floats | Booleans | Integers) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None
