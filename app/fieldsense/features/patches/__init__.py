"""Birdsong as counts of learnt spectrogram patches, at the scales of a note, a syllable and a phrase."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.patches.codebook import Codebook
from fieldsense.features.patches.peaks import PatchShape, Peaks, foreground, normalise
from fieldsense.media.signals import Audio

# About 0.1, 0.4 and 1.5 s long.
_SHAPES = (
    PatchShape(time_pool=1, band_pool=1, frames=12, bands=20, peaks_per_s=150),
    PatchShape(time_pool=3, band_pool=1, frames=16, bands=24, peaks_per_s=80),
    PatchShape(time_pool=8, band_pool=2, frames=24, bands=16, peaks_per_s=50),
)
# These bound the time that learning takes, however many and however long the recordings are.
_EXCERPTS = 256
_EXCERPT_S = 10
_TRAINING_PATCHES = 24_000


class Patches(AudioExtractor, kind="patches"):
    """One row of unit length for a window, whatever its gain and duration."""

    rate: int = 32_000
    shapes: tuple[PatchShape, ...] = _SHAPES
    atoms: int = 1024
    registers: int = 6
    codebooks: tuple[Codebook, ...] = ()

    @property
    def learns(self) -> bool:
        return True

    def fitted(self, signals: Sequence[Audio], seed: int) -> Self:
        rng = np.random.default_rng(seed)
        spectrograms = [each for each in map(foreground, _excerpts(signals, rng)) if each.any()]
        if not spectrograms:
            raise UsageError("no training recording holds a sound that rises above its background")
        share = _TRAINING_PATCHES // len(spectrograms)
        codebooks = []
        for shape in self.shapes:
            drawn = [_draw(shape.peaks(each), share, rng) for each in spectrograms]
            peaks = Peaks(*map(np.concatenate, zip(*drawn, strict=True)))
            codebooks.append(Codebook.learn(peaks, atoms=self.atoms, registers=self.registers, rng=rng))
        return dataclasses.replace(self, codebooks=tuple(codebooks))

    def extract(self, signal: Audio) -> Floats:
        spectrogram = foreground(signal)
        pairs = zip(self.shapes, self.codebooks, strict=True)
        row = np.concatenate([codebook.encode(shape.peaks(spectrogram)) for shape, codebook in pairs])
        return normalise(row[None])


def _excerpts(signals: Sequence[Audio], rng: np.random.Generator) -> Iterator[Audio]:
    chosen = rng.permutation(len(signals))[:_EXCERPTS].tolist()
    for index in chosen:
        audio = signals[index]
        length = _EXCERPT_S * audio.rate
        pieces = np.array_split(audio.samples, max(1, len(audio.samples) // length))
        for piece in rng.permutation(len(pieces))[: _EXCERPTS // len(chosen)]:
            yield Audio(pieces[piece], audio.rate)


def _draw(peaks: Peaks, count: int, rng: np.random.Generator) -> Peaks:
    """Up to `count` distinct peaks, the stronger the likelier."""
    chosen = np.argsort(-peaks.strengths / rng.exponential(size=len(peaks.strengths)))[:count]
    return Peaks(*(values[chosen] for values in peaks))
