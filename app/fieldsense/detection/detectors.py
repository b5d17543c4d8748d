"""The detector of each kind of sound model."""

from collections.abc import Sequence

import numpy as np

from fieldsense.birdnet.detector import BirdnetDetector
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.classification.classifier import Classifier
from fieldsense.detection.base import Detector, WindowScores
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.model import Model
from fieldsense.options import Options

# In the field most windows hold nothing, so a rare mistake on each adds up.
_THRESHOLDS = {"birdsong": 0.99, "targets": 0.99}
_LIKELIER_THAN_NOT = 0.5


def detector_for(model: Model, options: Options | None = None) -> Detector:
    """The detector of a sound model. Only BirdNET has a use for the scan's `options`."""
    if not isinstance(model.predictor, Classifier):
        return BirdnetDetector(options if isinstance(options, BirdnetOptions) else BirdnetOptions())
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
