"""Birdsong as counts of learnt spectrogram patches, at the scales of a note, a syllable and a phrase."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats, Integers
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
# Below this pitch the bands of `above_noise` are evenly spaced, and above it evenly in octaves.
_KNEE_HZ = 2000
_TOP_HZ = 12_000
# At 1 every band's noise would count alike, and at 0 the loudest band would rule.
_NOISE_WHITENING = 0.3
# A steady tone is narrower than this, and its height is the logarithm of a ratio of powers.
_TONE_BANDS = 25
_TONE_HEIGHTS = np.geomspace(0.15, 4, 17, dtype=np.float32)
# Small, so that a site's hum does not stand in for its animals.
_TONE_WEIGHT = 0.017
# Peaks are counted in cells of half a second. A segment is three cells, and the next starts two cells on.
_CELL_FRAMES = 62.5
_SEGMENT_CELLS, _SEGMENT_HOP = 3, 2
_DIMENSIONS = 48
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


def band_levels(audio: Audio) -> Floats:
    """The amplitude in each band, smoothed over three frames, whatever the gain. Shape (64, frames)."""
    spectra = magnitudes(audio.samples, n_fft=_N_FFT, hop=_HOP)
    spectra /= spectra.max() or 1
    power = _band_filters(audio.rate) @ np.square(spectra, out=spectra).T
    power = np.pad(power / (power.mean() or 1), ((0, 0), (1, 1)), "edge")
    return np.sqrt((power[:, :-2] + 2 * power[:, 1:-1] + power[:, 2:]) / 4)


def above_noise(levels: Floats, margin: float) -> tuple[Floats, Floats]:
    """As `foreground`, but a band counts from `margin` times its own noise's spread above its median.

    Noise flickers more in narrow bands than in wide ones, so one ratio to the median either buries
    faint calls or lets that flicker through. The medians are returned too, shape (64,).
    """
    ranked, count = np.sort(levels, axis=1), levels.shape[1]
    median = ranked[:, count // 2, None]
    # Taken below the median, where calls do not reach.
    spread = median - ranked[:, count // 6, None]
    spread += 0.02 * np.median(spread) + 1e-5
    risen = np.maximum(levels - (median + margin * spread), 0)
    risen /= spread**_NOISE_WHITENING
    return np.sqrt(risen.T, order="C"), median[:, 0]


def steady_tones(medians: Floats) -> Floats:
    """How far each band stays above its neighbours, as it does under a cicada's song, which has no peaks.

    Each band has a feature for each of 16 heights. A slope or a step, such as a codec's cutoff, gives none.
    """
    levels = np.pad(2 * np.log(medians + 0.01 * np.median(medians) + 1e-6), _TONE_BANDS - 1, "edge")
    floor = sliding_window_view(sliding_window_view(levels, _TONE_BANDS).min(axis=1), _TONE_BANDS).max(axis=1)
    heights = levels[_TONE_BANDS - 1 : 1 - _TONE_BANDS, None] - floor[:, None]
    return np.ravel(np.clip((heights - _TONE_HEIGHTS[:-1]) / np.diff(_TONE_HEIGHTS), 0, 1))


@cache
def _band_filters(rate: int) -> Floats:
    """Triangles that each sum to 1, shape (bands, bins)."""
    edges = np.geomspace(_LOW_HZ + _KNEE_HZ, _TOP_HZ + _KNEE_HZ, _BANDS + 2) - _KNEE_HZ
    bins_hz = np.fft.rfftfreq(_N_FFT, 1 / rate)
    triangles = np.array([np.interp(bins_hz, edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)])
    return np.asarray(triangles / (triangles.sum(axis=1, keepdims=True) + 1e-9), np.float32)


class Peaks(NamedTuple):
    patches: Floats
    """Shape (peaks, frames x bands), each of unit length."""
    pitches: Floats
    """From 0 in the lowest band to 1 in the highest."""
    strengths: Floats
    frames: Integers
    """When each is, in frames of the spectrogram, rising."""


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
            frames=times * self.time_pool + self.time_pool // 2,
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

    def count(self, peaks: Peaks, cells: int) -> Floats:
        """How much of each atom sounds in each register, shape (cells, registers x atoms).

        The last cell runs to the end of the sound.
        """
        whitened = normalise((peaks.patches - self.centre) @ self.whitening)
        steps = np.arange(len(self.registers))
        nearness = np.maximum(0, 1 - np.abs(np.interp(peaks.pitches, self.registers, steps) - steps[:, None]))
        weights = (nearness * peaks.strengths).astype(np.float32)
        counts = np.zeros((cells, len(steps), self.atoms.shape[1]), np.float32)
        firsts = np.searchsorted(peaks.frames, np.arange(cells) * _CELL_FRAMES).tolist()
        for cell, (first, end) in enumerate(pairwise([*firsts, len(whitened)])):
            for start in range(first, end, _BLOCK):
                block = slice(start, min(start + _BLOCK, end))
                likeness = whitened[block] @ self.atoms
                likeness -= _LEAST_LIKENESS
                likeness *= np.maximum(likeness, 0)
                counts[cell] += weights[:, block] @ likeness
        return counts.reshape(cells, -1)


def _spherical_k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    means = points[np.resize(rng.permutation(len(points)), count)]
    blocks = np.array_split(points, -(-len(points) // 1024))
    for _ in range(_ROUNDS):
        nearest = np.concatenate([(block @ means.T).argmax(axis=1) for block in blocks])
        # Adding to the old mean keeps an atom that no point chose.
        np.add.at(means, nearest, points)
        normalise(means)
    return means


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

    band_hz = (_LOW_HZ, _TOP_HZ)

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
        cell = round(_CELL_FRAMES * _HOP)
        cells = max(1, round(length / cell))
        last = max(0, cells - _SEGMENT_CELLS)
        firsts = np.array([*range(0, last, _SEGMENT_HOP), last])
        return np.column_stack([firsts * cell, np.minimum(firsts + _SEGMENT_CELLS, cells) * cell])

    def extract_segments(self, signal: Audio) -> Floats:
        bounds = self.segments(len(signal.samples)) // round(_CELL_FRAMES * _HOP)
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
