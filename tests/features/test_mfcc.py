import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from fieldsense.errors import UsageError
from fieldsense.features.mfcc import Mfcc, MfccStatistics
from fieldsense.media.signals import Audio

RATE = 16_000
NOISE = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)


def extract(samples, coefficients=36):
    return Mfcc(rate=RATE, coefficients=coefficients).extract(Audio(samples.astype(np.float32), RATE))


@pytest.mark.parametrize("coefficients", [12, 24, 36])
def test_coefficients_and_differences_equal_librosas(coefficients):
    # librosa centres its 400-sample window in the 512 of the transform.
    lifted = np.pad(lfilter([1, -0.97], 1, NOISE - NOISE.mean()), 56)
    static = librosa.feature.mfcc(
        y=lifted, sr=RATE, n_mfcc=13, n_fft=512, win_length=400, hop_length=200, n_mels=26, center=False
    )[1:]
    first = librosa.feature.delta(static, mode="nearest")
    theirs = np.vstack([static, first, librosa.feature.delta(first, mode="nearest")]).T
    assert_allclose(extract(NOISE, coefficients), theirs[:, :coefficients], atol=1e-3)


def test_loudness_and_offset_do_not_matter():
    assert_allclose(extract(0.05 * NOISE + 0.1)[1:], extract(NOISE)[1:], atol=0.01)


@pytest.mark.parametrize("level", [0, 0.25])
@pytest.mark.parametrize("extractor", [Mfcc(rate=RATE), MfccStatistics(rate=RATE)])
def test_silence_gives_no_rows(extractor, level):
    assert len(extractor.extract(Audio(np.full(3 * RATE, level, np.float32), RATE))) == 0


@pytest.mark.parametrize(("silence", "rows"), [(0, range(2, 3)), (RATE, range(3, 6))])
def test_a_chirp_of_40_ms_gives_only_its_own_frames(silence, rows):
    chirp = librosa.chirp(fmin=1000, fmax=4000, sr=RATE, duration=0.04)
    features = extract(np.pad(chirp, silence))
    assert len(features) in rows
    assert features.dtype == np.float32
    assert np.isfinite(features).all()


def test_statistics_are_the_frames_means_and_deviations():
    rows = extract(NOISE, 24)
    statistics = MfccStatistics(rate=RATE).extract(Audio(NOISE, RATE))
    assert_allclose(statistics, [[*rows.mean(axis=0), *rows.std(axis=0)]])


def test_another_count_is_refused_with_the_choices():
    with pytest.raises(UsageError, match="12, 24 or 36 coefficients, not 13"):
        Mfcc(rate=RATE, coefficients=13)
