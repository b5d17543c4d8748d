"""Birdsong as counts of learnt spectrogram patches, at the scales of a note, a syllable and a phrase."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.patches.codebook import CELL_FRAMES, Codebook
from fieldsense.features.patches.peaks import PatchShape, Peaks, normalise
from fieldsense.features.patches.spectrogram import (
    HOP,
    LOW_HZ,
    TOP_HZ,
    above_noise,
    band_levels,
    foreground,
    steady_tones,
)
from fieldsense.media.signals import Audio

# Small, so that a site's hum does not stand in for its animals.
_TONE_WEIGHT = 0.017
# A segment is three cells, and the next starts two cells on.
_SEGMENT_CELLS, _SEGMENT_HOP = 3, 2
# These bound the time that learning takes, however many and however long the recordings are.
_EXCERPTS = 256
_EXCERPT_S = 10
_TRAINING_PATCHES = 24_000


# About 0.1, 0.45 and 1.2 s long.
_SHAPES = (
    PatchShape(time_pool=1, band_pool=1, frames=12, bands=20, peaks_per_s=120),
    PatchShape(time_pool=2, band_pool=1, frames=28, bands=14, peaks_per_s=100),
    PatchShape(time_pool=6, band_pool=2, frames=24, bands=16, peaks_per_s=50),
)


class Patches(AudioExtractor, kind="patches"):
    """One row of unit length for a window, whatever its gain and duration.

    With a `noise_margin` the spectrogram is `above_noise`, and the row ends in `steady_tones`. Without
    one it is `foreground`.
    """

    band_hz = (LOW_HZ, TOP_HZ)

    rate: int = 32_000
    shapes: tuple[PatchShape, ...] = _SHAPES
    atoms: int = 640
    registers: int = 10
    noise_margin: float | None = None
    codebooks: tuple[Codebook, ...] = ()

    @property
    def learns(self) -> bool:
        return True

    def fitted(self, signals: Sequence[Audio], seed: int) -> Self:
        rng = np.random.default_rng(seed)
        spectrograms = [each for each, _ in map(self._analysed, _excerpts(signals, rng)) if each.any()]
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
        return self._rows(signal, np.ones((1, 1), np.float32))

    def segments(self, length: int) -> Integers:
        cell = round(CELL_FRAMES * HOP)
        cells = max(1, round(length / cell))
        last = max(0, cells - _SEGMENT_CELLS)
        firsts = np.array([*range(0, last, _SEGMENT_HOP), last])
        return np.column_stack([firsts * cell, np.minimum(firsts + _SEGMENT_CELLS, cells) * cell])

    def extract_segments(self, signal: Audio) -> Floats:
        bounds = self.segments(len(signal.samples)) // round(CELL_FRAMES * HOP)
        cells = np.arange(bounds.max())
        within = (bounds[:, :1] <= cells) & (cells < bounds[:, 1:])
        return self._rows(signal, np.vstack([np.ones(len(cells)), within], dtype=np.float32))

    def _rows(self, signal: Audio, pooling: Floats) -> Floats:
        """`pooling` is (rows, cells), with a 1 for each cell that a row sums."""
        spectrogram, tones = self._analysed(signal)
        blocks = []
        for shape, codebook in zip(self.shapes, self.codebooks, strict=True):
            counts = pooling @ codebook.count(shape.peaks(spectrogram), pooling.shape[1])
            # The fourth root makes it matter more that a sound occurs than how often or how loudly.
            blocks.append(normalise(np.sqrt(np.sqrt(counts))))
        return normalise(np.hstack([*blocks, np.tile(_TONE_WEIGHT * tones, (len(pooling), 1))]))

    def _analysed(self, signal: Audio) -> tuple[Floats, Floats]:
        """The spectrogram, and the steady tones that it leaves out."""
        if self.noise_margin is None:
            return foreground(signal), np.empty(0, np.float32)
        spectrogram, medians = above_noise(band_levels(signal), self.noise_margin)
        return spectrogram, steady_tones(medians)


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
    return Peaks._make(values[chosen] for values in peaks)
