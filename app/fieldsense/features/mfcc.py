"""Mel-frequency cepstral coefficients of the frames that hold sound."""

from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import frame_magnitudes, frames, mel_filters, pre_emphasised, sounding
from fieldsense.media.signals import Audio

_STATIC = 12
_DIFFERENCE_REACH = 4
# Bands are floored 80 dB under the strongest, so that a codec's empty ones do not rule the logarithm.
_FLOOR = 1e-8


class Mfcc(AudioExtractor, kind="mfcc"):
    """One row a frame: coefficients 1 to 12, then with 24 their differences, and with 36 those of these."""

    coefficients: int = 12
    frame_s: float = 0.025
    hop_s: float = 0.0125
    bands: int = 26
    low_hz: float = 0.0
    silence_db: float = 30.0
    shortest_s: float = 0.025

    def __post_init__(self) -> None:
        if self.coefficients not in (12, 24, 36):
            raise UsageError(f"MFCCs come as 12, 24 or 36 coefficients, not {self.coefficients}")

    @property
    def by_frame(self) -> bool:
        return True

    def extract(self, signal: Audio) -> Floats:
        length = round(self.frame_s * self.rate)
        framed = frames(pre_emphasised(signal.samples), length, round(self.hop_s * self.rate))
        framed = framed[sounding(np.vecdot(framed, framed) / length, within_db=self.silence_db)]
        if len(framed) == 0:
            return np.empty((0, self.coefficients), np.float32)
        blocks = [self._cepstra(framed)]
        while len(blocks) * _STATIC < self.coefficients:
            blocks.append(differences(blocks[-1]))
        return np.hstack(blocks)

    def _cepstra(self, framed: Floats) -> Floats:
        n_fft = 1 << (framed.shape[1] - 1).bit_length()
        filters = mel_filters(
            rate=self.rate, n_fft=n_fft, bands=self.bands, low_hz=self.low_hz, high_hz=self.rate / 2
        )
        spectra = frame_magnitudes(framed, n_fft=n_fft)
        power = np.square(spectra, out=spectra) @ filters.T
        floor = max(_FLOOR * float(power.max()), 1e-30)
        cepstra: Floats = np.log10(np.maximum(power, floor)) @ self._cosines
        return cepstra

    @cached_property
    def _cosines(self) -> Floats:
        """Columns 1 to 12 of the orthonormal DCT-II, times the 10 that makes decibels."""
        angles = np.outer(np.arange(self.bands) + 0.5, np.arange(1, _STATIC + 1)) * np.pi / self.bands
        return np.asarray(10 * np.sqrt(2 / self.bands) * np.cos(angles), np.float32)


class MfccStatistics(Mfcc, kind="mfcc-statistics"):
    """One row a clip: each coefficient's mean over the frames, then each one's standard deviation."""

    coefficients: int = 24

    @property
    def by_frame(self) -> bool:
        return False

    def extract(self, signal: Audio) -> Floats:
        rows = super().extract(signal)
        if len(rows) == 0:
            return np.empty((0, 2 * self.coefficients), np.float32)
        return np.hstack([rows.mean(axis=0), rows.std(axis=0)])[None]


def differences(rows: Floats) -> Floats:
    """Each column's least-squares slope over nine rows. The end rows repeat, so any count of rows works."""
    reach, count = _DIFFERENCE_REACH, len(rows)
    padded = rows[np.clip(np.arange(-reach, count + reach), 0, count - 1)]
    slopes = np.zeros_like(rows)
    for step in range(1, reach + 1):
        slopes += step * (padded[reach + step :][:count] - padded[reach - step :][:count])
    slopes /= 2 * sum(step**2 for step in range(1, reach + 1))
    return slopes
