"""Put an exam's questions to one method, and turn its marks on all the folds into a row."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.folds import Exam, Question
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.findings import Findings, Sample, evenly
from fieldsense.classification.training.outcomes import Outcome, Outcomes, outcome_of
from fieldsense.datasets.examples import Example
from fieldsense.model.frontend import Frontend
from fieldsense.training.comparison.results import Cost, Row, ScoredRow, spent
from fieldsense.training.comparison.significance import Tally, accuracy_interval
from fieldsense.training.comparison.study import Contender
from fieldsense.tuners import Method

_PIECES_A_FILE = 8


class Probe(NamedTuple):
    """A few whole files that time a prediction, and the mean time to read and describe one."""

    files: list[list[Floats]]
    describing_s: float

    @classmethod
    def of(cls, frontend: Frontend, examples: Sequence[Example]) -> "Probe":
        frontend.extract(examples[0].read(frontend))
        # An encoder works in threads of its own.
        started = time.process_time()
        files = [frontend.extract(example.read(frontend)) for example in examples]
        return cls(files, (time.process_time() - started) / len(files))


@dataclass(frozen=True)
class Marks:
    """Of one fit. `pieces` tells, for files of many frames or tiles, whether each was right on its own."""

    outcomes: list[Outcome]
    pieces: list[bool]
    cost: Cost
    sample: Sample | None
    unit: str
    calibrated: bool


def sit(exam: Exam, corpus: Corpus, probe: Probe, method: Method, seed: int, *, sampled: bool) -> Marks:
    started = time.thread_time()
    fitted = exam.fit(method, seed)
    train_s, classifier = time.thread_time() - started, fitted.classifier
    outcomes = [
        outcome_of(
            classifier,
            windows,
            name=corpus.examples[file].name,
            label=corpus.labels[file],
            group=corpus.groups[file],
        )
        for file, windows in exam.questions
    ]
    started = time.thread_time()
    for windows in probe.files:
        classifier.judge(windows)
    predict_s = probe.describing_s + (time.thread_time() - started) / len(probe.files)
    return Marks(
        outcomes,
        _pieces_right(classifier, exam.questions, corpus),
        Cost(train_s, predict_s, fitted.fit.trials, fitted.fit.history),
        Sample.of_training(fitted) if sampled else None,
        exam.unit,
        exam.calibrated,
    )


def entry_of(
    contender: Contender, count: int, classes: tuple[str, ...], by_seed: list[list[Marks]]
) -> ScoredRow:
    """`by_seed` holds each seed's marks, fold by fold."""
    marks = [each for folds in by_seed for each in folds]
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
        "unit": marks[0].unit,
        "tested": len(groups),
        "groups": len(tested),
        **spent([each.cost for each in marks]),
    }
    if pieces := [piece for each in marks for piece in each.pieces]:
        row["piece_accuracy"] = round(float(np.mean(pieces)), 4)
    return ScoredRow(row, tally, (count, marks[0].unit, runs[0].groups.tobytes()))


def findings_of(classes: tuple[str, ...], folds: list[Marks]) -> Findings:
    return Findings(
        outcomes=_outcomes(classes, folds),
        sample=folds[0].sample,
        calibrated=folds[0].calibrated,
        unit=folds[0].unit,
    )


def _outcomes(classes: tuple[str, ...], folds: list[Marks]) -> Outcomes:
    return Outcomes.of(classes, [outcome for marks in folds for outcome in marks.outcomes])


def _pieces_right(classifier: Classifier, questions: list[Question], corpus: Corpus) -> list[bool]:
    if all(len(rows) == 1 for each in questions for rows in each.windows):
        return []
    asked = [
        (file, evenly(np.concatenate(windows), _PIECES_A_FILE)) for file, windows in questions if windows
    ]
    probabilities, _ = classifier.judge_each(np.concatenate([rows for _, rows in asked])[:, None])
    truth = np.concatenate([np.full(len(rows), corpus.labels[file]) for file, rows in asked])
    return list(probabilities.argmax(axis=1) == truth)
