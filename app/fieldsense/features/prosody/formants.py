"""The resonances of the vocal tract, from linear prediction."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.prosody.pitch import peaks_above, places_in_row
from fieldsense.features.spectrum import hann

FORMANTS = 3

_ENVELOPE_FFT = 256
_LOWEST_HZ = 150.0


def find_formants(framed: Floats, *, rate: int) -> tuple[Floats, Floats]:
    """The first three formants of pre-emphasised frames: Hz, and the envelope's height there in dB.

    Each has shape (frames, 3), with NaN where a frame has fewer. Heights do not depend on loudness.
    """
    # A vocal tract has one resonance, so two poles, in each kilohertz.
    predictors = linear_prediction(framed * hann(framed.shape[1]), order=2 * round(rate / 2000))
    envelopes = -20 * np.log10(np.abs(np.fft.rfft(predictors, _ENVELOPE_FFT)) + 1e-12)
    # Close formants merge into one peak of the envelope, but each keeps a peak in its curvature.
    # That is many times quicker than finding the predictor's roots.
    rows, bins, _ = peaks_above(-np.diff(envelopes, 2, axis=1), 0.0)
    bins = bins + 1
    high_enough = bins * rate / _ENVELOPE_FFT > _LOWEST_HZ
    rows, bins = rows[high_enough], bins[high_enough]
    places = places_in_row(rows)
    first = places < FORMANTS
    rows, bins, places = rows[first], bins[first], places[first]
    hertz, heights = np.full((2, len(framed), FORMANTS), np.nan)
    hertz[rows, places] = bins * rate / _ENVELOPE_FFT
    heights[rows, places] = envelopes[rows, np.rint(bins).astype(int)]
    return hertz, heights


def linear_prediction(windowed: Floats, *, order: int) -> Floats:
    """Each frame's error filter `1, a1 .. a_order`, by the Levinson-Durbin recursion."""
    windowed = windowed.astype(np.float64)
    length = windowed.shape[1]
    lagged = np.array([np.vecdot(windowed[:, lag:], windowed[:, : length - lag]) for lag in range(order + 1)])
    # A trace of white noise keeps the recursion stable on pure tones and on zeros.
    error = lagged[0] * (1 + 1e-9) + 1e-30
    filters = np.zeros_like(lagged)
    filters[0] = 1
    for step in range(1, order + 1):
        reflection = -(filters[:step] * lagged[step:0:-1]).sum(axis=0) / error
        filters[1 : step + 1] += reflection * filters[step - 1 :: -1]
        error *= 1 - reflection**2
    return filters.T
