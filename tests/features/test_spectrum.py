import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fieldsense.features.spectrum import frames, magnitudes, mel_filters

NOISE = np.random.default_rng(0).normal(size=30_001).astype(np.float32)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("n_fft", "hop"), [(400, 160), (1024, 256)])
def test_magnitudes_equal_librosas(n_fft, hop, centred):
    ours = magnitudes(NOISE, n_fft=n_fft, hop=hop, centred=centred)
    assert ours.dtype == np.float32
    assert_allclose(ours, abs(librosa.stft(NOISE, n_fft=n_fft, hop_length=hop, center=centred)).T, atol=1e-4)


@pytest.mark.parametrize(("rate", "low_hz", "high_hz"), [(16_000, 0, 8000), (32_000, 1250, 12_000)])
def test_mel_filters_equal_librosas(rate, low_hz, high_hz):
    ours = mel_filters(rate=rate, n_fft=1024, bands=64, low_hz=low_hz, high_hz=high_hz)
    theirs = librosa.filters.mel(sr=rate, n_fft=1024, n_mels=64, fmin=low_hz, fmax=high_hz)
    assert_allclose(ours, theirs, atol=1e-8)


def test_frames_follow_a_strided_signal():
    assert_array_equal(frames(np.arange(14.0)[::2], 3, 2), [[0, 2, 4], [4, 6, 8], [8, 10, 12]])


def test_a_clip_shorter_than_a_frame_is_padded():
    assert_array_equal(frames(np.ones(2), 4, 1), [[1, 1, 0, 0]])
