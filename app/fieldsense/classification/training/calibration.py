"""Fit a calibration and a gate to scores from groups that the learner had not seen."""

import dataclasses
import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.calibration import Calibration, softmax
from fieldsense.classification.gate import Gate, contrast, evidence
from fieldsense.features.feature_set import Refusals
from fieldsense.scorers.kernels import squared_distances

_COVERAGE = 0.9
_MOST_ANCHORS = 1000
_MOST_ANCHOR_VALUES = 1_000_000
_BLOCK = 4096
_WHITENING_FLOOR = 0.01
_FEW_FILES_FLOOR = 0.015
# A quantile of few files is too strict for the next ones, so bounds are eased as if by this many more.
_EASING_FILES = 40
_LABELS_FOR_CONTRAST = 10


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


def anchored_gate(
    rows: Floats, groups: Integers, files: int, refusals: Refusals, seed: int
) -> tuple[Gate, Floats]:
    """A gate with no bounds yet, and each row's distance to the nearest anchor from another group."""
    if not refusals.distance:
        return Gate(), np.zeros(len(rows))
    whitening = None
    if refusals.whiten:
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        # The faint directions of a few files are chance, and the next file would stray far along them.
        floor = max(_WHITENING_FLOOR, _FEW_FILES_FLOOR * (rows.shape[1] / files) ** 2)
        whitening = (axes / np.sqrt(variances + floor)).astype(np.float32)
        rows = rows @ whitening
    count = min(_MOST_ANCHORS, max(8, _MOST_ANCHOR_VALUES // rows.shape[1]))
    chosen = np.sort(np.random.default_rng(seed).permutation(len(rows))[:count])
    anchors = rows[chosen]
    distances = []
    for start in range(0, len(rows), _BLOCK):
        squared = squared_distances(rows[start : start + _BLOCK], anchors)
        squared[groups[start : start + _BLOCK, None] == groups[chosen]] = np.finfo(np.float32).max
        distances.append(np.sqrt(squared.min(axis=1)))
    return Gate(anchors=anchors.astype(np.float16), whitening=whitening), np.concatenate(distances)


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
