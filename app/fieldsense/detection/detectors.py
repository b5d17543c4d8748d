"""The detector of each kind of sound model."""

from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.detector import BirdnetDetector
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.speech import UtteranceCutter
from fieldsense.detection.base import Detector, WindowScores
from fieldsense.detection.labels import LabelDetector
from fieldsense.media.audio.windows import Cutter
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
    if model.predictor.detector is None:
        return _SingleLabelDetector(model.predictor, model.card["domain"])
    return _ManyLabelDetector(model.predictor, model.predictor.detector)


class _ManyLabelDetector(Detector):
    """Each label on its own. A window is unknown if nothing is detected and the classifier refuses it."""

    def __init__(self, classifier: Classifier, detector: LabelDetector) -> None:
        super().__init__(classifier.frontend, detector.labels, detector.default_thresholds)
        self._classifier, self._detector = classifier, detector

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        scores = WindowScores(np.zeros((len(windows), len(self.labels))), np.ones(len(windows), bool))
        for index, window in enumerate(windows):
            rows, scores.confidences[index] = self._detector.measure(self.frontend, window)
            if (scores.confidences[index] < self.thresholds).all():
                prediction = self._classifier.classify([rows] if len(rows) else [])
                scores.familiar[index] = prediction is not None and prediction.familiar
        return scores

    def at_precision(self, precision: float) -> Floats:
        return self._detector.thresholds_at(precision)


class _SingleLabelDetector(Detector):
    """The classifier's likeliest label in each window, for speech and for older model files."""

    def __init__(self, classifier: Classifier, domain: str) -> None:
        # Calibration on n files leaves a doubt of 1 / (n + 2) even in clear cases. Those must still pass.
        reachable = round(1 - 2 / (len(classifier.seen) + 2), 3)
        threshold = max(_LIKELIER_THAN_NOT, min(_THRESHOLDS.get(domain, 0), reachable))
        if classifier.speech:
            # Every utterance is listed, with whatever confidence it has.
            threshold = round(1 / len(classifier.labels), 3)
        super().__init__(classifier.frontend, classifier.labels, threshold)
        self._classifier = classifier

    def cutter(self) -> Cutter | None:
        return UtteranceCutter(self.rate) if self._classifier.speech else None

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        scores = WindowScores(np.zeros((len(windows), len(self.labels))), np.zeros(len(windows), bool))
        for index, window in enumerate(windows):
            prediction = self._classifier.classify(self.frontend.extract(window))
            if prediction and prediction.familiar:
                label = int(prediction.probabilities.argmax())
                scores.familiar[index] = True
                if not is_background(self.labels[label]):
                    scores.confidences[index, label] = prediction.probabilities[label]
        return scores
