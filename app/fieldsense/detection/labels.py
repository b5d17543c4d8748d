"""The part of a sound model that asks of each label whether it is in a window."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.reply import Heard
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.limits import Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import Source
from fieldsense.model.frontend import Frontend
from fieldsense.parts import Part
from fieldsense.scorers import LinearScorer

# One or two windows are a clip, whose labels `heard` lists.
_FEWEST_MIXED_WINDOWS = 3
_MOST_LABELS_NAMED = 5
_PRIOR_WEIGHT = 0.8


class FeatureMap(Part, kind="feature-map"):
    """Standardises rows and scales them to unit length, so that faint and loud calls score alike.

    A few dozen features are too few for a linear score. Those go through `basis` first, to random Fourier
    features (Rahimi and Recht, 2007), which stand in for an RBF kernel.
    """

    centre: Floats
    scale: Floats
    basis: Floats | None = None

    def apply(self, rows: Floats) -> Floats:
        mapped = np.subtract(rows, self.centre, dtype=np.float32)
        mapped *= self.scale
        if self.basis is not None:
            angles = mapped @ self.basis
            mapped = np.hstack([np.cos(angles), np.sin(angles)])
        mapped /= np.sqrt(np.vecdot(mapped, mapped))[:, None] + 1e-20
        return mapped


class LabelDetector(Part, kind="label-detector"):
    """A linear score, a calibration and thresholds for each label, so that a window may hold several."""

    labels: tuple[str, ...]
    feature_map: FeatureMap
    scorer: LinearScorer
    slope: float
    offsets: Floats
    """A label's confidence is the logistic function of `slope * score + offset`."""
    precisions: Floats
    thresholds: Floats
    """Shape (precisions, labels): the confidence at which held-out windows reached each precision."""
    precision: float
    """The one that is used unless a scan asks for another."""
    segmented: bool = False
    """Whether a window's segments are scored too. It takes labels with times to learn that."""
    prior: LinearScorer | None = None
    """The extractor's own log-odds for the first labels, which are added to what was learnt."""

    def thresholds_at(self, precision: float | None = None) -> Floats:
        """Shape (labels,)."""
        wanted = self.precision if precision is None else precision
        return np.array([np.interp(wanted, self.precisions, each) for each in self.thresholds.T]).round(3)

    @cached_property
    def default_thresholds(self) -> Floats:
        """Kept, since every prediction needs them."""
        return self.thresholds_at()

    def confidences(self, rows: Floats) -> Floats:
        """Shape (labels,), from the rows that `detector_rows` gives for one window."""
        scores = pooled(self.scorer.scores(self.feature_map.apply(rows)))
        if self.prior is not None:
            scores[: len(self.prior.bias)] += prior_scores(self.prior, rows)
        return logistic(self.slope * scores + self.offsets)

    def measure(self, frontend: Frontend, window: Audio) -> tuple[Floats, Floats]:
        """The rows of `extract` and each label's confidence, from one pass over a window."""
        extractor = frontend.extractor
        assert isinstance(extractor, AudioExtractor)
        rows = extractor.extract_segments(window) if self.segmented else extractor.extract(window)
        if not len(rows):
            return rows, np.zeros(len(self.labels))
        return rows[:1] if self.segmented else rows, self.confidences(detector_rows(extractor, rows))


def detector_rows(extractor: AudioExtractor, rows: Floats) -> Floats:
    """One window's rows as a detector takes them. Frames become their means and standard deviations."""
    return (
        np.hstack([rows.mean(axis=0), rows.std(axis=0)])[None] if extractor.by_frame and len(rows) else rows
    )


def prior_scores(prior: LinearScorer, rows: Floats) -> Floats:
    """On the scale of the learnt scores. The log-odds are softened, since they are low for faint calls."""
    return _PRIOR_WEIGHT * logistic(prior.scores(rows[:1])[0] / 2)


def pooled(scores: Floats) -> Floats:
    """One score a label, from those of a window and its segments. A brief call counts by its own segment."""
    return np.asarray((scores[0] + scores[1:].max(axis=0)) / 2 if len(scores) > 1 else scores[0])


def logistic(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2))


class Hearing:
    """Notes what a detector hears in a recording, while a classifier goes through its windows."""

    def __init__(self, detector: LabelDetector, frontend: Frontend) -> None:
        self._detector, self._frontend = detector, frontend
        self._thresholds = detector.default_thresholds
        self._best = np.zeros(len(detector.labels))
        self._leads = np.zeros(len(detector.labels), np.int64)
        self._windows = 0

    def rows(self, source: Source, limits: Limits) -> Iterator[Floats]:
        """The same as `Frontend.extract_file`."""
        for window in self._frontend.read_windows(source, limits):
            assert isinstance(window, Audio)
            rows, confidences = self._detector.measure(self._frontend, window)
            if len(rows):
                self._windows += 1
                self._best = np.maximum(self._best, confidences)
                self._leads[confidences.argmax()] += confidences.max() >= self._thresholds.min(initial=0.5)
                yield rows

    def labels(self) -> list[Heard]:
        """Every label that passed its threshold in some window, surest first."""
        return [
            {"label": self._detector.labels[index], "confidence": float(self._best[index])}
            for index in np.argsort(-self._best, kind="stable")
            if self._best[index] >= self._thresholds[index]
        ]

    def warnings(self) -> list[str]:
        """Says so if different labels lead in different parts of a long recording."""
        leading = [index for index in np.argsort(-self._leads, kind="stable") if self._leads[index]]
        if len(leading) < 2 or self._windows < _FEWEST_MIXED_WINDOWS:
            return []
        named = (
            f"{self._detector.labels[index]} in {self._leads[index]}"
            for index in leading[:_MOST_LABELS_NAMED]
        )
        return [
            f"the recording is mixed, so one label cannot describe it: of its {self._windows} windows, "
            f"the likeliest sound is {', '.join(named)}. Scan it to see what is heard when"
        ]
