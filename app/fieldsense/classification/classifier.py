"""A trained classifier: frontend, projection, scorer, calibration and the gate for unknown input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.calibration import Calibration, softmax
from fieldsense.classification.gate import Gate, evidence
from fieldsense.classification.projection import Projection
from fieldsense.classification.reply import Classification, classification, featureless
from fieldsense.detection.labels import Hearing, LabelDetector
from fieldsense.errors import UnsupportedFormatError
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.model.background import is_background
from fieldsense.model.frontend import Frontend
from fieldsense.model.predictor import Predictor, Request
from fieldsense.options import Options
from fieldsense.scorers.scorer import Scorer


class Prediction(NamedTuple):
    probabilities: Floats
    familiar: bool


class Classifier(Predictor, kind="classifier"):
    """Names one of `labels` for a recording or a picture, or refuses it as unknown."""

    labels: tuple[str, ...]
    frontend: Frontend
    projection: Projection | None
    scorer: Scorer
    focus: float
    calibration: Calibration
    gate: Gate
    seen: Integers
    """Short hashes of the training files, so that an evaluation on them can say so."""
    detector: LabelDetector | None = None
    """Of a sound model: asks of each label whether it is there, for `heard` and for scans."""
    speech: bool = False
    """Whether a scan cuts at the speaker's pauses, and gives each utterance one label."""
    scope: str = ""
    """What a refusal says that the model knows, with `{count}` for the number of its labels."""

    @property
    def input_kind(self) -> InputKind:
        return self.frontend.input_kind

    def prepare(self) -> None:
        self.frontend.extractor.prepare()

    def predict(self, request: Request, options: Options, limits: Limits) -> Classification:
        if isinstance(request, Mapping):
            raise UnsupportedFormatError(f"this model takes an {self.input_kind} file, not readings")
        if self.detector is None:
            reply = self._reply(self.classify(self.frontend.extract_file(request, limits)))
            if self.speech:
                label = reply["label"]
                named = [label] if label and not is_background(label) else []
                reply["heard"] = [{"label": each, "confidence": reply["confidence"]} for each in named]
            return reply
        hearing = Hearing(self.detector, self.frontend)
        reply = self._reply(self.classify(hearing.rows(request, limits)))
        reply["heard"] = hearing.labels()
        reply["warnings"] += hearing.warnings()
        return reply

    def _reply(self, prediction: Prediction | None) -> Classification:
        if prediction is None:
            return featureless(self.labels, self.input_kind)
        what = "recording" if self.input_kind == "audio" else "image"
        reason = f"the {what} is unlike anything that this model was trained on"
        if self.scope:
            count = sum(not is_background(label) for label in self.labels)
            reason += f": {self.scope.replace('{count}', str(count))}"
        candidates = self.calibration.candidates(prediction.probabilities)
        return classification(
            self.labels, prediction.probabilities, candidates, None if prediction.familiar else reason
        )

    def classify(self, windows: Iterable[Floats]) -> Prediction | None:
        """One prediction from the feature rows of an input's windows; None if there are no windows."""
        measured = [self._measure(rows[None]) for rows in windows]
        if not measured:
            return None
        pooled = pool_windows(np.concatenate(measured), self.focus, self.labels)
        probabilities, familiar = self._conclude(pooled[None])
        return Prediction(probabilities[0], bool(familiar[0]))

    def classify_each(self, rows: Floats) -> tuple[Floats, Booleans]:
        """Probabilities and familiarity of many one-window inputs. `rows` is (inputs, rows, features)."""
        return self._conclude(self._measure(rows))

    def project(self, rows: Floats) -> Floats:
        return rows if self.projection is None else self.projection.apply(rows)

    def _measure(self, rows: Floats) -> Floats:
        """For each window, its rows' mean scores and then their mean distance from the training set."""
        projected = self.project(rows.reshape(-1, rows.shape[2]))
        by_row = np.column_stack([self.scorer.scores(projected), self.gate.distances(projected)])
        return np.asarray(by_row.reshape(*rows.shape[:2], -1).mean(axis=1))

    def _conclude(self, measured: Floats) -> tuple[Floats, Booleans]:
        scores, distances, labels = measured[:, :-1], measured[:, -1], len(self.labels)
        taught = self.gate.taught(scores, distances, labels)
        probabilities = self.calibration.probabilities(scores[:, :labels], distances, taught)
        admitted = self.gate.admits(scores, distances, labels) & self.gate.stands_out(scores, self.labels)
        return probabilities, admitted


def pool_windows(measured: Floats, focus: float, labels: Sequence[str]) -> Floats:
    """The weighted mean of an input's windows. `measured` is (windows, scores + 1), with the distance last.

    Weights are equal or, with `focus`, lean to the windows with most evidence for some label. Background is
    no evidence: however clear it is, it must not outweigh the one window that holds a sound.
    """
    sounds = measured[:, :-1].copy()
    sounds[:, [column for column, label in enumerate(labels) if is_background(label)]] = sounds.min()
    return softmax(focus * evidence(sounds, len(labels))) @ measured
