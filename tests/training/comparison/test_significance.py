import numpy as np
import pytest
from scipy import stats

from fieldsense.training.comparison.significance import (
    Tally,
    accuracy_interval,
    beyond_seed_noise,
    p_value,
    ratio_interval,
)


def tally(*by_seed):
    return Tally(np.array(by_seed, float)[..., None], lambda totals: totals[..., 0])


def test_the_swap_test_equals_scipys_exact_paired_permutation_test():
    first, second = np.random.default_rng(3).integers(0, 10, (2, 12)) + np.array([[2], [0]])
    exact = stats.permutation_test(
        (first, second), lambda a, b: np.sum(a - b), permutation_type="samples", n_resamples=np.inf
    )
    assert p_value(tally(first), tally(second)) == pytest.approx(exact.pvalue, abs=0.02)


def test_a_lead_within_two_groups_proves_nothing_however_many_files_they_hold():
    assert p_value(tally([500, 500, 9, 9]), tally([0, 0, 9, 9])) == pytest.approx(0.5, abs=0.03)
    assert p_value(tally([1] * 20), tally([0] * 20)) < 0.001
    assert p_value(tally([3, 4]), tally([3, 4])) == 1


def test_one_lucky_seed_is_not_a_difference():
    steady = tally([5] * 20, [5] * 20, [5] * 20)
    assert not beyond_seed_noise(tally([9] * 20, [5] * 20, [4] * 20), steady)
    assert beyond_seed_noise(tally([6] * 20, [6] * 20, [6] * 20), steady)


def test_with_a_file_in_each_group_the_interval_is_wilsons():
    wilson = stats.binomtest(320, 400).proportion_ci(method="wilson")
    assert accuracy_interval((np.arange(400) < 320) * 1.0, np.ones(400)) == pytest.approx(wilson, abs=5e-4)


def test_the_interval_covers_the_truth_when_groups_differ_widely():
    rng, tested = np.random.default_rng(0), np.full(15, 40)
    intervals = [accuracy_interval(rng.binomial(tested, rng.beta(2.1, 0.9, 15)), tested) for _ in range(500)]
    assert 0.92 < np.mean([low <= 0.7 <= high for low, high in intervals]) < 0.99


def test_all_right_in_a_few_groups_leaves_doubt():
    low, high = accuracy_interval(np.full(5, 100.0), np.full(5, 100.0))
    assert low < 0.6
    assert high == pytest.approx(1)


def test_the_interval_of_an_error_ratio_covers_the_truth():
    errors, reference = np.random.default_rng(0).chisquare(8, (2, 400, 10, 1))
    intervals = [ratio_interval(0.25 * ours, theirs) for ours, theirs in zip(errors, reference, strict=True)]
    assert 0.91 < np.mean([low <= 0.5 <= high for low, high in intervals]) < 0.99
