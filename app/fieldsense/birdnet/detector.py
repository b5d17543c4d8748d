"""BirdNET's confidences in windows, for the species that the options and the recording allow."""

from collections.abc import Sequence
from copy import copy
from datetime import date, datetime

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.birdnet.extractors import LOGIT_LIMIT, LOGITS_FRONTEND, window_logits
from fieldsense.birdnet.files import birdnet_folder, has_range_model
from fieldsense.birdnet.names import names_in
from fieldsense.birdnet.network import BATCH
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.birdnet.range import expected_species, week_of
from fieldsense.detection.base import Detector, WindowScores
from fieldsense.errors import UsageError
from fieldsense.media.signals import Audio
from fieldsense.media.warnings import warn

THRESHOLD = 0.25
"""The least confidence that BirdNET-Analyzer reports by default."""
# Below this, thousands of labels would pass in every window.
_LEAST_REPORTED = 0.01


class BirdnetDetector(Detector):
    """`allowed` marks the labels that it reports, shape (6522,)."""

    batch_size = BATCH

    def __init__(self, options: BirdnetOptions) -> None:
        names = names_in(birdnet_folder())
        super().__init__(LOGITS_FRONTEND, names.common(options.language), THRESHOLD)
        self.scientific_names, self._options = names.scientific, options
        self._listed: Booleans = np.ones(len(self.labels), bool)
        listed, self._list_warnings = names.chosen(options.species)
        if listed:
            self._listed = np.isin(np.arange(len(self.labels)), listed)
        self.allowed = self._listed
        if options.lat is not None and options.lon is not None:
            self.allowed = self._expected((options.lat, options.lon), options.day())

    def detect(self, windows: Sequence[Audio]) -> WindowScores:
        scores = confidences(window_logits(windows))
        scores *= self.allowed & (scores >= _LEAST_REPORTED)
        return WindowScores(scores, np.ones(len(windows), bool))

    def at_precision(self, precision: float) -> Floats:
        raise UsageError(
            f"BirdNET's precision at your site is not known: give a threshold, such as {THRESHOLD}"
        )

    def find(self, name: str) -> int | None:
        return names_in(birdnet_folder()).find(name)

    def for_recording(
        self, start: datetime | None, position: tuple[float, float] | None
    ) -> "BirdnetDetector":
        """Narrowed to the species that are expected there and then. What the user gave counts first."""
        options, narrowed = self._options, copy(self)
        for warning in self._list_warnings:
            warn(warning)
        # A recorder that was never switched to the right time counts from 1970 or 2000.
        day = options.day() or (start if start and start.year > 2000 else None)
        if options.lat is not None and options.lon is not None:
            narrowed.allowed = self._expected((options.lat, options.lon), day)
        # A recorder without a satellite fix writes zeros.
        elif position and any(position) and not options.anywhere and self._listed.all():
            if not has_range_model(birdnet_folder()):
                warn("its position is not used without the range model: run `fieldsense fetch birdnet`")
                return self
            narrowed.allowed = self._expected(position, day)
            warn(
                f"only the {narrowed.allowed.sum()} species expected at the recording's own position "
                f"({position[0]:.2f}, {position[1]:.2f}) count; the option `anywhere` lifts that"
            )
        elif options.date:
            warn("the date is not used without a position: give lat and lon")
        return narrowed

    def _expected(self, position: tuple[float, float], day: date | None) -> Booleans:
        return self._listed & expected_species(birdnet_folder(), *position, week_of(day))


def confidences(logits: Floats) -> Floats:
    """BirdNET-Analyzer's confidence at its default sensitivity: each label on its own, from 0 to 1."""
    confidence: Floats = 1 / (1 + np.exp(-np.clip(logits.astype(np.float64), -LOGIT_LIMIT, LOGIT_LIMIT)))
    return confidence
