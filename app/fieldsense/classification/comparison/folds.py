"""One fold under one set of features: how a method is fitted, and what it is then asked."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.calibration import Calibration
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.copies import altered
from fieldsense.classification.comparison.splits import at_random
from fieldsense.classification.gate import Gate
from fieldsense.classification.training.extraction import CorpusFeatures, Described
from fieldsense.classification.training.findings import evenly
from fieldsense.classification.training.fitting import Fitted, fit_on
from fieldsense.classification.training.projection import fit_projection
from fieldsense.classification.training.validation import Split
from fieldsense.domains.declaration import PaperSplit
from fieldsense.errors import UsageError
from fieldsense.media.signals import Picture
from fieldsense.model.frontend import Frontend
from fieldsense.parallel.workers import Workers
from fieldsense.training.tuning import Fit, Method, Samples, fit_classifier
from fieldsense.training.tuning.synergetic import fit_to_prototypes

_TESTED_ROWS_A_WINDOW = 64

Fitter: TypeAlias = Callable[[Method, int], Fitted]


class Question(NamedTuple):
    """The rows of a file, or of a frame, tile or altered copy of it."""

    file: int
    windows: list[Floats]


class Exam(NamedTuple):
    fit: Fitter
    questions: list[Question]
    unit: str
    calibrated: bool = False


@dataclass(frozen=True)
class Rules:
    """`split` is the paper's, or None for unseen groups."""

    split: PaperSplit | None
    max_rows: int
    seed: tuple[int, int]


