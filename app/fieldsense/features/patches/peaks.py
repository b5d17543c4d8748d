"""Find the peaks of a spectrogram, and cut a patch around each."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats, Integers
from fieldsense.parts import Part

_FRAMES_PER_S = 125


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
