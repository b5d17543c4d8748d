"""Fit and score one method on a fold, and turn its scores on all the folds into a row of the table."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.folds import FoldTask, TestSample
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.extraction import evenly
from fieldsense.classification.training.findings import Findings, Sample
from fieldsense.classification.training.outcomes import Outcome, Outcomes
from fieldsense.classification.training.validation import outcomes_of
from fieldsense.datasets.examples import Example
from fieldsense.model.frontend import Frontend
from fieldsense.training.comparison.results import Cost, Row, ScoredRow, spent
from fieldsense.training.comparison.significance import Tally, accuracy_interval
from fieldsense.training.comparison.study import Contender
from fieldsense.tuners import Method

_PIECES_A_FILE = 8


class TimingFiles(NamedTuple):
    """A few whole files that time a prediction, and the mean time to read one and extract its features."""

    files: list[list[Floats]]
    extraction_s: float

    @classmethod
    def of(cls, frontend: Frontend, examples: Sequence[Example]) -> "TimingFiles":
        frontend.extract(examples[0].read(frontend))
        # An encoder works in threads of its own.
        started = time.process_time()
        files = [frontend.extract(example.read(frontend)) for example in examples]
        return cls(files, (time.process_time() - started) / len(files))


class FoldScores(NamedTuple):
    """Of one fit. `pieces` tells, for files of many frames or tiles, whether each was right on its own."""

    outcomes: list[Outcome]
    pieces: list[bool]
    cost: Cost
    sample: Sample | None
    unit: str
    calibrated: bool


def fit_and_score(
    task: FoldTask, corpus: Corpus, timing: TimingFiles, method: Method, seed: int, *, sampled: bool
) -> FoldScores:
    started = time.thread_time()
    fitted = task.fit(method, seed)
    train_s, classifier = time.thread_time() - started, fitted.classifier
    started = time.thread_time()
    for windows in timing.files:
        classifier.classify(windows)
    predict_s = timing.extraction_s + (time.thread_time() - started) / len(timing.files)
    return FoldScores(
        outcomes_of(classifier, corpus, task.test_samples),
        _pieces_right(classifier, task.test_samples, corpus),
        Cost(train_s, predict_s, fitted.fit.trials, fitted.fit.history),
        Sample.of_training(fitted) if sampled else None,
        task.unit,
        task.calibrated,
    )


def scored_row(
    contender: Contender, count: int, classes: tuple[str, ...], by_seed: list[list[FoldScores]]
) -> ScoredRow:
    """`by_seed` holds each seed's scores, fold by fold."""
    scores = [each for folds in by_seed for each in folds]
    runs = [_outcomes(classes, folds) for folds in by_seed]
    groups = np.unique(runs[0].groups, return_inverse=True)[1]
    tested = np.bincount(groups).astype(float)
    right = np.array([np.bincount(groups, run.right) for run in runs], float)
    tally = Tally(right[..., None], lambda totals: totals[..., 0] / len(groups))
    row: Row = contender.heading() | {
        "classes": count,
        "accuracy": round(tally.score, 4),
        "interval": [round(bound, 4) for bound in accuracy_interval(right.mean(axis=0), tested)],
        "balanced_accuracy": round(float(np.mean([run.figures()["balanced_accuracy"] for run in runs])), 4),
        "accuracy_by_seed": np.round(tally.by_seed, 4).tolist(),
        "seeds": len(runs),
        "unit": scores[0].unit,
        "tested": len(groups),
        "groups": len(tested),
        **spent([each.cost for each in scores]),
    }
    if pieces := [piece for each in scores for piece in each.pieces]:
        row["piece_accuracy"] = round(float(np.mean(pieces)), 4)
    return ScoredRow(row, tally, (count, scores[0].unit, runs[0].groups.tobytes()))


def findings_of(classes: tuple[str, ...], folds: list[FoldScores]) -> Findings:
    return Findings(
        outcomes=_outcomes(classes, folds),
        sample=folds[0].sample,
        calibrated=folds[0].calibrated,
        unit=folds[0].unit,
    )


def _outcomes(classes: tuple[str, ...], folds: list[FoldScores]) -> Outcomes:
    return Outcomes.of(classes, [outcome for scores in folds for outcome in scores.outcomes])


def _pieces_right(classifier: Classifier, test_samples: list[TestSample], corpus: Corpus) -> list[bool]:
    if all(len(rows) == 1 for each in test_samples for rows in each.windows):
        return []
    tested = [
        (file, evenly(np.concatenate(windows), _PIECES_A_FILE)) for file, windows in test_samples if windows
    ]
    probabilities, _ = classifier.classify_each(np.concatenate([rows for _, rows in tested])[:, None])
    truth = np.concatenate([np.full(len(rows), corpus.labels[file]) for file, rows in tested])
    return list(probabilities.argmax(axis=1) == truth)
