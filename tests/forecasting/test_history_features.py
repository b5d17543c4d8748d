import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from fieldsense.forecasting.history.adaptation import OnlineRidge
from fieldsense.forecasting.history.features import (
    Cycle,
    History,
    TrainingPairs,
    decayed_sum,
    running_mean,
)
from tests.forecasting.plants import noisy


@pytest.mark.parametrize("span", [1, 2, 24, 4000])
def test_decayed_sum_equals_the_recursive_filter(span):
    rows = np.random.default_rng(0).normal(size=(700, 3))
    assert_allclose(decayed_sum(rows, span), lfilter([1], [1, 1 / span - 1], rows, axis=0), atol=1e-9)


def test_running_mean_of_a_constant_is_that_constant_from_the_start():
    assert_allclose(running_mean(np.full(20, 3.0), 100), 3)


def test_profile_gives_the_latest_reading_at_that_hour():
    times = np.arange(60) * 3600
    cycle = Cycle(times, 3600)
    profile = cycle.profile(np.arange(60.0), cycles=1, prior=1e-9)
    assert_allclose(profile[cycle.cells(np.array([50, 50]), np.array([53, 72]) * 3600)], [29, 48])


def test_a_spike_is_capped_but_a_lasting_level_passes():
    capped = History(np.arange(15), np.array([1.0] * 10 + [500] * 5), 1).values
    assert capped[10:].tolist() == pytest.approx([10, 10, 10, 500, 500])


def test_a_second_high_measurement_makes_a_spike_an_upset():
    history = History(np.arange(13), np.array([1.0] * 10 + [80, 120, 150]), 1)
    assert history.values[10:].tolist() == [10, 120, 150]
    assert history.upset[9:].tolist() == [False, False, True, True]


def test_a_return_to_the_usual_level_is_no_spike():
    values = np.array([1.0] * 300 + [0.01] * 100 + [2.0])
    assert History(np.arange(len(values)), values, 1).values[-1] == 2


def test_features_do_not_depend_on_the_unit():
    times, values, origins = np.arange(200) * 3600, noisy(200), np.arange(199)
    small, large = (
        TrainingPairs(History(times, values * unit, 3600), 3600).features(origins, times[1:])
        for unit in (1, 1000)
    )
    assert_allclose(small.shared, large.shared, atol=1e-4)


def test_correction_equals_ridge_on_the_known_lessons():
    random = np.random.default_rng(0)
    rows, targets, weights = random.normal(size=(60, 4)), random.normal(size=60), random.uniform(1, 2, 60)
    ridge = Ridge(alpha=3, fit_intercept=False).fit(rows[:40], targets[:40], weights[:40])
    answers = (
        OnlineRidge(rows, targets, weights, np.full(4, 3.0)).terms(rows[50:], np.full(10, 40)).sum(axis=1)
    )
    assert_allclose(answers, ridge.predict(rows[50:]), atol=3e-3)
