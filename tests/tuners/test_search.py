import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fieldsense.errors import UsageError
from fieldsense.tuners import TUNER_NAMES, Box, Budget, minimise

BOX = Box((-4.0, 10.0), (6.0, 30.0))
OPTIMUM = np.array([2.2, 13.7])
every_tuner = pytest.mark.parametrize("tuner", [name for name in TUNER_NAMES if name != "none"])


def bowl(points):
    return (((points - OPTIMUM) / [10, 20]) ** 2).sum(axis=1)


def recorded(objective):
    def record(points):
        record.batches.append(points.copy())
        return objective(points)

    record.batches = []
    return record


@every_tuner
@pytest.mark.parametrize("offset", [0, -5])
def test_finds_the_bottom_of_a_bowl_above_or_below_zero(tuner, offset):
    result = minimise(tuner, lambda points: bowl(points) + offset, BOX)
    assert bowl(result.best[None]) < (0.04 if tuner == "grid" else 0.005) ** 2


@pytest.mark.parametrize("tuner", ["krill", "immune", "pso", "ga", "aco"])
def test_beats_as_many_random_points_in_five_dimensions(tuner):
    def sphere(points):
        return ((points - 0.3) ** 2).sum(axis=1)

    result = minimise(tuner, sphere, Box((0,) * 5, (1,) * 5))
    assert result.history[-1] < sphere(np.random.default_rng(0).random((result.trials, 5))).min() / 2


@pytest.mark.parametrize("tuner", ["krill", "immune", "ga", "aco"])
def test_finds_the_deepest_of_ackleys_many_hollows(tuner):
    def ackley(points):
        radius = np.sqrt((points**2).mean(axis=1))
        return 20 + np.e - 20 * np.exp(-0.2 * radius) - np.exp(np.cos(2 * np.pi * points).mean(axis=1))

    assert_allclose(minimise(tuner, ackley, Box((-3, -7), (7, 3))).best, 0, atol=0.05)


@every_tuner
def test_result_is_a_true_record_of_trials_inside_the_box(tuner):
    objective = recorded(bowl)
    result = minimise(tuner, objective, BOX, budget=Budget(8, 12))
    tried = np.concatenate(objective.batches)
    assert ((tried >= BOX.lower) & (tried <= BOX.upper)).all()
    assert result.trials == len(tried)
    assert_array_equal(result.best, tried[bowl(tried).argmin()])
    assert result.history[-1] == bowl(tried).min()
    assert list(result.history) == sorted(result.history, reverse=True)


@every_tuner
def test_a_seed_repeats_exactly(tuner):
    first, again, other = (minimise(tuner, bowl, BOX, seed=seed, budget=Budget(8, 12)) for seed in (1, 1, 2))
    assert first.history == again.history
    assert (first.history == other.history) == (tuner == "grid")


@pytest.mark.parametrize(
    ("tuner", "population", "iterations"), [("krill", 30, 100), ("immune", 100, 300), ("pso", 20, 20)]
)
def test_default_budgets_are_the_published_ones(tuner, population, iterations):
    objective = recorded(bowl)
    result = minimise(tuner, objective, BOX)
    assert (len(objective.batches[0]), len(result.history)) == (population, iterations)


@every_tuner
@pytest.mark.parametrize("trials", [1, 7, 300])
def test_equal_budgets_give_equal_trials(tuner, trials):
    spent = minimise(tuner, bowl, BOX, budget=Budget(trials=trials)).trials
    assert 0.9 * trials <= spent <= trials if tuner == "grid" else spent == trials


def test_grid_takes_three_steps_coarse_then_width_then_c():
    objective = recorded(bowl)
    minimise("grid", objective, BOX)
    coarse, widths, penalties = objective.batches
    assert set(widths[:, 0]) == {coarse[bowl(coarse).argmin(), 0]}
    assert set(penalties[:, 1]) == {widths[bowl(widths).argmin(), 1]}


def test_grid_sweeps_a_single_dimension():
    objective = recorded(lambda points: abs(points[:, 0] - 142))
    assert minimise("grid", objective, Box((20,), (260,))).best == pytest.approx([140])
    assert_allclose(objective.batches[0][:, 0], range(20, 261, 20))


def test_no_tuner_tries_nothing():
    result = minimise("none", None, Box((0, 0), (4, 4), default=(1, 3)))
    assert (list(result.best), result.history, result.trials) == ([1, 3], (), 0)


@every_tuner
def test_failed_trials_and_flat_ground_do_no_harm(tuner):
    result = minimise(tuner, lambda points: np.where(points[:, 0] > 0, np.nan, 0), BOX, budget=Budget(10, 5))
    assert result.best[0] <= 0
    assert result.history[-1] == 0


@pytest.mark.parametrize("settings", [{"population": 1}, {"iterations": 0}, {"trials": 0}, {"mutation": 2}])
def test_impossible_budgets_are_refused(settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        Budget(**settings)


def test_naming_a_method_or_loading_a_scorer_needs_no_slow_import():
    code = "import sys, fieldsense.tuners, fieldsense.scorers; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
