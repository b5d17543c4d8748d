"""What turns or fires evenly in a machine: the beat of its loudness, its steady tones and their spacing."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.spectrum import frame_magnitudes, frames, hann, magnitudes, triangle_filters

RATE = 8000
"""Every recorder keeps this band, so that a missing top band shows nowhere."""

_ENVELOPE_RATE = 500
_ENVELOPE_EDGES_HZ = (-125, 125, 375, 750, 1250, 2000, 2900, 3700)
_BEAT_EDGES_HZ = tuple(np.geomspace(1, 240, 22) + np.linspace(-1, 4, 22))
# Bins of 4 Hz part the harmonics of an idling engine.
_N_FFT = 2048
_TONE_EDGES_HZ = tuple(np.geomspace(120, 3800, 15) - 100)
# In bins: from 0 to 500 Hz, from 0 to 2 kHz, and from 1 to 3.5 kHz.
_HARMONIC_RANGES = ((0, 128), (0, 512), (256, 896))
_SPACING_EDGES = tuple(np.geomspace(6, 500, 18))
# A tone that drifts shows in short averages, and a faint one in long ones.
_AVERAGED_FRAMES = (4, 16, 1000)
_FLOOR = 1e-3

BEATS = 2 * (len(_ENVELOPE_EDGES_HZ) - 2) * (len(_BEAT_EDGES_HZ) - 2)
TONES = len(_AVERAGED_FRAMES) * (
    4 * (len(_TONE_EDGES_HZ) - 2) + len(_HARMONIC_RANGES) * (len(_SPACING_EDGES) - 2)
)


def periodicity(samples: Floats) -> Floats:
    """`BEATS + TONES` features of samples at `RATE`, unchanged by gain. Under a second of sound is looped."""
    samples = np.resize(samples / (samples.std() + 1e-30), max(len(samples), 9 * RATE // 8))
    return np.concatenate([*_beats(samples), *_tones(samples)], axis=None, dtype=np.float32)


def _beats(samples: Floats) -> list[Floats]:
    """The modulation spectrum of each band, and how far its peaks stand out."""
    powers = np.square(magnitudes(samples, n_fft=64, hop=RATE // _ENVELOPE_RATE))
    envelopes = np.sqrt(triangle_filters(33, RATE / 64, _ENVELOPE_EDGES_HZ) @ powers.T + 1e-6)
    swings = envelopes / _smoothed(envelopes, _ENVELOPE_RATE // 2 + 1) - 1
    seconds = np.concatenate([frames(band, _ENVELOPE_RATE, _ENVELOPE_RATE // 4) for band in swings])
    spectra = np.square(frame_magnitudes(seconds, n_fft=_ENVELOPE_RATE))
    spectra = spectra.reshape(len(swings), -1, spectra.shape[1]).mean(axis=1) + _FLOOR
    levels, filters = np.log(spectra), triangle_filters(spectra.shape[1], 1, _BEAT_EDGES_HZ).T
    peaks = np.maximum(levels - _smoothed(levels, 15) - 0.5, 0)
    return [np.log(spectra @ filters), np.sqrt(np.square(peaks) @ filters)]


def _tones(samples: Floats) -> list[Floats]:
    """How rough and how peaked each band's fine spectrum is, and the cepstrum, which shows harmonics."""
    powers = np.square(magnitudes(samples, n_fft=_N_FFT, hop=_N_FFT // 4)) + 1e-5
    bands, found = triangle_filters(powers.shape[1], RATE / _N_FFT, _TONE_EDGES_HZ).T, []
    for count in (min(each, len(powers)) for each in _AVERAGED_FRAMES):
        levels = np.log(powers[: len(powers) // count * count].reshape(-1, count, powers.shape[1]).mean(1))
        narrow, wide = (levels - _smoothed(levels, width) for width in (33, 129))
        for ripple in (narrow, wide):
            variance = np.square(ripple).mean(axis=0) @ bands + _FLOOR
            found += [np.log(variance), (ripple * np.square(ripple)).mean(axis=0) @ bands / variance**1.5]
        for low, high in _HARMONIC_RANGES:
            cepstra = np.abs(np.fft.rfft(wide[:, low:high] * hann(high - low), _N_FFT // 2))
            spacings = triangle_filters(cepstra.shape[1], 1, _SPACING_EDGES) @ np.square(cepstra).mean(axis=0)
            found.append(np.log(spacings / (high - low) + _FLOOR))
    return found


def _smoothed(rows: Floats, width: int) -> Floats:
    """The running mean along each row, over an odd `width`."""
    totals = np.pad(rows, ((0, 0), (width // 2 + 1, width // 2)), "symmetric").cumsum(axis=1, dtype=float)
    return np.asarray((totals[:, width:] - totals[:, :-width]) / width, np.float32)
