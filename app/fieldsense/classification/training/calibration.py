"""Fit a calibration to scores from groups that the learner had not seen."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.calibration import Calibration, softmax

_COVERAGE = 0.9


def fit_calibration(scores: Floats, labels: Integers) -> Calibration:
    """`scores` is (files, classes). With no files to go by, the calibration claims little."""
    if not len(scores):
        return Calibration(temperature=1.0, candidate_floor=0.0)
    scores = scores.astype(np.float64)
    temperature = _temperature(scores, labels)
    probabilities = softmax(scores / temperature)
    of_truth = probabilities[np.arange(len(labels)), labels]
    # The likeliest label is a candidate under any floor.
    needed = np.sort(np.where(probabilities.argmax(axis=1) == labels, 1.0, of_truth))
    # The split-conformal rank, which keeps the promise on small sets too.
    misses = max(0, math.floor((1 - _COVERAGE) * (len(labels) + 1)) - 1)
    return Calibration(temperature=temperature, candidate_floor=float(needed[misses]))


def _temperature(scores: Floats, labels: Integers) -> float:
    files, classes = scores.shape
    # Laplace's rule: n files all right do not prove more than (n + 1) / (n + 2).
    doubt = 1 / (files + 2)
    targets = np.full(scores.shape, doubt / (classes - 1))
    targets[np.arange(files), labels] = 1 - doubt
    unit = math.log(float(np.ptp(scores, axis=1).mean()) + 1e-12)
    best = minimize_scalar(
        lambda log_t: -(targets * log_softmax(scores / math.exp(log_t), axis=1)).sum(),
        bounds=(unit - 8, unit + 5),
        method="bounded",
    )
    return math.exp(best.x)
