"""From a learner's scores to probabilities and a candidate set."""

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.parts import Part


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


class Calibration(Part, kind="calibration"):
    temperature: float
    candidate_floor: float
    """The least probability that makes a label a candidate."""

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores.astype(np.float64) / self.temperature)

    def candidates(self, probabilities: Floats) -> Booleans:
        """The likeliest label is always one, even where that alone is right over nine times in ten."""
        floor = np.minimum(self.candidate_floor, probabilities.max(axis=-1, keepdims=True))
        chosen: Booleans = probabilities >= floor
        return chosen
