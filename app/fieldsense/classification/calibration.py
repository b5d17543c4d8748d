"""From a learner's scores to probabilities and a candidate set."""

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.parts import Part

_LEAST_LEAD = 1e-3
_MOST_REMOTE = 4


def remoteness(distances: Floats, near: float) -> Floats:
    """Distances in units of `near`, within the range that a calibration can have seen."""
    return np.asarray(np.clip(distances / near, 1, _MOST_REMOTE))


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


class Calibration(Part, kind="calibration"):
    """A softmax whose temperature rises with an input's distance from the training set."""

    temperature: float
    candidate_floor: float
    """The least probability that makes a label a candidate."""
    near: float = 1.0
    power: float = 0.0
    """Past the distance `near`, the temperature grows as this power of the distance."""
    ceiling: float = 1.0
    """The highest confidence that the model may claim."""

    def probabilities(
        self, scores: Floats, distances: Floats | None = None, ceilings: Floats | float = 1.0
    ) -> Floats:
        """From `scores` (inputs, labels), and optionally each input's distance and highest confidence."""
        scaled = scores.astype(np.float64) / self.temperature
        if distances is not None and self.power:
            scaled /= remoteness(distances, self.near)[:, None] ** self.power
        shares, even = softmax(scaled), 1 / scores.shape[-1]
        # What is over the ceiling is spread evenly, which keeps the labels in their order.
        allowed = np.maximum(np.minimum(ceilings, self.ceiling) - even, _LEAST_LEAD)
        kept = (allowed / np.maximum(shares.max(axis=-1) - even, allowed))[..., None]
        capped: Floats = kept * shares + (1 - kept) * even
        return capped

    def candidates(self, probabilities: Floats) -> Booleans:
        """The likeliest label is always one, even where that alone is right over nine times in ten."""
        floor = np.minimum(self.candidate_floor, probabilities.max(axis=-1, keepdims=True))
        chosen: Booleans = probabilities >= floor
        return chosen
