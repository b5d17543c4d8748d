"""The voice's fundamental frequency, by the autocorrelation method of Boersma (1993)."""

from functools import lru_cache

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.features.spectrum import frame_magnitudes, hann

LOWEST_HZ = 75.0
HIGHEST_HZ = 600.0
FRAME_S = 3 / LOWEST_HZ
HOP_S = 0.01

_CANDIDATES = 5
# The method's usual thresholds and costs, which are stated for a hop of 10 ms.
_SILENCE = 0.03
_VOICING = 0.45
_OCTAVE_COST = 0.01
_JUMP_COST = 0.35
_SWITCH_COST = 0.14


def track_pitch(framed: Floats, *, rate: int) -> Floats:
    """F0 in Hz for frames `FRAME_S` long and `HOP_S` apart, and 0 where a frame is unvoiced."""
    framed = framed - framed.mean(axis=1, keepdims=True)
    quarter = framed.shape[1] // 4
    amplitudes = np.abs(framed[:, quarter:-quarter]).max(axis=1)
    loudness = amplitudes / max(float(amplitudes.max()), 1e-30)
    unvoiced = _VOICING + np.maximum(0, 2 - loudness * (1 + _VOICING) / _SILENCE)
    # Past this strength, no candidate can make up for being voiced.
    audible = np.flatnonzero(unvoiced < 1 + 2 * _SWITCH_COST)
    pitch = np.zeros(len(framed))
    if len(audible):
        hertz, strengths = _candidates(framed[audible], rate)
        strengths[:, 0] = unvoiced[audible]
        path = _best_path(hertz, strengths, after_gap=np.diff(audible) > 1)
        pitch[audible] = hertz[np.arange(len(path)), path]
    return pitch


def _candidates(framed: Floats, rate: int) -> tuple[Floats, Floats]:
    """Frequencies and strengths, each (frames, 1 + candidates). Column 0 is left for the unvoiced state."""
    n_fft, cosines = _lag_transform(framed.shape[1], rate)
    correlations = np.square(frame_magnitudes(framed, n_fft=n_fft)) @ cosines
    correlations /= np.maximum(correlations[:, :1], 1e-30)
    shortest = int(rate / HIGHEST_HZ) - 1
    rows, lags, heights = peaks_above(correlations[:, shortest:], _VOICING / 2)
    found_hz = rate / (lags + shortest)
    # A fading sound can correlate above 1 once the window is divided out.
    found = np.minimum(heights, 1 / heights) - _OCTAVE_COST * np.log2(HIGHEST_HZ / found_hz)
    found[(found_hz < LOWEST_HZ) | (found_hz > HIGHEST_HZ)] = -np.inf
    order = np.lexsort((-found, rows))
    places = places_in_row(rows)
    kept = places < _CANDIDATES
    hertz = np.zeros((len(framed), 1 + _CANDIDATES))
    strengths = np.full_like(hertz, -np.inf)
    hertz[rows[kept], 1 + places[kept]] = found_hz[order][kept]
    strengths[rows[kept], 1 + places[kept]] = found[order][kept]
    return hertz, strengths


@lru_cache(maxsize=8)
def _lag_transform(length: int, rate: int) -> tuple[int, Floats]:
    """A transform length, and the matrix from power spectra to autocorrelations over the window's own."""
    lags = np.arange(int(rate / LOWEST_HZ) + 2)
    n_fft = 64 * -(-(length + len(lags)) // 64)
    cosines = np.cos(2 * np.pi * np.outer(np.arange(n_fft // 2 + 1), lags) / n_fft)
    cosines[1:-1] *= 2
    of_window = np.abs(np.fft.rfft(hann(length), n_fft)) ** 2 @ cosines
    return n_fft, np.asarray(cosines / of_window, np.float32)


def _best_path(hertz: Floats, strengths: Floats, *, after_gap: Booleans) -> Integers:
    """Viterbi's choice of one candidate a frame. A gap in the frames counts as an unvoiced stretch."""
    octaves = np.log2(np.maximum(hertz, 1))
    # costs[frame, to, from]
    costs = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    costs[after_gap] = 2 * _SWITCH_COST
    costs[:, 0, 1:] = costs[:, 1:, 0] = _SWITCH_COST
    costs[:, 0, 0] = 0
    totals = strengths[1:, :, None] - costs
    best = strengths[0]
    for total in totals:
        total += best
        best = np.maximum.reduce(total, axis=1)
    path = [int(best.argmax())]
    for origins in totals.argmax(axis=2)[::-1].tolist():
        path.append(origins[path[-1]])
    return np.array(path[::-1])


def peaks_above(curves: Floats, lowest: float) -> tuple[Integers, Floats, Floats]:
    """The row, fractional column and height of each peak of `curves` (rows, columns), in reading order."""
    inner = curves[:, 1:-1]
    is_peak = (inner > lowest) & (inner > curves[:, :-2]) & (inner >= curves[:, 2:])
    rows, columns = np.divmod(np.flatnonzero(is_peak), inner.shape[1])
    top = inner[rows, columns]
    rise, fall = top - curves[rows, columns], top - curves[rows, columns + 2]
    # The vertex of the parabola through the three samples.
    shift = 0.5 * (rise - fall) / (rise + fall)
    return rows, columns + 1 + shift, top + 0.25 * (rise - fall) * shift


def places_in_row(rows: Integers) -> Integers:
    """For sorted row numbers, each entry's place within its row, from 0."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows)
