"""Add labels and corrections to a sound model's detector."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.training.corpus import FOLDS
from fieldsense.classification.training.extraction import CorpusFeatures
from fieldsense.datasets.annotations.excerpts import Excerpt
from fieldsense.datasets.examples import UNTAUGHT
from fieldsense.detection.labels import LabelDetector, detector_rows, logistic, pooled
from fieldsense.detection.training.fitting import Window
from fieldsense.detection.training.thresholds import fit_calibration, fit_thresholds
from fieldsense.detection.training.windows import training_windows
from fieldsense.features.extractor import AudioExtractor
from fieldsense.parallel.workers import Workers
from fieldsense.scorers import Kernel, LinearScorer
from fieldsense.teaching.correction import Correction, with_outputs
from fieldsense.teaching.stand_ins import other_sounds

_RIDGE = 1 / 3
_MOST_ROWS = 6000


def updated_detector(
    classifier: Classifier,
    extracted: CorpusFeatures,
    spellings: dict[str, str],
    others: dict[int, list[Floats]],
    seed: int,
    workers: Workers,
) -> LabelDetector:
    """The classifier's detector, taught the corpus. `spellings` names its labels as the model does."""
    detector, frontend, corpus = classifier.detector, classifier.frontend, extracted.corpus
    assert detector is not None
    assert isinstance(frontend.extractor, AudioExtractor)
    given, windows = training_windows(
        frontend, corpus.examples, corpus.groups, extracted.foreign_sounds, seed, workers, also=spellings
    )
    columns = [spellings[label] for label in given]
    # A clip holds its own label alone, while a table says nothing of the labels that it never uses.
    clips = not any(isinstance(each, Excerpt) for each in corpus.examples)
    columns += [label for label in detector.labels if label not in columns]
    known = np.isin(columns, detector.labels)
    taught = []
    for each in windows:
        speaks = each.real or each.targets.any()
        targets = np.pad(
            each.targets, ((0, 0), (0, len(columns) - len(given))), constant_values=0 if clips else np.nan
        )
        taught.append(each._replace(targets=np.where(known & (not speaks), np.nan, targets)))
    absent = np.where(known, np.nan, 0)[None]
    for index, copies in (others or other_sounds(corpus, frontend, workers)).items():
        taught += [
            Window(detector_rows(frontend.extractor, rows), absent, index % FOLDS, real=False)
            for rows in copies
        ]
    wanted = np.array(columns) != UNTAUGHT
    taught = [each._replace(targets=each.targets[:, wanted]) for each in taught]
    return _corrected(detector, taught, [label for label in columns if label != UNTAUGHT], seed=seed)


def _corrected(
    detector: LabelDetector, windows: Sequence[Window], columns: Sequence[str], *, seed: int
) -> LabelDetector:
    """The detector after it has learnt these windows. Labels that it had keep their thresholds.

    Args:
        windows: with a column of targets for each of `columns`. NaN leaves a score as it is.
        columns: the model's own spelling of each label. Those that the detector lacks are added.
    """
    old = len(detector.labels)
    labels = tuple(dict.fromkeys((*detector.labels, *columns)))
    windows = (
        [each._replace(rows=each.rows[:1], targets=each.targets[:1]) for each in windows]
        if not detector.segmented
        else list(windows)
    )
    order = np.random.default_rng(seed).permutation(len(windows))
    windows = [
        windows[at] for at in np.sort(order[np.cumsum([len(windows[at].rows) for at in order]) <= _MOST_ROWS])
    ]
    sizes = [len(each.rows) for each in windows]
    rows = np.concatenate([detector.feature_map.apply(each.rows) for each in windows])
    targets = np.full((len(rows), len(labels)), np.nan)
    for column, given in zip(columns, np.concatenate([each.targets for each in windows]).T, strict=True):
        targets[:, labels.index(column)] = np.fmax(targets[:, labels.index(column)], given)
    scorer = with_outputs(detector.scorer, at=old, count=len(labels) - old)
    residuals = np.nan_to_num(targets - scorer.scores(rows))
    # A score that is already past its target is no mistake.
    residuals[(targets == 1) == (residuals < 0)] = 0
    correction = Correction(Kernel(name="linear"), _RIDGE, rows[:0], rows, np.ones(len(rows)))
    scorer = correction.applied(scorer, residuals, np.ones(len(rows), bool))
    if len(labels) == old:
        return dataclasses.replace(detector, scorer=scorer)

    folds = np.repeat([each.fold for each in windows], sizes)
    held_out = np.zeros((len(rows), len(labels) - old))
    for fold in np.unique(folds):
        held_out[folds == fold] = correction.held_out(residuals[:, old:], folds != fold)
    firsts = np.cumsum(sizes) - sizes
    scores, truth = np.array([pooled(own) for own in np.split(held_out, firsts[1:])]), targets[firsts, old:]
    # A label that lies in one fold is never both learnt and held out.
    truth[:, [len(set(folds[firsts][column == 1])) < 2 for column in truth.T]] = np.nan
    weights, credits = np.array([(each.weight, each.credit) for each in windows]).T
    slope, offsets = fit_calibration(scores, truth, weights)
    thresholds = fit_thresholds(logistic(slope * scores + offsets), truth, weights, credits)
    # All labels share one slope, so the new ones' goes into their weights.
    gains = np.where(np.arange(len(labels)) < old, 1, slope / detector.slope).astype(scorer.weights.dtype)
    return dataclasses.replace(
        detector,
        labels=labels,
        scorer=LinearScorer(weights=scorer.weights * gains, bias=scorer.bias),
        offsets=np.append(detector.offsets, offsets),
        thresholds=np.hstack([detector.thresholds, thresholds]),
    )
