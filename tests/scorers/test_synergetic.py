import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from fieldsense.scorers import SynergeticScorer
from fieldsense.scorers.synergetic import normalised

RNG = np.random.default_rng(0)
PROTOTYPES = normalised(RNG.normal(size=(4, 64)) + RNG.normal(size=64))
INPUTS = RNG.uniform(0, 1, (60, 4)) @ PROTOTYPES + 0.02 * RNG.normal(size=(60, 64))
BALANCED = SynergeticScorer(prototypes=PROTOTYPES, attention=np.ones(4))
TUNED = SynergeticScorer(prototypes=PROTOTYPES, attention=np.array([1.2, 0.8, 1.0, 0.9]), B=1.3, C=0.8)


def survivors(network):
    return np.array([network.evolution(row)[-1].argmax() for row in INPUTS])


def test_starts_are_least_squares_coefficients_whatever_the_brightness_and_contrast():
    coefficients = np.linalg.lstsq(PROTOTYPES.T, normalised(INPUTS).T)[0].T
    assert_allclose(BALANCED.starts(3 * INPUTS + 100), coefficients, atol=1e-9)


def test_the_largest_start_wins_in_a_balanced_network():
    assert_array_equal(survivors(BALANCED), BALANCED.starts(INPUTS).argmax(axis=1))


def test_the_top_score_is_the_survivor_when_attention_overturns_the_starts():
    assert (survivors(TUNED) != survivors(BALANCED)).sum() > 5
    assert_array_equal(TUNED.scores(INPUTS).argmax(axis=1), survivors(TUNED))


def test_evolution_ends_where_the_differential_equation_does():
    def slope(_, xi):
        return xi * (TUNED.attention - (TUNED.B + TUNED.C) * (xi @ xi) + TUNED.B * xi**2)

    curves = [TUNED.evolution(row) for row in INPUTS[:20]]
    ends = [solve_ivp(slope, (0, 30), curve[0], rtol=1e-6).y[:, -1] for curve in curves]
    assert_allclose([curve[-1] for curve in curves], ends, atol=0.02)


def test_a_noisy_pattern_recalls_its_prototype():
    noisy = PROTOTYPES[2] + 0.1 * np.random.default_rng(1).normal(size=64)
    assert_allclose(BALANCED.recalled(noisy), PROTOTYPES[2], atol=1e-4)


def test_a_flat_picture_favours_no_class():
    assert_array_equal(TUNED.scores(np.full((1, 64), 7.0)), 0)
