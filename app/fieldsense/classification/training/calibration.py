"""Fit a calibration to scores from groups and sources that the learner had not seen."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.calibration import Calibration, remoteness
from fieldsense.classification.gate import Gate

_COVERAGE = 0.9
_FEW_FILES = 20
_NEAR_QUANTILE = 0.1
_STEEPEST_POWER = 8


class HeldOut(NamedTuple):
    """Files' pooled scores (files, classes) and distances, from fits that had not seen them."""

    scores: Floats
    distances: Floats
    truth: Integers
    weight: float = 1.0
    """The say of this whole set in the temperature."""

    def where(self, chosen: Booleans) -> "HeldOut":
        return HeldOut(self.scores[chosen], self.distances[chosen], self.truth[chosen], self.weight)


def calibrated(sets: list[HeldOut], gate: Gate, labels: int) -> Calibration:
    """A calibration for all these sets, whose candidates hold the truth nine times in ten in each.

    The first set is the nearest to the training data. With no files to go by, the calibration claims little.
    """
    if not len(sets[0].truth):
        return Calibration(temperature=1.0, candidate_floor=0.0)
    # The promise is about answers, so what the gate refuses has no say.
    answered = [each.where(gate.admits(each.scores, each.distances, labels)) for each in sets]
    sets = [sets[0], *(each for each in answered[1:] if len(each.truth) >= _FEW_FILES)]
    calibration, floors = _tempered(sets, labels), []
    for scores, distances, truth, _ in sets:
        taught = gate.taught(scores, distances, labels)
        probabilities = calibration.probabilities(scores[:, :labels], distances, taught)
        of_truth = probabilities[np.arange(len(truth)), truth]
        # The likeliest label is a candidate under any floor.
        needed = np.sort(np.where(probabilities.argmax(axis=1) == truth, 1.0, of_truth))
        # The split-conformal rank, which keeps the promise on small sets too.
        floors.append(float(needed[max(0, math.floor((1 - _COVERAGE) * (len(truth) + 1)) - 1)]))
    return dataclasses.replace(calibration, candidate_floor=min(floors))


def _tempered(sets: list[HeldOut], labels: int) -> Calibration:
    """The temperature, and its growth with distance, that make the truth likeliest."""
    scores = np.concatenate([each.scores[:, :labels] for each in sets]).astype(np.float64)
    weights = np.concatenate([np.full(len(each.truth), each.weight / len(each.truth)) for each in sets])
    near = float(np.quantile(sets[0].distances, _NEAR_QUANTILE)) or 1.0
    remote = np.log(remoteness(np.concatenate([each.distances for each in sets]), near))[:, None]
    # Laplace's rule: n files all right do not prove more than (n + 1) / (n + 2).
    doubt = 1 / (len(sets[0].truth) + 2)
    targets = np.full(scores.shape, doubt / (labels - 1))
    targets[np.arange(len(scores)), np.concatenate([each.truth for each in sets])] = 1 - doubt
    unit = math.log(float(np.ptp(scores, axis=1).mean()) + 1e-12)

    def loss(values: Floats) -> float:
        logs = log_softmax(scores / np.exp(values[0] + values[1] * remote), axis=1)
        return -float(weights @ (targets * logs).sum(axis=1))

    bounds = [(unit - 8, unit + 5), (0, _STEEPEST_POWER if remote.any() else 0)]
    log_temperature, power = minimize(loss, np.array([unit - 1, 0]), method="L-BFGS-B", bounds=bounds).x
    return Calibration(
        temperature=math.exp(log_temperature), candidate_floor=0, near=near, power=float(power)
    )
