"""How a sound's energy is shared among the octave bands of a wavelet transform."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.spectrum import SILENT_POWER, without_offset
from fieldsense.media.signals import Audio

_SMALLEST_SHARE = 1e-9


class WaveletEnergies(AudioExtractor, kind="wavelet-energies"):
    """One row of shares that sum to 1, lowest band first; with `logarithmic`, their base-10 logarithms."""

    rate: int = 5000
    wavelet: str = "db5"
    levels: int = 10
    logarithmic: bool = False

    def extract(self, signal: Audio) -> Floats:
        energies = band_energies(without_offset(signal.samples), wavelet=self.wavelet, levels=self.levels)
        if energies.sum() <= SILENT_POWER * len(signal.samples):
            return np.empty((0, self.levels + 1), np.float32)
        shares = energies / energies.sum()
        row = np.log10(shares + _SMALLEST_SHARE) if self.logarithmic else shares
        return np.asarray(row[None], np.float32)


def band_energies(samples: Floats, *, wavelet: str, levels: int) -> Floats:
    """The energy of the last approximation, then of details `levels` down to 1. They sum to the signal's."""
    import pywt

    # The periodic transform is orthogonal only while every level has an even length.
    block = 1 << levels
    approximation = np.zeros(block * max(1, -(-len(samples) // block)), samples.dtype)
    approximation[: len(samples)] = samples
    filters, energies = pywt.Wavelet(wavelet), np.empty(levels + 1)
    for band in range(levels, 0, -1):
        approximation, detail = pywt.dwt(approximation, filters, mode="periodization")
        energies[band] = detail @ detail
    energies[0] = approximation @ approximation
    return energies
