"""Fit a detector to the features of labelled windows, in closed form."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.detection.labels import FeatureMap, LabelDetector, logistic, pooled, prior_scores
from fieldsense.detection.training.metrics import DetectionFigures, detection_figures
from fieldsense.detection.training.thresholds import PRECISIONS, fit_calibration, fit_thresholds
from fieldsense.errors import UsageError
from fieldsense.learners.kernel_solver.exact import ExactSystem
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.scorers import Kernel, LinearScorer

# Rows have unit length, so that one C suits all features.
_C = 3.0
_RARITY_GAIN = 0.25
_LINEAR = Kernel(name="linear")
_MOST_ROWS = 8192
_FEWEST_LINEAR_FEATURES = 256
_FOURIER_FEATURES = 512
# Added to each feature's spread, as a share of the mean spread, so that rare features are not blown up.
_SPREAD_FLOOR = 0.3


class Window(NamedTuple):
    rows: Floats
    """Shape (1 + segments, features): the whole window, and then its segments if it has any."""
    targets: Floats
    """Shape (rows, labels): 1 where the label is heard, 0 where it is not, and NaN where nobody has said."""
    fold: int
    """Windows of one fold are held out together."""
    weight: float = 1.0
    """How many windows of a scan it stands for when thresholds are set."""
    real: bool = True
    """False for a mixture or a made-up sound, which is left out of the figures."""
    credit: float = 1.0
    """What a right detection in it counts for against a wrong one when thresholds are set."""


def fit_detector(
    windows: Sequence[Window],
    labels: Sequence[str],
    *,
    precision: float = 0.9,
    seed: int = 0,
    prior: LinearScorer | None = None,
) -> tuple[LabelDetector, DetectionFigures]:
    """Ridge regression on each label's presence, with calibration and thresholds from held-out folds.

    Returns:
        The detector, and its figures on the held-out real windows.
    """
    if not windows:
        raise UsageError("no file holds anything that these features can describe")
    rng = np.random.default_rng(seed)
    feature_map = _fit_feature_map(windows, rng)
    # Past the exact solver's size, the mean of fits to equal shares keeps time in step with the data.
    count = -(-sum(len(each.rows) for each in windows) // _MOST_ROWS)
    shares = np.array_split(rng.permutation(len(windows)), count)
    windows = [windows[index] for index in np.concatenate(shares)]
    ends = np.cumsum([len(share) for share in shares])
    fits = [
        _solve(windows[end - len(share) : end], feature_map) for share, end in zip(shares, ends, strict=True)
    ]
    scores = np.concatenate([held_out for _, held_out in fits])

    truth = np.array([each.targets[0] for each in windows])
    folds, weights, credits = np.array([(each.fold, each.weight, each.credit) for each in windows]).T
    # Ridge shrinks the scores of rare labels most, and this evens that out.
    counts = 1 + (truth == 1).sum(axis=0)
    gains = ((counts.mean() / counts) ** _RARITY_GAIN).astype(np.float32)
    scores *= gains
    if prior is not None:
        scores += [prior_scores(prior, each.rows) for each in windows]
    # A label that lies in one fold is never both learnt and held out.
    truth[:, [len(set(folds[column == 1])) < 2 for column in truth.T]] = np.nan
    slope, offsets = fit_calibration(scores, truth, weights)
    confidences = logistic(slope * scores + offsets)
    detector = LabelDetector(
        labels=tuple(labels),
        feature_map=feature_map,
        scorer=LinearScorer(
            weights=gains * np.mean([fit.weights for fit, _ in fits], axis=0),
            bias=gains * np.mean([fit.bias for fit, _ in fits], axis=0),
        ),
        slope=slope,
        offsets=offsets,
        precisions=PRECISIONS,
        thresholds=fit_thresholds(confidences, truth, weights, credits),
        precision=precision,
        prior=prior,
        segmented=any(len(each.rows) > 1 for each in windows),
    )
    real = np.array([each.real for each in windows])
    return detector, detection_figures(labels, confidences[real], truth[real], detector.thresholds_at())


def _fit_feature_map(windows: Sequence[Window], rng: np.random.Generator) -> FeatureMap:
    count = sum(len(each.rows) for each in windows)
    centre = np.asarray(sum(each.rows.sum(axis=0, dtype=np.float64) for each in windows) / count, np.float32)
    spread = np.sqrt(sum(np.square(each.rows - centre).sum(axis=0) for each in windows) / count) + 1e-12
    if (features := len(centre)) >= _FEWEST_LINEAR_FEATURES:
        return FeatureMap(centre=centre, scale=1 / (spread + _SPREAD_FLOOR * spread.mean()))
    basis = rng.standard_normal((features, _FOURIER_FEATURES), np.float32) * (2 / features) ** 0.5
    return FeatureMap(centre=centre, scale=1 / spread, basis=basis)


def _solve(windows: Sequence[Window], feature_map: FeatureMap) -> tuple[LinearScorer, Floats]:
    """The fit, and each window's pooled scores from the fit that leaves its fold out."""
    sizes = [len(each.rows) for each in windows]
    rows = np.concatenate([feature_map.apply(each.rows) for each in windows])
    targets = np.concatenate([each.targets for each in windows])
    unjudged = np.isnan(targets)
    # A row of which nothing is known still needs its score, so it stays, with next to no weight.
    weights = np.where(unjudged.all(axis=1), 1e-2, 1)
    folds = np.repeat([each.fold for each in windows], sizes)
    # Without a bias, centring on all rows would lower the held-out scores, and with them the thresholds.
    problem, pairs = Problem(rows, np.nan_to_num(targets), weights, True, folds), rows @ rows.T
    scorer, scores = ExactSystem(problem, _LINEAR, pairs=pairs, dtype=np.float32).solve(_C)
    if unjudged.any():
        # All labels share one factorisation. So what nobody judged is taught as what the rest implies.
        problem = dataclasses.replace(problem, targets=np.where(unjudged, scores.clip(0, 1), targets))
        scorer = ExactSystem(problem, _LINEAR, pairs=pairs, dtype=np.float32).scorer(_C)
    assert isinstance(scorer, LinearScorer)
    return scorer, np.array([pooled(own) for own in np.split(scores, np.cumsum(sizes)[:-1])])
