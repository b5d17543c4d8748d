"""The feature rows of a corpus, for learning from and for testing on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, product
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np

from fieldsense import __version__, parts
from fieldsense.arrays import Floats, Integers
from fieldsense.classification.training.corpus import Corpus
from fieldsense.classification.training.feature_cache import cached, code_hash
from fieldsense.datasets.examples import Example
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.feature_set import Augmenter, Blender, FeatureSet
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.frontend import Frontend, Signal
from fieldsense.parallel.workers import Workers

_Item: TypeAlias = tuple[Example, str]
"""An example, and the hash of its content."""

_BLENDS_AT_ONCE = 64
_SPARSEST_FOREIGN = 8
_PIECE_S = 5
_PIECES_KEPT = 6
_FRAMES_PER_PIECE = 100


class ExampleRows(NamedTuple):
    """An example's rows, window by window. `copies` come from altered versions of it."""

    windows: list[Floats]
    copies: list[Floats]


@dataclass(frozen=True)
class _Extraction:
    frontend: Frontend
    augmenter: Augmenter | None
    seed: int
    augmented_share: float = 1

    @cached_property
    def _key(self) -> str:
        return frontend_key(self.frontend)

    def whole(self, item: _Item) -> list[Floats]:
        example, digest = item
        return cached(f"{self._key} {digest}", lambda: self.frontend.extract(example.read(self.frontend)))

    def for_learning(self, item: _Item) -> ExampleRows:
        example, digest = item
        signal = cache(lambda: liveliest(example.read(self.frontend)))
        windows = cached(
            f"{self._key} {digest} liveliest {_PIECES_KEPT} x {_PIECE_S}",
            lambda: self.frontend.extract(signal()),
        )
        if (augmenter := self.augmenter) is None or int(digest[-4:], 16) >= self.augmented_share * 16**4:
            return ExampleRows(windows, [])
        rng = np.random.default_rng([self.seed, int(digest[:8], 16)])
        copies = cached(
            f"{self._key} {digest} {_code(augmenter)} {getattr(augmenter, '__name__', '')} {self.seed}",
            lambda: [rows for copy in augmenter(signal(), rng) for rows in self.frontend.extract(copy)],
        )
        return ExampleRows(windows, copies)

    def blended(self, task: tuple[_Item, list[tuple[Blender, _Item]]]) -> list[list[Floats]]:
        """The loudest window of each example, laid over one background."""
        (background, background_digest), laid = task
        ambience = cache(lambda: background.read(self.frontend))

        def extract(blender: Blender, example: Example, digest: str) -> list[Floats]:
            rng = np.random.default_rng([self.seed, int(digest[:8], 16), int(background_digest[:8], 16)])
            sound, beneath = liveliest(example.read(self.frontend)), ambience()
            assert isinstance(sound, Audio)
            assert isinstance(beneath, Audio)
            assert self.frontend.windowing
            windows = self.frontend.windowing.cut([sound.samples], sound.rate)
            loudest = max((window for _, window in windows), key=lambda window: window.samples.std())
            return self.frontend.extract(blender(loudest, beneath, rng))

        return [
            cached(
                f"{self._key} {digest} {background_digest} {_code(blender)} {blender.__name__} {self.seed}",
                partial(extract, blender, example, digest),
            )
            for blender, (example, digest) in laid
        ]


