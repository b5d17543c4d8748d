"""Whisper's log-mel front end, on the clip's own length."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.spectrum import magnitudes, mel_filters

RATE = 16_000
_N_FFT = 400
HOP = 160
_SPEECH_POWER = 3.0


def mel_powers(samples: Floats) -> Floats:
    """Shape (frames, 80), a frame every 10 ms."""
    spectrum = magnitudes(np.pad(samples, _N_FFT // 2, "reflect"), n_fft=_N_FFT, hop=HOP)[:-1]
    return np.square(spectrum) @ mel_filters(rate=RATE, n_fft=_N_FFT, bands=80, low_hz=0, high_hz=RATE / 2).T


def encoder_input(powers: Floats) -> Floats:
    """Shape (80, frames). All that is more than 80 dB under the peak is raised to that level."""
    levels = np.log10(np.maximum(powers.T, 1e-10))
    scaled: Floats = (np.maximum(levels, levels.max() - 8) + 4) / 4
    return np.ascontiguousarray(scaled, np.float32)


def levelled(powers: Floats) -> Floats:
    """At the loudness of ordinary speech, so that the recorder's gain changes nothing."""
    scaled: Floats = powers * (_SPEECH_POWER / max(float(powers.sum(axis=1).mean()), 1e-30))
    return scaled
