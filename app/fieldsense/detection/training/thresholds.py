"""From held-out scores to confidences, and to the threshold of each label for each precision.

Throughout, `truth` is (windows, labels), with NaN where nobody has said, and `weights` is (windows,).
"""

import numpy as np
from scipy.optimize import minimize

from fieldsense.arrays import Floats
from fieldsense.detection.labels import logistic

PRECISIONS = np.array([0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99])

# With nothing held out, a score of 0.4 on targets of 0 and 1 is even odds. Each has a standard deviation.
_SLOPE, _SLOPE_SPREAD = 10.0, 4.0
_OFFSET, _OFFSET_SPREAD = -4.0, 2.0
_LABEL_SPREAD = 0.5
# A label's precision is its own and that of all labels in equal parts once it has this many detections.
_SHRINKAGE = 40
_STEPS = 200


def fit_calibration(scores: Floats, truth: Floats, weights: Floats) -> tuple[float, Floats]:
    """Logistic regression with one slope, and an offset for each label that is shrunk to a common one."""
    counted, heard = weights[:, None] * ~np.isnan(truth), np.nan_to_num(truth)
    labels = truth.shape[1]
    means = np.array([_SLOPE, _OFFSET, *[0] * labels])
    spreads = np.array([_SLOPE_SPREAD, _OFFSET_SPREAD, *[_LABEL_SPREAD] * labels])

    def loss(steps: Floats) -> tuple[float, Floats]:
        values = means + steps * spreads
        logits = values[0] * scores + values[1] + values[2:]
        errors = counted * (logistic(logits) - heard)
        gradient = np.array([np.vdot(errors, scores), errors.sum(), *errors.sum(axis=0)])
        misfit = np.vdot(counted, np.logaddexp(0, logits) - heard * logits)
        return float(misfit + steps @ steps / 2), gradient * spreads + steps

    # A higher score must never mean a lower confidence, even where the labels are noise.
    bounds = [((1 - _SLOPE) / _SLOPE_SPREAD, None), *[(None, None)] * (labels + 1)]
    values = means + minimize(loss, np.zeros(len(means)), jac=True, bounds=bounds).x * spreads
    return float(values[0]), values[1] + values[2:]


def fit_thresholds(confidences: Floats, truth: Floats, weights: Floats, credits: Floats) -> Floats:
    """Shape (PRECISIONS, labels): the least confidence at which each label reaches each precision.

    `credits` is what a right detection counts for in each window.
    """
    levels = np.arange(_STEPS) / _STEPS
    steps = np.minimum(confidences * _STEPS, _STEPS - 1).astype(np.int64)

    def at_or_above(counted: Floats) -> Floats:
        counts = [np.bincount(*pair, _STEPS) for pair in zip(steps.T, counted.T, strict=True)]
        return np.cumsum(np.transpose(counts)[::-1], axis=0, dtype=np.float64)[::-1]

    right = at_or_above((weights * credits)[:, None] * (truth == 1))
    made = right + at_or_above(weights[:, None] * (truth == 0))
    # One more detection, as right as its confidence says, stands in where there are none.
    common = (right.sum(axis=1) + (1 + levels) / 2) / (made.sum(axis=1) + 1)
    reached = (right + _SHRINKAGE * common[:, None]) / (made + _SHRINKAGE)
    wanted = PRECISIONS[:, None]
    least = np.where(reached >= wanted[:, None], levels[:, None], 1).min(axis=1)
    # Many sure detections must not pay for hopeless ones, and a confidence of p is itself a precision of p.
    return np.asarray(np.clip(least, wanted / 2, wanted))