class CorpusFeatures:
    """Extracts features on demand. Features that involve no learning are made once for all folds."""

    def __init__(
        self,
        corpus: Corpus,
        features: FeatureSet,
        *,
        seed: int,
        workers: Workers,
        untaught: Corpus | None = None,
    ) -> None:
        self.corpus, self.features, self._seed, self._workers = corpus, features, seed, workers
        self.untaught = untaught
        self._frontend = frontend_of(features)
        self._shared: list[ExampleRows] | None = None

    def for_learning(self, indices: Integers) -> tuple[Frontend, list[ExampleRows]]:
        """The frontend fitted to these examples alone, and their rows."""
        extractor = self._frontend.extractor
        if not extractor.learns:
            self._shared = self._shared or self.with_frontend(self._frontend, self.corpus.everything)
            examples = {index: self._shared[index] for index in indices.tolist()}
            for index, background, rows in self._blends:
                # A blend holds two files, and neither may be on the test side.
                if index in examples and background in examples:
                    examples[index] = ExampleRows(examples[index].windows, examples[index].copies + rows)
            return self._frontend, list(examples.values())
        signals = _Signals(self._frontend, [self.corpus.examples[index] for index in indices])
        frontend = Frontend(
            extractor=extractor.fitted(signals, self._seed), windowing=self._frontend.windowing
        )
        return frontend, self.with_frontend(frontend, indices)

    @cached_property
    def _blends(self) -> list[tuple[int, int, list[Floats]]]:
        """Each with the index of its example, and of the background beneath it."""
        corpus, rng = self.corpus, np.random.default_rng(self._seed)
        backgrounds = [index for index, each in enumerate(corpus.examples) if is_background(each.label)]
        if not (backgrounds and self.features.blenders):
            return []
        pairs = list(product(self.features.blenders, range(len(corpus.examples))))
        beneath = np.array([backgrounds[rng.integers(len(backgrounds))] for _ in pairs])
        # A background may last an hour, so each reading of it serves many blends.
        batches = [
            drawn[start : start + _BLENDS_AT_ONCE]
            for drawn in (np.flatnonzero(beneath == background) for background in backgrounds)
            for start in range(0, len(drawn), _BLENDS_AT_ONCE)
        ]
        items = self._items(corpus.everything)
        blends = self._workers.map(
            "laying sounds over backgrounds",
            _Extraction(self._frontend, None, self._seed).blended,
            [
                (items[beneath[each[0]]], [(pairs[i][0], items[pairs[i][1]]) for i in each])
                for each in batches
            ],
        )
        rows = dict(zip(chain(*batches), chain(*blends), strict=True))
        return [(index, beneath[i], rows[i]) for i, (_, index) in enumerate(pairs)]

    def foreign(self, frontend: Frontend, fold_size: int | None = None) -> list[Floats]:
        """The windows that belong to no label: of made-up sounds, and of files labelled `untaught`.

        `fold_size` counts the training files of a fit that only serves to measure.
        """
        made_up = self._made_up(frontend, fold_size)
        if not self.untaught:
            return made_up
        items = list(zip(self.untaught.examples, [each.digest for each in self.untaught.prints], strict=True))
        extraction = _Extraction(frontend, None, self._seed)
        examples = self._workers.map("extracting features", extraction.for_learning, items)
        return made_up + [rows for each in examples for rows in each.windows]

    def _made_up(self, frontend: Frontend, fold_size: int | None) -> list[Floats]:
        if (make := self.features.foreign) is None:
            return []
        step = 1
        if fold_size and frontend.extractor.learns:
            # Each fold extracts them anew, which for a small set would be most of the time that it takes.
            step = int(np.clip(len(self.foreign_sounds) // fold_size, 1, _SPARSEST_FOREIGN))

        def extract() -> list[Floats]:
            extracted = self._workers.map(
                "extracting features of made-up sounds", frontend.extract, self.foreign_sounds[::step]
            )
            return [rows for windows in extracted for rows in windows]

        return cached(f"{frontend_key(frontend)} {_code(make)} {make.__name__} {self._seed} {step}", extract)

    @cached_property
    def foreign_sounds(self) -> Sequence[Audio]:
        """The made-up sounds that the features ask for, if any."""
        make, extractor = self.features.foreign, self.features.extractor
        if make is None:
            return []
        assert isinstance(extractor, AudioExtractor)
        return make(extractor.rate, np.random.default_rng(self._seed))

    def copies(self, frontend: Frontend, indices: Integers) -> list[list[Floats]]:
        """The windows of these examples' altered copies, without their blends."""
        if self.features.augmenter is None:
            return [[] for _ in indices]
        if self._shared:
            return [self._shared[index].copies for index in indices]
        return [each.copies for each in self.with_frontend(frontend, indices)]

    def for_testing(self, frontend: Frontend, indices: Integers) -> list[list[Floats]]:
        """Every window of these examples, as prediction sees them."""
        longest = max(self.corpus.prints[index].extent for index in indices)
        if self._shared and (frontend.input_kind == "image" or longest <= _PIECE_S * _PIECES_KEPT):
            return [self._shared[index].windows for index in indices]
        return self._workers.map(
            "extracting features", _Extraction(frontend, None, 0).whole, self._items(indices)
        )

    def with_frontend(self, frontend: Frontend, indices: Integers) -> list[ExampleRows]:
        """The rows of these examples and their copies, from a frontend that is already fitted."""
        share = self.features.most_augmented / len(self.corpus.examples)
        extraction = _Extraction(frontend, self.features.augmenter, self._seed, share)
        return self._workers.map("extracting features", extraction.for_learning, self._items(indices))

    def _items(self, indices: Integers) -> list[_Item]:
        return [(self.corpus.examples[index], self.corpus.prints[index].digest) for index in indices]


def frontend_of(features: FeatureSet) -> Frontend:
    return Frontend(extractor=features.extractor, windowing=features.windowing)


def evenly(rows: Floats, count: int) -> Floats:
    """Up to `count` evenly spaced rows."""
    return rows if len(rows) <= count else rows[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]


def liveliest(signal: Signal) -> Signal:
    """A long recording cut to its liveliest half minute: its label seldom holds for all of it."""
    if not isinstance(signal, Audio) or signal.duration_s <= _PIECE_S * _PIECES_KEPT:
        return signal
    piece = _PIECE_S * signal.rate
    pieces = signal.samples[: len(signal.samples) // piece * piece].reshape(-1, piece)
    # Differences play down wind and rumble.
    power = [
        np.percentile([np.diff(frame).var() for frame in np.array_split(each, _FRAMES_PER_PIECE)], 95)
        for each in pieces
    ]
    return Audio(pieces[np.sort(np.argsort(power)[-_PIECES_KEPT:])].ravel(), signal.rate)


class _Signals(Sequence[Signal]):
    """Decoded on access, so that a large set never sits in memory."""

    def __init__(self, frontend: Frontend, examples: list[Example]) -> None:
        self._frontend, self._examples = frontend, examples

    def __len__(self) -> int:
        return len(self._examples)

    @overload
    def __getitem__(self, index: int) -> Signal: ...
    @overload
    def __getitem__(self, index: slice) -> "_Signals": ...
    def __getitem__(self, index: int | slice) -> "Signal | _Signals":
        if isinstance(index, slice):
            return _Signals(self._frontend, self._examples[index])
        return liveliest(self._examples[index].read(self._frontend))


def frontend_key(frontend: Frontend) -> str:
    """For the feature cache: it changes with any setting, weight or code of the frontend."""
    code = f"{_code(frontend)} {_code(frontend.extractor)}"
    return f"{__version__} {parts.digest(*parts.flatten(frontend))} {code}"


def _code(thing: Any) -> str:
    return code_hash(thing.__module__)