class Fold(CorpusFeatures):
    """A fold described once, for every method, seed and choice of classes."""

    def __init__(self, described: CorpusFeatures, split: Split, rules: Rules) -> None:
        super().__init__(described.corpus, described.features, seed=rules.seed[0], workers=Workers(1))
        self._rules, (self._train, self._test) = rules, split
        self.frontend, examples = described.for_learning(self._train)
        self._examples = dict(zip(self._train.tolist(), examples, strict=True))
        self._foreign = described.foreign(self.frontend)
        self._tested = dict(
            zip(self._test.tolist(), described.for_testing(self.frontend, self._test), strict=True)
        )

    def for_learning(self, indices: Integers) -> tuple[Frontend, list[Described]]:
        return self.frontend, [self._examples[index] for index in indices]

    def foreign(self, frontend: Frontend) -> list[Floats]:
        return self._foreign

    def exam(self, among: Booleans) -> Exam | None:
        """For the files that `among` marks. None if they leave nothing to learn or to ask."""
        train, test = self._train[among[self._train]], self._test[among[self._test]]
        if not len(test) or len(np.unique(self.corpus.labels[train])) < 2:
            return None
        split, rng = self._rules.split, np.random.default_rng(self._rules.seed)
        if split and split.kind == "copies":
            return self._on_copies(train, split, rng)
        if split and split.kind in ("frames", "tiles") and self._bare and self._has_pieces:
            return self._on_pieces(among, split, rng)
        questions = [
            Question(file, [evenly(rows, _TESTED_ROWS_A_WINDOW) for rows in self._tested[file]])
            for file in test
        ]
        if not self._bare:
            return Exam(self._as_train_does(train), questions, "files", calibrated=True)
        share = max(1, self._rules.max_rows // len(self._train))
        rows, files = _stacked([Question(file, self._examples[file].windows) for file in train], share)
        return Exam(self._on_rows(rows, files, self.corpus.groups[files], files), questions, "files")

    @property
    def _bare(self) -> bool:
        """Whether a learner gets these rows and nothing else, as in the papers."""
        return not (self.features.augmenter or self.features.foreign or self.features.focus)

    @property
    def _has_pieces(self) -> bool:
        return any(len(rows) > 1 for each in self._examples.values() for rows in each.windows)

    def _as_train_does(self, train: Integers) -> Fitter:
        return lambda method, seed: fit_on(self, train, method, seed)

    def _on_rows(self, rows: Floats, files: Integers, groups: Integers, pooled_by: Integers) -> Fitter:
        """Without calibration, whose held-out fits would swamp the training times and change no answer."""
        projection = fit_projection(rows, self.features, self._rules.seed[0])
        rows = rows if projection is None else projection.apply(rows)
        samples = Samples(rows, self.corpus.labels[files], groups, pooled_by, len(self.corpus.classes))

        def fit(method: Method, seed: int) -> Fitted:
            fitted = self._fitted(fit_classifier(samples, method, seed=seed, held_out=False), samples)
            return dataclasses.replace(
                fitted, classifier=dataclasses.replace(fitted.classifier, projection=projection)
            )

        return fit

    def _fitted(self, fit: Fit, samples: Samples) -> Fitted:
        classifier = Classifier(
            labels=self.corpus.classes,
            frontend=self.frontend,
            projection=None,
            scorer=fit.scorer,
            focus=0.0,
            calibration=Calibration(temperature=1.0, candidate_floor=0.0),
            gate=Gate(),
            seen=np.zeros(0, int),
        )
        return Fitted(classifier, fit, samples)

    def _on_pieces(self, among: Booleans, split: PaperSplit, rng: np.random.Generator) -> Exam:
        """Frames or tiles of all the files, dealt out at random, each a sample of its own."""
        everything = {file: each.windows for file, each in self._examples.items()} | self._tested
        rows, files = _stacked([Question(*item) for item in sorted(everything.items())])
        drawn = rng.permutation(len(rows))[: split.size]
        tested = at_random(self.corpus.labels[files[drawn]], split.test_share, rng)
        train, test = (side[among[files[side]]] for side in (drawn[~tested], drawn[tested]))
        each = np.arange(len(train))
        questions = [Question(files[piece], [rows[[piece]]]) for piece in test]
        return Exam(self._on_rows(rows[train], files[train], each, each), questions, split.kind)

    def _on_copies(self, train: Integers, split: PaperSplit, rng: np.random.Generator) -> Exam:
        """Tuning gets copies of its own, so that it never sees those of the test."""
        questions = self._copies(train, split.size, rng)
        if not self._bare:
            return Exam(self._as_train_does(train), questions, "copies")
        originals = [Question(file, self._examples[file].windows) for file in train]
        rows, files = _stacked(originals + self._copies(train, split.size, rng))
        each = np.arange(len(rows))
        on_all = self._on_rows(rows, files, each, each)
        count, labels = len(train), self.corpus.labels[files]
        copies = Samples(rows[count:], labels[count:], each[count:], each[count:], len(self.corpus.classes))

        def fit(method: Method, seed: int) -> Fitted:
            if method.learner != "synergetic" or count < copies.n_classes:
                return on_all(method, seed)
            return self._fitted(
                fit_to_prototypes(rows[:count], copies.rows, copies.labels, method, seed), copies
            )

        return Exam(fit, questions, "copies")

    def _copies(self, files: Integers, count: int, rng: np.random.Generator) -> list[Question]:
        questions = []
        # A generator for each copy, so that its changes do not depend on the sizes of the pictures before it.
        for turn, own in enumerate(rng.spawn(max(count, len(files)))):
            file = files[turn % len(files)]
            picture = self.corpus.examples[file].read(self.frontend)
            assert isinstance(picture, Picture)
            questions.append(Question(file, self.frontend.extract(altered(picture, own))))
        return questions


def _stacked(questions: list[Question], share: int | None = None) -> tuple[Floats, Integers]:
    """All their rows, or up to `share` of each, and each row's file."""
    kept = [each for each in questions if each.windows]
    if not kept:
        raise UsageError("no file holds anything that these features can describe")
    parts = [windows[0] if len(windows) == 1 else np.concatenate(windows) for _, windows in kept]
    parts = [evenly(rows, share or len(rows)) for rows in parts]
    return np.concatenate(parts), np.repeat([each.file for each in kept], [len(rows) for rows in parts])
