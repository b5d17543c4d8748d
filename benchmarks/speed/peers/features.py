"""The `paper` recipes' features from librosa, PyWavelets and scikit-image: a file in, rows out."""

from typing import BinaryIO

import librosa
import numpy as np
import pywt
import skimage

TILE, LEVELS = 12, 16
_ANGLES = np.arange(4) * np.pi / 4


def birdsong(file: BinaryIO) -> np.ndarray:
    samples, rate = librosa.load(file, sr=32_000)
    lifted = librosa.effects.preemphasis(samples - samples.mean(), zi=0)
    # librosa centres its 800-sample window in the 1,024 of the transform.
    cepstra = librosa.feature.mfcc(
        y=np.pad(lifted, 112),
        sr=rate,
        n_mfcc=13,
        n_fft=1024,
        win_length=800,
        hop_length=400,
        n_mels=26,
        center=False,
    )
    levels = librosa.feature.rms(y=lifted, frame_length=800, hop_length=400, center=False)[0]
    return cepstra[1:, levels > levels.max() * 10 ** (-30 / 20)].T


def targets(file: BinaryIO) -> np.ndarray:
    samples, _ = librosa.load(file, sr=5000)
    padded = np.pad(samples - samples.mean(), (0, -len(samples) % 1024))
    energies = np.array([band @ band for band in pywt.wavedec(padded, "db5", "periodization", level=10)])
    return (energies / energies.sum())[None]


def emotion(file: BinaryIO) -> np.ndarray:
    """The same ten measures, by librosa's quickest means: `yin` and not `pyin`, and no polynomial roots."""
    samples, rate = librosa.load(file, sr=10_000)
    framing = {"frame_length": 400, "hop_length": 100}
    levels = librosa.amplitude_to_db(librosa.feature.rms(y=samples, center=False, **framing)[0])
    spoken, voiced = levels > levels.max() - 35, levels > levels.max() - 20
    pitch = librosa.yin(samples, fmin=75, fmax=600, sr=rate, center=False, **framing)[voiced]
    frames = librosa.util.frame(librosa.effects.preemphasis(samples), axis=0, **framing)[voiced]
    filters = librosa.lpc(frames * np.hanning(400).astype(np.float32), order=10)
    envelopes = -20 * np.log10(np.abs(np.fft.rfft(filters, 256)))
    bins = np.argsort(~librosa.util.localmax(envelopes, axis=1), axis=1, kind="stable")[:, :3]
    hertz, heights = bins * rate / 256, np.take_along_axis(envelopes, bins, axis=1)
    row = (
        np.ptp(np.flatnonzero(spoken)) / 100,
        pitch.mean(),
        pitch.max(),
        np.abs(np.diff(pitch)).mean() * 100,
        levels[spoken].mean(),
        np.ptp(levels[spoken]),
        hertz.mean(),
        np.abs(np.diff(hertz, axis=0)).mean() * 100,
        np.polyfit(hertz.ravel() / 1000, heights.ravel(), 1)[0],
        heights.mean(),
    )
    return np.array([row], np.float32)


def sediment(file: BinaryIO) -> np.ndarray:
    return texture_map(skimage.util.img_as_float32(skimage.io.imread(file)))


def texture_map(grey: np.ndarray) -> np.ndarray:
    whole = grey[: len(grey) // TILE * TILE, : grey.shape[1] // TILE * TILE]
    tiles = skimage.util.view_as_blocks(whole, (TILE, TILE)).reshape(-1, TILE, TILE)
    return np.array([_texture(tile) for tile in tiles], np.float32)


def _texture(tile: np.ndarray) -> list[float]:
    levels = ((tile - tile.min()) * ((LEVELS - 0.002) / np.ptp(tile))).astype(np.uint8)
    matrix = skimage.feature.graycomatrix(levels, [1], _ANGLES, levels=LEVELS, symmetric=True)
    names = ("contrast", "correlation", "ASM", "entropy")
    return [tile.mean(), tile.std(), *(skimage.feature.graycoprops(matrix, name).mean() for name in names)]


def mangrove(file: BinaryIO) -> np.ndarray:
    grey = skimage.color.rgb2gray(skimage.util.img_as_float32(skimage.io.imread(file)))
    pattern = skimage.transform.resize(grey, (320, 320), anti_aliasing=False).reshape(1, -1)
    pattern -= pattern.mean()
    return pattern / np.linalg.norm(pattern)
