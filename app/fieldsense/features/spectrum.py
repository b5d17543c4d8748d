"""Frames, short-time spectra and mel filters, shared by the audio extractors."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fieldsense.arrays import Booleans, Floats

# A block of frames this large stays in the processor's cache between windowing and the transform.
_BLOCK_SAMPLES = 1 << 15
# A mean square 120 dB under full scale, far below the last bit of a 16-bit recording.
SILENT_POWER = 1e-12
# Slaney's mel scale is linear up to a knee, and logarithmic above it.
_KNEE_HZ = 1000.0
_KNEE_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27


def frames(samples: Floats, length: int, hop: int) -> Floats:
    """A read-only view, shape (frames, length). A clip shorter than one frame is padded with zeros."""
    if len(samples) < length:
        samples = np.pad(samples, (0, length - len(samples)))
    count, step = 1 + (len(samples) - length) // hop, samples.strides[0]
    return as_strided(samples, (count, length), (hop * step, step), writeable=False)


def sounding(powers: Floats, *, within_db: float) -> Booleans:
    """Which frames, given their mean squares, are near enough the loudest. In digital silence, none."""
    return powers > max(float(powers.max()) * 10 ** (-within_db / 10), SILENT_POWER)


def without_offset(samples: Floats) -> Floats:
    """A float32 copy less its mean, which is the recorder's and not the sound's."""
    return np.subtract(samples, samples.mean() if len(samples) else 0, dtype=np.float32)


def pre_emphasised(samples: Floats) -> Floats:
    """`x[n] - 0.97 x[n - 1]` without offset, which lifts high frequencies by 6 dB an octave."""
    lifted = without_offset(samples)
    lifted[1:] -= np.float32(0.97) * lifted[:-1]
    return lifted


def magnitudes(samples: Floats, *, n_fft: int, hop: int, centred: bool = False) -> Floats:
    """The float32 STFT magnitude under a periodic Hann window, shape (frames, n_fft // 2 + 1).

    With `centred`, both ends are padded with zeros so that frame i is centred on sample i * hop.
    """
    samples = np.asarray(samples, np.float32)
    if centred:
        samples = np.pad(samples, n_fft // 2)
    return frame_magnitudes(frames(samples, n_fft, hop), n_fft=n_fft)


def frame_magnitudes(framed: Floats, *, n_fft: int) -> Floats:
    """Like `magnitudes`, for frames already cut. Those shorter than `n_fft` are windowed, then padded."""
    # NumPy's unscaled transform runs in double precision, four times slower. So ask for the one that
    # divides by n_fft, and undo that in the window.
    window = hann(framed.shape[1]) * np.float32(n_fft)
    result = np.empty((len(framed), n_fft // 2 + 1), np.float32)
    step = 16 * max(1, _BLOCK_SAMPLES // (16 * n_fft))
    # NumPy transforms several frames at once only if it need not pad them itself.
    padded = np.zeros((min(step, len(framed)), n_fft), np.float32)
    for start in range(0, len(framed), step):
        block = framed[start : start + step]
        np.multiply(block, window, out=padded[: len(block), : len(window)])
        np.abs(np.fft.rfft(padded[: len(block)], norm="forward"), out=result[start : start + step])
    return result


@lru_cache(maxsize=32)
def hann(length: int) -> Floats:
    """The periodic Hann window, float32 and read-only."""
    return _read_only(0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length))


@lru_cache(maxsize=32)
def mel_filters(*, rate: int, n_fft: int, bands: int, low_hz: float, high_hz: float) -> Floats:
    """Triangles of unit area on Slaney's mel scale, float32 and read-only, shape (bands, n_fft // 2 + 1)."""
    edges = _hertz(np.linspace(_mel(low_hz), _mel(high_hz), bands + 2))[:, None]
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    bins_hz = np.fft.rfftfreq(n_fft, 1 / rate)
    triangles = np.minimum((bins_hz - low) / (peak - low), (high - bins_hz) / (high - peak))
    return _read_only(np.maximum(triangles, 0) * 2 / (high - low))


@lru_cache(maxsize=32)
def triangle_filters(bins: int, step: float, edges: tuple[float, ...]) -> Floats:
    """Triangles that each sum to 1, float32 and read-only, shape (edges - 2, bins). Bins are `step` apart."""
    places = np.arange(bins) * step
    triangles = np.array([np.interp(places, edges[at : at + 3], [0, 1, 0]) for at in range(len(edges) - 2)])
    return _read_only(triangles / (triangles.sum(axis=1, keepdims=True) + 1e-9))


def _mel(hertz: float) -> float:
    if hertz < _KNEE_HZ:
        return hertz * _KNEE_MEL / _KNEE_HZ
    return float(_KNEE_MEL + np.log(hertz / _KNEE_HZ) / _LOG_STEP)


def _hertz(mels: Floats) -> Floats:
    above = _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.where(mels < _KNEE_MEL, mels * _KNEE_HZ / _KNEE_MEL, above)


def _read_only(values: Floats) -> Floats:
    values = values.astype(np.float32)
    values.flags.writeable = False
    return values
