"""Find the peaks of a spectrogram that stand above the background, and cut a patch around each."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats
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
