"""What a classifier said about files that it had not seen, and the figures that follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.classifier import Classifier
from fieldsense.datasets.examples import Example
from fieldsense.model.background import is_background

_CALIBRATION_BINS = 10
_MOST_SUSPECTS = 10
_ONE_IN_A_HUNDRED = 2.33
# So few files can be all right by luck, but they are no sign that nothing was learnt.
_NEARLY_ALL = 0.9


class Figures(TypedDict):
    """Shares from 0 to 1. Those of candidates and confidence are of the answered files: None without any."""

    files: int
    reply_accuracy: float
    balanced_reply_accuracy: float
    accuracy: float
    balanced_accuracy: float
    majority_baseline: float
    mean_confidence: float | None
    calibration_error: float
    candidate_coverage: float | None
    mean_candidates: float | None
    unknown_rate: float
    right_but_refused: float | None
    answered_accuracy: float | None
    untested: list[str]
    per_class: dict[str, dict[str, float]]


class Outcome(NamedTuple):
    name: str
    label: int
    group: int
    probabilities: Floats
    candidates: Booleans
    answered: bool


def outcome_of(classifier: Classifier, windows: list[Floats], example: Example, group: int) -> Outcome:
    """Where a sound holds several labels, any of them is the right answer."""
    labels = classifier.labels
    probabilities, answered = classifier.classify(windows) or (np.full(len(labels), 1 / len(labels)), False)
    best = labels[probabilities.argmax()]
    truth = labels.index(best if best in example.also else example.label)
    candidates = classifier.calibration.candidates(probabilities)
    return Outcome(example.name, truth, group, probabilities, candidates, answered)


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

    @property
    def replied_right(self) -> Booleans:
        """Whether the user is told the truth. A refusal is wrong, unless it is of background."""
        background = np.array([is_background(label) for label in self.classes])[self.labels]
        return np.where(self.answered, self.right, background)

    def figures(self) -> Figures:
        """`accuracy` goes by the best-scoring label, and `reply_accuracy` by what a user would be told."""
        right, answered, counts = self.right, self.answered, np.bincount(self.labels)
        present, recall = np.flatnonzero(counts), self._recall(right)
        covered = self.candidates[np.arange(len(right)), self.labels]
        return {
            "files": len(right),
            "reply_accuracy": _mean(self.replied_right),
            "balanced_reply_accuracy": _mean(self._recall(self.replied_right)),
            "accuracy": _mean(right),
            "balanced_accuracy": _mean(recall),
            "majority_baseline": round(float(counts.max() / len(right)), 4),
            "mean_confidence": _share(self.probabilities.max(axis=1)[answered]),
            "calibration_error": round(self.calibration_error(), 4),
            "candidate_coverage": _share(covered[answered]),
            "mean_candidates": _share(self.candidates.sum(axis=1)[answered]),
            "unknown_rate": _mean(~answered),
            "right_but_refused": _share(~answered[right]),
            "answered_accuracy": _share(right[answered]),
            "untested": [label for code, label in enumerate(self.classes) if code not in present],
            "per_class": {
                self.classes[code]: {"files": int(counts[code]), "recall": round(float(share), 4)}
                for code, share in zip(present, recall, strict=True)
            },
        }

    def answers(self) -> dict[str, dict[str, int]]:
        """For each true label, how many files were given each label. Refused files are left out."""
        found: dict[str, Counter[str]] = {self.classes[code]: Counter() for code in np.unique(self.labels)}
        for truth, given in zip(self.labels[self.answered], self.predicted[self.answered], strict=True):
            found[self.classes[truth]][self.classes[given]] += 1
        return {label: dict(counts.most_common()) for label, counts in found.items()}

    def tests_a_choice(self) -> bool:
        """Files of one label say nothing of how well the labels are told apart."""
        return len(np.unique(self.labels)) > 1

    def beats_guessing(self) -> bool:
        """Whether the balanced accuracy is above chance by more than luck gives one time in a hundred."""
        counts = np.unique(self.labels, return_counts=True)[1]
        chance = 1 / len(counts)
        spread = np.sqrt((chance * (1 - chance) / counts).sum()) / len(counts)
        return bool(self._recall(self.right).mean() > min(chance + _ONE_IN_A_HUNDRED * spread, _NEARLY_ALL))

    def _recall(self, right: Booleans) -> Floats:
        codes = np.unique(self.labels, return_inverse=True)[1]
        return np.asarray(np.bincount(codes, right) / np.bincount(codes))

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


def _mean(values: Floats | Booleans | Integers) -> float:
    return round(float(values.mean()), 4)


def _share(values: Floats | Booleans | Integers) -> float | None:
    return _mean(values) if len(values) else None
