"""Fit a calibration and a gate to scores from groups that the learner had not seen."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.calibration import Calibration, remoteness
from fieldsense.classification.gate import Gate, contrast, evidence, lead
from fieldsense.features.feature_set import Refusals
from fieldsense.model.background import is_background
from fieldsense.scorers.kernels import squared_distances

_COVERAGE = 0.9
_FEW_FILES = 20
_NEAR_QUANTILE = 0.1
_STEEPEST_POWER = 8
_UNTAUGHT_REFUSED = 0.9
_HIGH_CONFIDENCE = 0.8
_UNTAUGHT_CONFIDENT = 0.02
_BACKGROUND_NAMED = 0.03
_MOST_ANCHORS = 1000
_MOST_ANCHOR_VALUES = 1_000_000
_BLOCK = 4096
_WHITENING_FLOOR = 0.01
_FEW_FILES_FLOOR = 0.015
# A quantile of few files is too strict for the next ones, so bounds are eased as if by this many more.
_EASING_FILES = 40
_LABELS_FOR_CONTRAST = 10


class HeldOut(NamedTuple):
    """Files' pooled scores (files, classes) and distances, from fits that had not seen them."""

    scores: Floats
    distances: Floats
    truth: Integers
    weight: float = 1.0
    """The say of this whole set in the temperature."""

    def where(self, chosen: Booleans) -> "HeldOut":
        return HeldOut(self.scores[chosen], self.distances[chosen], self.truth[chosen], self.weight)


def fit_calibration(scores: Floats, labels: Integers) -> Calibration:
    """From one set of held-out `scores` (files, classes), without regard to distance."""
    return calibrated([HeldOut(scores, np.zeros(len(scores)), labels)], Gate(), scores.shape[1])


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


def with_taught_test(gate: Gate, right: HeldOut, untaught: HeldOut, share: float, sizes: Integers) -> Gate:
    """Learn to tell right answers from those about files whose whole label was left out of the fit.

    The test refuses nine in ten of the latter, or fewer if that would cost over `share` of the former.
    Hardly any of the latter keep a high confidence. `sizes` counts each label's training rows.
    """
    gate, labels = dataclasses.replace(gate, label_sizes=np.log1p(sizes)), len(sizes)
    cues = [gate.cues(each.scores, each.distances, labels) for each in (right, untaught)]
    scaler = StandardScaler().fit(rows := np.concatenate(cues))
    is_taught = np.arange(len(rows)) < len(cues[0])
    model = LogisticRegression(class_weight="balanced").fit(scaler.transform(rows), is_taught)
    weights = model.coef_[0] / scaler.scale_
    most_intercept = logit(_HIGH_CONFIDENCE) - np.quantile(cues[1] @ weights, 1 - _UNTAUGHT_CONFIDENT)
    intercept = min(model.intercept_[0] - weights @ scaler.mean_, most_intercept)
    gate = dataclasses.replace(gate, taught_weights=np.append(weights, intercept))
    of_right, of_untaught = (gate.taught(each.scores, each.distances, labels) for each in (right, untaught))
    ease = len(of_right) / (len(of_right) + _EASING_FILES)
    least = min(np.quantile(of_right, share * ease), np.quantile(of_untaught, _UNTAUGHT_REFUSED))
    return dataclasses.replace(gate, least_taught=float(least))


def with_lead_test(gate: Gate, right: HeldOut, unseen: HeldOut, share: float, labels: Sequence[str]) -> Gate:
    """Ask for the margin over background that leaves 3 % of `unseen` background named.

    It is smaller if that would cost over `share` of the `right` answers about other labels.
    """
    background = np.array([is_background(label) for label in labels])
    sounds, quiet = right.scores[~background[right.truth]], unseen.scores[background[unseen.truth]]
    if not len(sounds) or not len(quiet):
        return gate
    ease = len(sounds) / (len(sounds) + _EASING_FILES)
    affordable = np.quantile(lead(sounds, labels), share) * ease
    needed = np.quantile(lead(quiet, labels), 1 - _BACKGROUND_NAMED)
    return dataclasses.replace(gate, least_lead=max(0.0, float(min(affordable, needed))))


def anchored_gate(rows: Floats, files: int, refusals: Refusals, seed: int) -> tuple[Gate, Integers]:
    """A gate with no bounds yet, and which of the `rows` (n, features) are its anchors."""
    if not refusals.distance:
        return Gate(), np.zeros(0, int)
    whitening = None
    if refusals.whiten:
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        # The faint directions of a few files are chance, and the next file would stray far along them.
        floor = max(_WHITENING_FLOOR, _FEW_FILES_FLOOR * (rows.shape[1] / files) ** 2)
        whitening = (axes / np.sqrt(variances + floor)).astype(np.float32)
    count = min(_MOST_ANCHORS, max(8, _MOST_ANCHOR_VALUES // rows.shape[1]))
    chosen = np.sort(np.random.default_rng(seed).permutation(len(rows))[:count])
    anchors = rows[chosen] if whitening is None else rows[chosen] @ whitening
    return Gate(anchors=anchors.astype(np.float16), whitening=whitening), chosen


def held_out_distances(gate: Gate, anchors: Integers, rows: Floats, folds: Integers) -> Floats:
    """Each row's distance to the nearest of the `anchors` that is in another fold."""
    if gate.anchors is None:
        return np.zeros(len(rows))
    rows, distances = rows if gate.whitening is None else rows @ gate.whitening, []
    for start in range(0, len(rows), _BLOCK):
        squared = squared_distances(rows[start : start + _BLOCK], rows[anchors])
        apart = folds[start : start + _BLOCK, None] != folds[anchors]
        distances.append(np.sqrt(squared.min(axis=1, where=apart, initial=squared.max())))
    return np.concatenate(distances)


def bounded(gate: Gate, scores: Floats, distances: Floats, refusals: Refusals, labels: int) -> Gate:
    """`scores` and `distances` are pooled, for the held-out files that were classified correctly."""
    files = len(scores)
    if not files:
        return gate
    ease = files / (files + _EASING_FILES)
    least_evidence = least_contrast = most_distance = None
    evidence_share = refusals.evidence
    if refusals.contrast * files >= 1 and labels >= _LABELS_FOR_CONTRAST:
        least_contrast = float(np.quantile(contrast(scores, labels), refusals.contrast))
    else:
        evidence_share += refusals.contrast
    if evidence_share:
        floor = float(np.quantile(evidence(scores, labels), evidence_share))
        least_evidence = min(floor, floor * ease)
    if refusals.distance:
        most_distance = float(np.quantile(distances, 1 - refusals.distance)) * refusals.margin / ease**0.25
    return dataclasses.replace(
        gate, least_evidence=least_evidence, least_contrast=least_contrast, most_distance=most_distance
    )
