"""The windows that a detector learns from: as they were labelled, and as a scan would meet them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.classification.training.extraction import frontend_key, liveliest
from fieldsense.classification.training.feature_cache import cached
from fieldsense.datasets.annotations.excerpts import Excerpt
from fieldsense.datasets.annotations.spans import evenly, presence
from fieldsense.datasets.examples import Example
from fieldsense.detection.labels import detector_rows
from fieldsense.detection.training.fitting import Window
from fieldsense.features.augment.audio import coloured_noise, rms
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.signals import Audio
from fieldsense.model.background import is_background
from fieldsense.model.frontend import Frontend, is_featureless
from fieldsense.parallel.workers import Workers

_FOLDS = 10
_NOISES = 20
_CLIPS_AT_ONCE = 16
# These two bound the time and memory that mixing takes, however large the data set is.
_MOST_CLIPS_MIXED = 1500
_MOST_BACKGROUNDS = 250
_OVER_BACKGROUND_DB = (0, 20)
_BETWEEN_LABELS_DB = 6
_PAUSE_RATIO = 5
_LEAST_SHARE_HEARD = 0.4
# A set of clips is nearly all calls, and a scan nearly all background. Thresholds are set for this ratio.
_BACKGROUND_PER_CLIP = 3
# A scan merges the two windows that a clip spans into one detection, and its mistakes seldom merge.
_CLIP_CREDIT = 0.5
# Made-up sounds say little about how often real ones are mistaken.
_FOREIGN_WEIGHT = 0.1


class _Batch(NamedTuple):
    """Clips of one fold, and backgrounds of the same fold, so that a mixture is held out whole."""

    clips: list[Example]
    backgrounds: list[Floats]
    fold: int
    seed: int


def training_windows(
    frontend: Frontend,
    examples: Sequence[Example],
    groups: Integers,
    foreign: Sequence[Audio],
    seed: int,
    workers: Workers,
    *,
    also: Iterable[str] = (),
    copies: Sequence[list[Floats]] = (),
) -> tuple[tuple[str, ...], list[Window]]:
    """The labels, and the windows of the examples, of mixtures of them, and of the foreign sounds.

    `also` names labels that no example need have, such as those that a table only denies.
    """
    rng = np.random.default_rng(seed)
    labels = tuple(sorted(filterfalse(is_background, {*also, *(each.label for each in examples)})))
    placed = list(zip(examples, _folds(examples, groups, rng).tolist(), strict=True))
    # A window with several labels is an excerpt for each, and is learnt once.
    excerpts = {(each.path, each.span): (each, fold) for each, fold in placed if isinstance(each, Excerpt)}
    clips = [(each, fold) for each, fold in placed if not isinstance(each, Excerpt)]
    mixing = not all(is_background(each.label) for each, _ in clips)
    reader = _Reader(frontend, labels, timed=bool(excerpts), key=frontend_key(frontend))
    noises = [each.samples for each in foreign] or [
        coloured_noise(reader.length, reader.extractor.rate, rng, exponent=exponent).samples / 20
        for exponent in np.linspace(-0.5, 2.5, _NOISES)
    ]
    made_up = [(np.resize(noise, reader.length), number % _FOLDS) for number, noise in enumerate(noises)]

    stage = "preparing the detector"
    beneath = evenly([pair for pair in placed if is_background(pair[0].label)], _MOST_BACKGROUNDS)
    real = workers.map(stage, reader.first_window, beneath if mixing else [])
    # Backgrounds are mixed too, or a change of sound within a window would itself count as a call.
    batches = list(_batches(clips, real, made_up if mixing else [], rng))
    timed = list(chain(*workers.map(stage, reader.excerpt, list(excerpts.values()))))
    others = list(
        chain(*workers.map(stage, reader.batch, batches), *workers.map(stage, reader.foreign, made_up))
    )
    calls, empty = ([each for each in others if each.targets.any() == heard] for heard in (True, False))
    more = max(1, _BACKGROUND_PER_CLIP * len(calls) / (sum(each.weight for each in empty) or 1))
    # They are learnt, but have no say in thresholds. An excerpt's copy may have lost its call.
    altered = [
        Window(
            detector_rows(reader.extractor, rows),
            np.isin([labels], clip.label).astype(np.float32),
            fold,
            0,
            real=False,
        )
        for (clip, fold), own in zip(placed, copies, strict=False)
        if not isinstance(clip, Excerpt)
        for rows in own
    ]
    return labels, [
        *timed,
        *altered,
        *(each._replace(credit=_CLIP_CREDIT) for each in calls),
        *(each._replace(weight=each.weight * more) for each in empty),
    ]


def _folds(examples: Sequence[Example], groups: Integers, rng: np.random.Generator) -> Integers:
    """Groups are dealt out label by label, so that each label lies in as many folds as it can."""
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(firsts)), [examples[first].label for first in firsts]))
    return np.asarray(order.argsort()[codes] % _FOLDS)


def _batches(
    placed: Sequence[tuple[Example, int]],
    real: Sequence[tuple[Floats, int]],
    made_up: Sequence[tuple[Floats, int]],
    rng: np.random.Generator,
) -> Iterator[_Batch]:
    for fold in sorted({fold for _, fold in placed}):
        clips = [placed[index][0] for index in rng.permutation(len(placed)) if placed[index][1] == fold]
        # Real backgrounds are listed twice, since they teach more.
        pool = [samples for samples, own in (*real, *real, *made_up) if own == fold]
        for start in range(0, len(clips), _CLIPS_AT_ONCE):
            mixed = pool and start < len(clips) * _MOST_CLIPS_MIXED / len(placed)
            drawn = [pool[index] for index in rng.permutation(len(pool))[:_CLIPS_AT_ONCE]] if mixed else []
            yield _Batch(clips[start : start + _CLIPS_AT_ONCE], drawn, fold, int(rng.integers(2**32)))


def _has_pauses(samples: Floats) -> bool:
    """Two sounds with pauses can both be heard in their sum. Two steady ones only mask each other."""
    # Differences play down wind and rumble.
    powers = [part.var() for part in np.array_split(np.diff(samples), min(100, len(samples) // 4))]
    quiet, loud = np.percentile(powers, [25, 95])
    return bool(loud > _PAUSE_RATIO * quiet)


@dataclass(frozen=True)
class _Reader:
    frontend: Frontend
    labels: tuple[str, ...]
    timed: bool
    key: str

    @property
    def extractor(self) -> AudioExtractor:
        assert isinstance(self.frontend.extractor, AudioExtractor)
        return self.frontend.extractor

    @property
    def length(self) -> int:
        assert self.frontend.windowing
        return round(self.frontend.windowing.length_s * self.extractor.rate)

    def excerpt(self, placed: tuple[Excerpt, int]) -> list[Window]:
        excerpt, fold = placed
        audio = excerpt.read(self.frontend)
        assert isinstance(audio, Audio)
        samples = audio.samples[: self.length]
        bounds = np.vstack([[0, len(samples)], self.extractor.segments(len(samples))])
        spans = [(start, end) for start, end in excerpt.span[0] + bounds / audio.rate]
        targets = presence(excerpt.selections, spans, self.labels, complete=excerpt.complete)
        return [each._replace(targets=targets) for each in self._window(samples, [], fold, excerpt.weight)]

    def first_window(self, placed: tuple[Example, int]) -> tuple[Floats, int]:
        return self._cut(placed[0])[0].copy(), placed[1]

    def foreign(self, placed: tuple[Floats, int]) -> list[Window]:
        windows = self._window(placed[0], [], placed[1], _FOREIGN_WEIGHT, real=False)
        # One segment of a made-up sound teaches as much as all of them.
        return [each._replace(rows=each.rows[:2], targets=each.targets[:2]) for each in windows]

    def batch(self, batch: _Batch) -> list[Window]:
        """Each window as it is, faint or partial over a background, and together with another label."""
        rng = np.random.default_rng(batch.seed)
        sounds = [(samples, clip.label) for clip in batch.clips for samples in self._cut(clip)]
        calls = [each for each in sounds if not is_background(each[1]) and _has_pauses(each[0])]
        windows = []
        for samples, label in sounds:
            windows += self._window(samples, [label], batch.fold)
            if not batch.backgrounds:
                continue
            partial = is_background(label) or rng.random() < 0.5
            alone = self._placed(samples, rng, partial=partial) + self._beneath(batch, rng)
            windows += self._window(alone / 20, [label], batch.fold, real=False)
            if is_background(label):
                continue
            others = [each for each in calls if each[1] != label]
            if others and _has_pauses(samples):
                second, second_label = others[rng.integers(len(others))]
                gain = 10 ** (rng.uniform(-_BETWEEN_LABELS_DB, _BETWEEN_LABELS_DB) / 20)
                mixture = self._placed(samples, rng) + gain * self._placed(second, rng)
                mixture, heard = mixture + self._beneath(batch, rng) / 3, [label, second_label]
            else:
                mixture, heard = self._placed(samples, rng, partial=True) + self._beneath(batch, rng), [label]
            windows += self._window(mixture / 20, heard, batch.fold, real=False)
        return windows

    def _placed(self, samples: Floats, rng: np.random.Generator, *, partial: bool = False) -> Floats:
        """A window that holds the sound at an RMS of 1, or only its start or its end."""
        window = np.zeros(self.length, np.float32)
        samples = samples / (rms(samples) or 1)
        kept = round(len(samples) * rng.uniform(_LEAST_SHARE_HEARD, 1)) if partial else len(samples)
        if not partial:
            start = rng.integers(self.length - kept + 1)
            window[start : start + kept] = samples
        elif rng.random() < 0.5:
            window[-kept:] = samples[:kept]
        else:
            window[:kept] = samples[-kept:]
        return window

    def _beneath(self, batch: _Batch, rng: np.random.Generator) -> Floats:
        samples = batch.backgrounds[rng.integers(len(batch.backgrounds))]
        # Forwards and backwards, so that the loop has no clicks.
        looped = np.resize(
            np.roll(np.append(samples, samples[::-1]), rng.integers(len(samples))), self.length
        )
        gain: float = 10 ** (-rng.uniform(*_OVER_BACKGROUND_DB) / 20)
        return np.asarray(looped * (gain / (rms(samples) or 1)))

    def _cut(self, example: Example) -> list[Floats]:
        audio = liveliest(example.read(self.frontend))
        assert isinstance(audio, Audio)
        assert self.frontend.windowing
        windows = [window for _, window in self.frontend.windowing.cut([audio.samples], audio.rate)]
        return [each.samples for each in windows if not is_featureless(each)] or [windows[0].samples]

    def _window(
        self, samples: Floats, heard: list[str], fold: int, weight: float = 1.0, *, real: bool = True
    ) -> list[Window]:
        """None or one, since the extractor may find nothing to describe."""
        audio, extractor = Audio(samples, self.extractor.rate), self.extractor

        def extract() -> list[Floats]:
            rows = extractor.extract_segments(audio) if self.timed else extractor.extract(audio)
            # Segments multiply the rows by six, and half precision halves the memory that they take.
            kept = detector_rows(extractor, rows)
            return [kept.astype(np.float16) if len(kept) > 1 else kept] if len(kept) else []

        if is_featureless(audio):
            return []
        key = f"{self.key} detector {self.timed} {hashlib.sha256(samples.tobytes()).hexdigest()}"
        targets = np.isin(self.labels, heard).astype(np.float32)
        return [
            Window(rows, np.tile(targets, (len(rows), 1)), fold, weight, real)
            for rows in (extract() if extractor.learns else cached(key, extract))
        ]
