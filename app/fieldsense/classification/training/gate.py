"""Set a gate's tests for unknown input from scores that the learner had not seen."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.gate import DOUBTFUL, Gate, evidence, lead
from fieldsense.classification.training.calibration import HeldOut
from fieldsense.features.feature_set import Refusals
from fieldsense.model.background import is_background
from fieldsense.scorers.kernels import squared_distances

_MOST_ANCHORS = 1000
_MOST_ANCHOR_VALUES = 1_000_000
_BLOCK = 4096
_WHITENING_FLOOR = 0.01
_FEW_FILES_FLOOR = 0.015
# A quantile of few files is too strict for the next ones, so bounds are eased as if by this many more.
_EASING_FILES = 40
_UNTAUGHT_REFUSED = 0.9
_UNTAUGHT_AS_EVIDENCE = 0.02
_UNTAUGHT_CONFIDENT = 0.02
_BACKGROUND_NAMED = 0.03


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
    least_evidence = most_distance = None
    stands_in = min(refusals.untaught, _UNTAUGHT_AS_EVIDENCE) if gate.taught_weights is None else 0
    if evidence_share := refusals.evidence + stands_in:
        floor = float(np.quantile(evidence(scores, labels), evidence_share))
        least_evidence = min(floor, floor * ease)
    if refusals.distance:
        most_distance = float(np.quantile(distances, 1 - refusals.distance)) * refusals.margin / ease**0.25
    return dataclasses.replace(gate, least_evidence=least_evidence, most_distance=most_distance)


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
    intercept = model.intercept_[0] - weights @ scaler.mean_
    gate = dataclasses.replace(gate, taught_weights=np.append(weights, intercept))
    of_right, of_untaught = (gate.taught(each.scores, each.distances, labels) for each in (right, untaught))
    ease = len(of_right) / (len(of_right) + _EASING_FILES)
    least = min(np.quantile(of_right, share * ease), np.quantile(of_untaught, _UNTAUGHT_REFUSED))
    sure = np.quantile(of_untaught, 1 - _UNTAUGHT_CONFIDENT)
    return dataclasses.replace(gate, least_taught=min(float(least), DOUBTFUL), surely_taught=float(sure))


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
