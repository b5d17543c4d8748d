"""What each kind of sound model hears in one window."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fieldsense.birdnet import predictor as birdnet
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import UsageError
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.frontend import Frontend
from fieldsense.model.model import Model

# In the field most windows hold nothing, so a rare mistake on each adds up. See docs/scanning.md.
_THRESHOLDS = {"birdsong": 0.99, "targets": 0.99}
_LIKELIER_THAN_NOT = 0.5
# Below this, thousands of BirdNET's labels would pass in every window.
_LEAST_REPORTED = 0.01


class Listener(Protocol):
    frontend: Frontend
    labels: Sequence[str]
    scientific_names: Sequence[str]
    default_threshold: float

    def hear(self, window: Audio, threshold: float) -> list[tuple[int, float]]:
        """The index and confidence of each label that reaches the threshold, surest first."""


def listener_for(model: Model, species: Sequence[str]) -> Listener:
    if isinstance(model.predictor, birdnet.Birdnet):
        return _BirdnetListener(model.predictor, species)
    if species:
        raise UsageError(f"the model {model.name} does not take the option species")
    assert isinstance(model.predictor, Classifier)
    return _ClassifierListener(model.predictor, _default_threshold(model.card["domain"], model.predictor))


def _default_threshold(domain: str, classifier: Classifier) -> float:
    # Calibration on n files leaves a doubt of 1 / (n + 2) even in clear cases. Those must still pass.
    reachable = round(1 - 2 / (len(classifier.seen) + 2), 3)
    return max(_LIKELIER_THAN_NOT, min(_THRESHOLDS.get(domain, _LIKELIER_THAN_NOT), reachable))


class _ClassifierListener(Listener):
    """One label a window at most."""

    def __init__(self, classifier: Classifier, default_threshold: float) -> None:
        self.frontend, self.labels, self.scientific_names = classifier.frontend, classifier.labels, ()
        self.default_threshold = default_threshold
        self._classifier = classifier

    def hear(self, window: Audio, threshold: float) -> list[tuple[int, float]]:
        verdict = self._classifier.judge(self.frontend.extract(window))
        if verdict is None or not verdict.familiar:
            return []
        label = int(verdict.probabilities.argmax())
        confidence = float(verdict.probabilities[label])
        return [] if confidence < threshold or is_background(self.labels[label]) else [(label, confidence)]


class _BirdnetListener(Listener):
    """Each label on its own, so that a window may hold several."""

    def __init__(self, predictor: birdnet.Birdnet, species: Sequence[str]) -> None:
        self.frontend, self.labels = predictor.frontend, predictor.labels
        self.scientific_names = predictor.scientific_names
        self.default_threshold = birdnet.THRESHOLD
        self._allowed = predictor.allowed(species)

    def hear(self, window: Audio, threshold: float) -> list[tuple[int, float]]:
        if not (described := self.frontend.extract(window)):
            return []
        confidences = birdnet.confidences(described[0][0])
        heard = np.flatnonzero(self._allowed & (confidences >= max(threshold, _LEAST_REPORTED)))
        return [(int(label), float(confidences[label])) for label in heard[np.argsort(-confidences[heard])]]
