"""Spectrograms of what rises above a recording's background."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats
from fieldsense.features.spectrum import magnitudes, mel_filters, triangle_filters
from fieldsense.media.signals import Audio

_N_FFT = 512
HOP = 256
_BANDS = 64
LOW_HZ = 200
# What a recording sampled at 22 kHz still holds.
_HIGH_HZ = 11_000
# Steady noise passes twice its median in few frames.
_BACKGROUND_MARGIN = 2
# Below this pitch the bands of `above_noise` are evenly spaced, and above it evenly in octaves.
_KNEE_HZ = 2000
TOP_HZ = 12_000
_BAND_EDGES_HZ = tuple(np.geomspace(LOW_HZ + _KNEE_HZ, TOP_HZ + _KNEE_HZ, _BANDS + 2) - _KNEE_HZ)
# At 1 every band's noise would count alike, and at 0 the loudest band would rule.
_NOISE_WHITENING = 0.3
# A steady tone is narrower than this, and its height is the logarithm of a ratio of powers.
_TONE_BANDS = 25
_TONE_HEIGHTS = np.geomspace(0.15, 4, 17, dtype=np.float32)


def foreground(audio: Audio) -> Floats:
    """The compressed mel spectrogram of what rises above each band's median, shape (frames, 64).

    It does not depend on gain, and is all zeros where nothing rises.
    """
    filters = mel_filters(rate=audio.rate, n_fft=_N_FFT, bands=_BANDS, low_hz=LOW_HZ, high_hz=_HIGH_HZ)
    mel = filters @ magnitudes(audio.samples, n_fft=_N_FFT, hop=HOP).T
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
    spectra = magnitudes(audio.samples, n_fft=_N_FFT, hop=HOP)
    spectra /= spectra.max() or 1
    filters = triangle_filters(spectra.shape[1], audio.rate / _N_FFT, _BAND_EDGES_HZ)
    power = filters @ np.square(spectra, out=spectra).T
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
