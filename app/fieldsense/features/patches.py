"""Birdsong as counts of learnt spectrogram patches, at the scales of a note, a syllable and a phrase."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import magnitudes, mel_filters
from fieldsense.media.signals import Audio
from fieldsense.parts import Part

_N_FFT = 512
_HOP = 256
_BANDS = 64
_LOW_HZ = 200
# What a recording sampled at 22 kHz still holds.
_HIGH_HZ = 11_000
_FRAMES_PER_S = 125
# Steady noise passes twice its median in few frames.
_BACKGROUND_MARGIN = 2
_DIMENSIONS = 64
_ROUNDS = 5
# A patch counts towards the few atoms whose cosine with it passes this.
_LEAST_LIKENESS = 0.45
# The likenesses of this many patches stay in the processor's cache.
_BLOCK = 128
# These bound the time that learning takes, however many and however long the recordings are.
_EXCERPTS = 256
_EXCERPT_S = 10
_TRAINING_PATCHES = 24_000


def foreground(audio: Audio) -> Floats:
    """The compressed mel spectrogram of what rises above each band's median, shape (frames, 64).

    It does not depend on gain, and is all zeros where nothing rises.
    """
    filters = mel_filters(rate=audio.rate, n_fft=_N_FFT, bands=_BANDS, low_hz=_LOW_HZ, high_hz=_HIGH_HZ)
    mel = filters @ magnitudes(audio.samples, n_fft=_N_FFT, hop=_HOP).T
    if (level := mel.mean()) == 0:
        return mel.T
    mel /= level
    background = np.sort(mel, axis=1)[:, mel.shape[1] // 2, None]
    mel -= _BACKGROUND_MARGIN * background
    np.maximum(mel, 0, out=mel)
    # Noisy bands count for less. The floor keeps empty ones, as above a codec's cutoff, from counting more.
    mel /= np.sqrt(background + 0.1 * background.mean() + 1e-3)
    return np.sqrt(mel.T, order="C")


class Peaks(NamedTuple):
    patches: Floats
    """Shape (peaks, frames x bands), each of unit length."""
    pitches: Floats
    """From 0 in the lowest band to 1 in the highest."""
    strengths: Floats


class PatchShape(Part, kind="patch-shape"):
    """A patch of `frames` by `bands` cells, in a spectrogram pooled by `time_pool` and `band_pool`."""

    time_pool: int
    band_pool: int
    frames: int
    bands: int
    peaks_per_s: float

    def peaks(self, spectrogram: Floats) -> Peaks:
        """The strongest peaks. A patch is centred on its peak, so it is the same at any time and pitch."""
        most = max(1, round(self.peaks_per_s * len(spectrogram) / _FRAMES_PER_S))
        pooled = _pooled(_pooled(spectrogram, self.time_pool).T, self.band_pool).T
        heights = _ridges(pooled).ravel()
        cells = np.flatnonzero(heights > 0)
        if len(cells) > most:
            cells = np.sort(cells[np.argpartition(heights[cells], -most)[-most:]])
        times, bands = np.divmod(cells, pooled.shape[1])
        shape = (self.frames, self.bands)
        patches = sliding_window_view(_padded(pooled, *shape), shape)[times, bands]
        return Peaks(
            patches=normalise(patches.reshape(len(cells), self.frames * self.bands)),
            pitches=bands / (pooled.shape[1] - 1),
            strengths=np.square(heights[cells]),
        )


def normalise(rows: Floats) -> Floats:
    """Scale each row to unit length, in place. A row of zeros stays."""
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-20
    return rows


def _pooled(values: Floats, factor: int) -> Floats:
    """Sums of `factor` rows. The last may have fewer."""
    total = values[::factor].copy(order="K")
    for offset in range(1, factor):
        rows = values[offset::factor]
        total[: len(rows)] += rows
    return total


def _padded(values: Floats, rows: int, columns: int) -> Floats:
    height, width = values.shape
    padded = np.zeros((height + rows, width + columns), np.float32)
    padded[rows // 2 : rows // 2 + height, columns // 2 : columns // 2 + width] = values
    return padded


def _ridges(values: Floats) -> Floats:
    """The smoothed value where it is a maximum across pitch (whistles) or time (clicks), and 0 elsewhere."""
    smooth = _padded(values, 4, 4)
    smooth = smooth[:-2] + 2 * smooth[1:-1] + smooth[2:]
    smooth = smooth[:, :-2] + 2 * smooth[:, 1:-1] + smooth[:, 2:]
    centre = smooth[1:-1, 1:-1]
    across_pitch = (centre > smooth[1:-1, 2:]) & (centre >= smooth[1:-1, :-2])
    across_time = (centre > smooth[2:, 1:-1]) & (centre >= smooth[:-2, 1:-1])
    return centre * (across_pitch | across_time)


class Codebook(Part, kind="patch-codebook"):
    """Whitening and spherical k-means, after Coates and Ng (2012) and Stowell and Plumbley (2014)."""

    centre: Floats
    whitening: Floats
    atoms: Floats
    """Shape (dimensions, atoms), each of unit length."""
    registers: Floats
    """Rising pitches. Counts are kept apart for each, and a peak is shared between its two nearest."""

    @classmethod
    def learn(cls, peaks: Peaks, *, atoms: int, registers: int, rng: np.random.Generator) -> Self:
        centre = peaks.patches.mean(axis=0)
        centred = peaks.patches - centre
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
        whitening = (axes / np.sqrt(variances + 1e-5))[:, -_DIMENSIONS:].astype(np.float32)
        # Halfway between even steps and the data's own: close where the birds sing, and never coinciding.
        even = np.linspace(0.02, 0.98, registers)
        return cls(
            centre=centre,
            whitening=whitening,
            atoms=_spherical_k_means(normalise(centred @ whitening), atoms, rng).T.copy(),
            registers=(np.quantile(peaks.pitches, even) + even) / 2,
        )

    def encode(self, peaks: Peaks) -> Floats:
        """How much of each atom sounds in each register: a vector of unit length, or zeros with no peaks."""
        whitened = normalise((peaks.patches - self.centre) @ self.whitening)
        steps = np.arange(len(self.registers))
        nearness = np.maximum(0, 1 - np.abs(np.interp(peaks.pitches, self.registers, steps) - steps[:, None]))
        weights = (nearness * peaks.strengths).astype(np.float32)
        counts = np.zeros((len(steps), self.atoms.shape[1]), np.float32)
        for start in range(0, len(whitened), _BLOCK):
            likeness = whitened[start : start + _BLOCK] @ self.atoms
            likeness -= _LEAST_LIKENESS
            likeness *= np.maximum(likeness, 0)
            counts += weights[:, start : start + _BLOCK] @ likeness
        # The fourth root makes it matter more that a sound occurs than how often or how loudly.
        return normalise(np.sqrt(np.sqrt(counts)).reshape(1, -1)).ravel()


def _spherical_k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    means = points[np.resize(rng.permutation(len(points)), count)]
    blocks = np.array_split(points, -(-len(points) // 1024))
    for _ in range(_ROUNDS):
        nearest = np.concatenate([(block @ means.T).argmax(axis=1) for block in blocks])
        # Adding to the old mean keeps an atom that no point chose.
        np.add.at(means, nearest, points)
        normalise(means)
    return means


# About 0.1, 0.4 and 1.5 s long.
_SHAPES = (
    PatchShape(time_pool=1, band_pool=1, frames=12, bands=20, peaks_per_s=150),
    PatchShape(time_pool=3, band_pool=1, frames=16, bands=24, peaks_per_s=80),
    PatchShape(time_pool=8, band_pool=2, frames=24, bands=16, peaks_per_s=50),
)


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
