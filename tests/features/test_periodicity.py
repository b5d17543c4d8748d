import numpy as np
import pytest
from numpy.testing import assert_allclose

from fieldsense.features.periodicity import BEATS, RATE, TONES, periodicity

TIMES = np.arange(5 * RATE) / RATE


def noise(seed):
    return np.random.default_rng(seed).standard_normal(len(TIMES), np.float32)


def rotor(hertz, seed):
    return (noise(seed) * np.exp(-4 * (TIMES * hertz % 1))).astype(np.float32)


def hum(hertz, seed):
    return (0.1 * noise(seed) + TIMES * hertz % 1 - 0.5).astype(np.float32)


@pytest.mark.parametrize(("make", "part"), [(rotor, slice(BEATS)), (hum, slice(BEATS, None))])
def test_a_rate_of_turning_shows_through_different_noise(make, part):
    first, same, other = (periodicity(make(*each))[part] for each in ((23, 0), (23, 1), (41, 1)))
    assert np.linalg.norm(first - other) > 2 * np.linalg.norm(first - same)


def test_gain_changes_nothing():
    assert_allclose(periodicity(rotor(15, 0) / 1000), periodicity(rotor(15, 0)), atol=1e-3)


@pytest.mark.parametrize("samples", [noise(0)[:800], np.zeros(RATE, np.float32), np.eye(1, 30 * RATE)[0]])
def test_any_sound_gives_the_same_number_of_finite_features(samples):
    features = periodicity(samples)
    assert features.shape == (BEATS + TONES,)
    assert np.isfinite(features).all()
