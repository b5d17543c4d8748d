"""What a scan needs of a sound model: the confidence of each label in each window."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.errors import UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.audio.windows import Cutter
from fieldsense.media.signals import Audio
from fieldsense.model.frontend import Frontend


class WindowScores(NamedTuple):
    confidences: Floats
    """Shape (windows, labels). A label at 0 is not reported, whatever the threshold."""
    familiar: Booleans
    """Shape (windows,). False where the sound is unlike anything that the model was trained on."""


class Detector:
    """Scores windows of `window_s` seconds at `rate`. It can be pickled, and shared among threads.

    `thresholds` is one confidence for all labels, or one for each.
    """

    scientific_names: Sequence[str] = ()
    batch_size = 1
    """How many windows `detect` scores most cheaply in one call."""

    def __init__(self, frontend: Frontend, labels: Sequence[str], thresholds: Floats | float) -> None:
        assert isinstance(frontend.extractor, AudioExtractor)
        assert frontend.windowing is not None
        self.frontend, self.labels = frontend, labels
        self.rate, self.shortest_s = frontend.extractor.rate, frontend.extractor.shortest_s
        self.window_s, self.hop_s = frontend.windowing.length_s, frontend.windowing.length_s
        self.thresholds: Floats = np.full(len(labels), thresholds, np.float64)

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        """Score windows that last from `shortest_s` to `window_s` seconds."""
        raise NotImplementedError

    def at_precision(self, precision: float) -> Floats:
        """The thresholds, shape (labels,), at which this share of held-out detections was right."""
        raise UsageError("this model holds no thresholds by precision: give a threshold, or train it again")

    def cutter(self) -> Cutter | None:
        """What cuts one channel into windows, for a detector that does not take them at even steps."""
        return None

    def find(self, name: str) -> int | None:
        """The index of the label that a user's table calls `name`, if there is one."""
        return self.labels.index(name) if name in self.labels else None

    def for_recording(self, start: datetime | None, position: tuple[float, float] | None) -> "Detector":
        """The detector for a recording of this time and (latitude, longitude). Most have no use for them."""
        return self
