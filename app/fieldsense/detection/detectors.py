"""The detector of each kind of sound model."""

from collections.abc import Sequence

import numpy as np

from fieldsense.birdnet import predictor as birdnet
from fieldsense.classification.classifier import Classifier
from fieldsense.detection.base import Detector, WindowScores
from fieldsense.errors import UsageError
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.model import Model

# In the field most windows hold nothing, so a rare mistake on each adds up.
_THRESHOLDS = {"birdsong": 0.99, "targets": 0.99}
_LIKELIER_THAN_NOT = 0.5
# Below this, thousands of BirdNET's labels would pass in every window.
_LEAST_REPORTED = 0.01


def detector_for(model: Model, species: Sequence[str] = ()) -> Detector:
    """The detector of a sound model. `species` narrows BirdNET's labels, and no other model takes it."""
    if isinstance(model.predictor, birdnet.Birdnet):
        return _BirdnetDetector(model.predictor, species)
    if species:
        raise UsageError(f"the model {model.name} does not take the option species")
    assert isinstance(model.predictor, Classifier)
    return _SingleLabelDetector(model.predictor, model.card["domain"])


class _SingleLabelDetector(Detector):
    """The classifier's likeliest label in each window."""

    def __init__(self, classifier: Classifier, domain: str) -> None:
        # Calibration on n files leaves a doubt of 1 / (n + 2) even in clear cases. Those must still pass.
        reachable = round(1 - 2 / (len(classifier.seen) + 2), 3)
        threshold = max(_LIKELIER_THAN_NOT, min(_THRESHOLDS.get(domain, 0), reachable))
        super().__init__(classifier.frontend, classifier.labels, threshold)
        self._classifier = classifier

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        scores = WindowScores(np.zeros((len(windows), len(self.labels))), np.zeros(len(windows), bool))
        for index, window in enumerate(windows):
            verdict = self._classifier.judge(self.frontend.extract(window))
            if verdict and verdict.familiar:
                label = int(verdict.probabilities.argmax())
                scores.familiar[index] = True
                if not is_background(self.labels[label]):
                    scores.confidences[index, label] = verdict.probabilities[label]
        return scores


class _BirdnetDetector(Detector):
    def __init__(self, predictor: birdnet.Birdnet, species: Sequence[str]) -> None:
        super().__init__(predictor.frontend, predictor.labels, birdnet.THRESHOLD)
        self.scientific_names, self._allowed = predictor.scientific_names, predictor.allowed(species)

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        confidences = np.array([birdnet.confidences(self.frontend.extractor.extract(w)[0]) for w in windows])
        confidences *= self._allowed & (confidences >= _LEAST_REPORTED)
        return WindowScores(confidences, np.ones(len(windows), bool))
