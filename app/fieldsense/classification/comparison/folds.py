"""One fold under one set of features: how a method is fitted, and what it is then tested on."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.calibration import Calibration
from fieldsense.classification.classifier import Classifier
from fieldsense.classification.comparison.splits import altered, at_random
from fieldsense.classification.gate import Gate
from fieldsense.classification.projection import Projection
from fieldsense.classification.training.extraction import CorpusFeatures, ExampleRows, evenly
from fieldsense.classification.training.fitting import Fitted, fit_on, fit_projection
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


class TestSample(NamedTuple):
    """The rows of a file, or of a frame, tile or altered copy of it."""

    file: int
    windows: list[Floats]


class FoldTask(NamedTuple):
    """How a method is fitted on a fold, and the samples that it is tested on."""

    fit: Fitter
    test_samples: list[TestSample]
    unit: str
    calibrated: bool = False


class FoldSettings(NamedTuple):
    """`split` is the paper's, or None for unseen groups."""

    split: PaperSplit | None
    max_rows: int
    seed: tuple[int, int]


class Fold(CorpusFeatures):
    """A fold whose features are extracted once, for every method, seed and choice of classes."""

    def __init__(self, extracted: CorpusFeatures, split: Split, settings: FoldSettings) -> None:
        super().__init__(extracted.corpus, extracted.features, seed=settings.seed[0], workers=Workers(1))
        self._settings, (self._train, self._test) = settings, split
        self.frontend, examples = extracted.for_learning(self._train)
        self._examples = dict(zip(self._train.tolist(), examples, strict=True))
        self._foreign = extracted.foreign(self.frontend)
        self._tested = dict(
            zip(self._test.tolist(), extracted.for_testing(self.frontend, self._test), strict=True)
        )

    def for_learning(self, indices: Integers) -> tuple[Frontend, list[ExampleRows]]:
        return self.frontend, [self._examples[index] for index in indices]

    def foreign(self, frontend: Frontend, fold_size: int | None = None) -> list[Floats]:
        return self._foreign

    def task(self, among: Booleans) -> FoldTask | None:
        """For the files that `among` scores. None if they leave nothing to learn or to test."""
        train, test = self._train[among[self._train]], self._test[among[self._test]]
        if not len(test) or len(np.unique(self.corpus.labels[train])) < 2:
            return None
        split, rng = self._settings.split, np.random.default_rng(self._settings.seed)
        if split and split.kind == "copies":
            return self._on_copies(train, split, rng)
        if split and split.kind in ("frames", "tiles") and self._has_plain_rows and self._has_pieces:
            return self._on_pieces(among, split, rng)
        test_samples = [
            TestSample(file, [evenly(rows, _TESTED_ROWS_A_WINDOW) for rows in self._tested[file]])
            for file in test
        ]
        if not self._has_plain_rows:
            return FoldTask(self._as_train_does(train), test_samples, "files", calibrated=True)
        share = max(1, self._settings.max_rows // len(self._train))
        rows, files = _stacked([TestSample(file, self._examples[file].windows) for file in train], share)
        return FoldTask(self._on_rows(rows, files, self.corpus.groups[files], files), test_samples, "files")

    @property
    def _has_plain_rows(self) -> bool:
        """Whether a learner gets these rows and nothing else, as in the papers."""
        return not (self.features.augmenter or self.features.foreign or self.features.focus)

    @property
    def _has_pieces(self) -> bool:
        return any(len(rows) > 1 for each in self._examples.values() for rows in each.windows)

    def _as_train_does(self, train: Integers) -> Fitter:
        return lambda method, seed: fit_on(self, train, method, seed)

    def _on_rows(self, rows: Floats, files: Integers, groups: Integers, pooled_by: Integers) -> Fitter:
        """Without calibration, whose held-out fits would swamp the training times and change no answer."""
        projection = fit_projection(rows, self.features, self._settings.seed[0])
        rows = rows if projection is None else projection.apply(rows)
        samples = Samples(rows, self.corpus.labels[files], groups, pooled_by, len(self.corpus.classes))

        return lambda method, seed: self._fitted(
            fit_classifier(samples, method, seed=seed, held_out=False), samples, projection
        )

    def _fitted(self, fit: Fit, samples: Samples, projection: Projection | None = None) -> Fitted:
        classifier = Classifier(
            labels=self.corpus.classes,
            frontend=self.frontend,
            projection=projection,
            scorer=fit.scorer,
            focus=0.0,
            calibration=Calibration(temperature=1.0, candidate_floor=0.0),
            gate=Gate(),
            seen=np.zeros(0, int),
        )
        return Fitted(classifier, fit, samples)

    def _on_pieces(self, among: Booleans, split: PaperSplit, rng: np.random.Generator) -> FoldTask:
        """Frames or tiles of all the files, dealt out at random, each a sample of its own."""
        everything = {file: each.windows for file, each in self._examples.items()} | self._tested
        rows, files = _stacked([TestSample(*item) for item in sorted(everything.items())])
        drawn = rng.permutation(len(rows))[: split.size]
        tested = at_random(self.corpus.labels[files[drawn]], split.test_share, rng)
        train, test = (side[among[files[side]]] for side in (drawn[~tested], drawn[tested]))
        each = np.arange(len(train))
        test_samples = [TestSample(files[piece], [rows[[piece]]]) for piece in test]
        return FoldTask(self._on_rows(rows[train], files[train], each, each), test_samples, split.kind)

    def _on_copies(self, train: Integers, split: PaperSplit, rng: np.random.Generator) -> FoldTask:
        """Tuning gets copies of its own, so that it never sees those of the test."""
        test_samples = self._copies(train, split.size, rng)
        if not self._has_plain_rows:
            return FoldTask(self._as_train_does(train), test_samples, "copies")
        originals = [TestSample(file, self._examples[file].windows) for file in train]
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

        return FoldTask(fit, test_samples, "copies")

    def _copies(self, files: Integers, count: int, rng: np.random.Generator) -> list[TestSample]:
        test_samples = []
        # A generator for each copy, so that its changes do not depend on the sizes of the pictures before it.
        for turn, own in enumerate(rng.spawn(max(count, len(files)))):
            file = files[turn % len(files)]
            picture = self.corpus.examples[file].read(self.frontend)
            assert isinstance(picture, Picture)
            test_samples.append(TestSample(file, self.frontend.extract(altered(picture, own))))
        return test_samples


def _stacked(test_samples: list[TestSample], share: int | None = None) -> tuple[Floats, Integers]:
    """All their rows, or up to `share` of each, and each row's file."""
    kept = [each for each in test_samples if each.windows]
    if not kept:
        raise UsageError("no file holds anything that these features can describe")
    parts = [windows[0] if len(windows) == 1 else np.concatenate(windows) for _, windows in kept]
    parts = [evenly(rows, share or len(rows)) for rows in parts]
    return np.concatenate(parts), np.repeat([each.file for each in kept], [len(rows) for rows in parts])
