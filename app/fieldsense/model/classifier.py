"""A trained classifier: frontend, projection, scorer, calibration and the gate for unknown input."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.errors import UnsupportedFormatError
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.model.calibration import Calibration, softmax
from fieldsense.model.frontend import Frontend
from fieldsense.model.predictor import PredictOptions, Predictor, Reply, Request
from fieldsense.model.projection import Projection
from fieldsense.model.reply import classification, featureless
from fieldsense.scorers.scorer import Scorer


class Verdict(NamedTuple):
    probabilities: Floats
    familiar: bool


class Classifier(Predictor, kind="classifier"):
    labels: tuple[str, ...]
    frontend: Frontend
    projection: Projection | None
    scorer: Scorer
    focus: float
    calibration: Calibration
    seen: Integers
    """Short hashes of the training files, so that an evaluation on them can say so."""

    @property
    def input_kind(self) -> InputKind:
        return self.frontend.input_kind

    def prepare(self) -> None:
        self.frontend.extractor.prepare()

    def predict(self, request: Request, options: PredictOptions, limits: Limits) -> Reply:
        if isinstance(request, Mapping):
            raise UnsupportedFormatError(f"this model takes an {self.input_kind} file, not readings")
        verdict = self.judge(self.frontend.describe_file(request, limits))
        if verdict is None:
            return dict(featureless(self.labels, self.input_kind))
        what = "recording" if self.input_kind == "audio" else "image"
        reason = None if verdict.familiar else f"the {what} is unlike anything that this model was trained on"
        candidates = self.calibration.candidates(verdict.probabilities)
        return dict(classification(self.labels, verdict.probabilities, candidates, reason))

    def judge(self, windows: Iterable[Floats]) -> Verdict | None:
        """One verdict from the feature rows of an input's windows; None if there are no windows."""
        scores = [self.scorer.scores(self.project(rows)).mean(axis=0) for rows in windows]
        if not scores:
            return None
        return Verdict(self.calibration.probabilities(pool(np.array(scores), self.focus)), True)

    def judge_each(self, rows: Floats) -> tuple[Floats, Booleans]:
        """Probabilities and familiarity for many inputs of one window each. `rows` is (inputs, rows, features)."""
        scores = self.scorer.scores(self.project(rows.reshape(-1, rows.shape[2]))).reshape(
            *rows.shape[:2], -1
        )
        return self.calibration.probabilities(scores.mean(axis=1)), np.ones(len(rows), bool)

    def project(self, rows: Floats) -> Floats:
        return rows if self.projection is None else self.projection.apply(rows)


def pool(scores: Floats, focus: float) -> Floats:
    """A mean over windows (rows) that, with `focus`, leans to those in which some class scores high."""
    pooled: Floats = softmax(focus * scores.max(axis=1)) @ scores
    return pooled
