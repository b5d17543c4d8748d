import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from fieldsense.learners.kernel_solver import systems as solver
from fieldsense.learners.kernel_solver.exact import ExactSystem
from fieldsense.learners.kernel_solver.low_rank import LandmarkSystem
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.learners.landmarks import cluster_centres, private_centres
from fieldsense.scorers import Kernel, chunks
from fieldsense.tuners import KERNEL_NAMES

RNG = np.random.default_rng(0)
ROWS, TARGETS, WEIGHTS = RNG.normal(size=(60, 4)), RNG.normal(size=(60, 3)) + 2, RNG.uniform(0.2, 3, 60)
NEW_ROWS = RNG.normal(size=(9, 4))
GROUPS = RNG.integers(20, size=60)
C, GAMMA = 20.0, 0.3


def direct_solve(name, bias, kept, new_rows):
    """The textbook system, written out and solved by LU."""

    def similar(rows):
        return pairwise_kernels(rows, ROWS[kept], metric=name, filter_params=True, gamma=GAMMA)

    gram = similar(ROWS[kept]) + np.diag(1 / (C * WEIGHTS[kept]))
    if not bias:
        return similar(new_rows) @ np.linalg.solve(gram, TARGETS[kept])
    ones = np.ones((len(gram), 1))
    bordered = np.block([[0, ones.T], [ones, gram]])
    solution = np.linalg.solve(bordered, np.vstack([np.zeros(3), TARGETS[kept]]))
    return similar(new_rows) @ solution[1:] + solution[0]


@pytest.mark.parametrize("name", KERNEL_NAMES)
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("many_Cs", [False, True])
def test_fit_and_closed_form_equal_the_textbook_system_and_its_refits(name, bias, many_Cs):
    problem = Problem(ROWS, TARGETS, WEIGHTS, bias, GROUPS)
    system = ExactSystem(problem, Kernel(name=name, gamma=GAMMA), many_Cs=many_Cs)
    scorer, held_out = system.solve(C)
    expected = direct_solve(name, bias, GROUPS >= 0, NEW_ROWS)
    assert_allclose(scorer.scores(NEW_ROWS), expected, atol=1e-7)
    assert_allclose(system.scorer(C).scores(NEW_ROWS), expected, atol=1e-7)
    for group in set(GROUPS):
        out = group == GROUPS
        assert_allclose(held_out[out], direct_solve(name, bias, ~out, ROWS[out]), atol=1e-6)


@pytest.mark.parametrize("bias", [False, True])
def test_a_landmark_at_every_row_gives_the_exact_answer(bias):
    problem, kernel = Problem(ROWS, TARGETS, WEIGHTS, bias, GROUPS), Kernel(gamma=GAMMA)
    scorer, held_out = LandmarkSystem(problem, kernel, ROWS).solve(C)
    assert_allclose(scorer.scores(NEW_ROWS), direct_solve("rbf", bias, GROUPS >= 0, NEW_ROWS), atol=1e-4)
    assert_allclose(held_out, ExactSystem(problem, kernel).held_out(C), atol=1e-4)


@pytest.mark.parametrize("bias", [False, True])
def test_landmarks_in_chunks_equal_ridge_on_nystroem_features(bias, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_CELLS", 50)
    monkeypatch.setattr("fieldsense.learners.kernel_solver.low_rank._KEPT_CELLS", 0)
    folds = GROUPS % 3
    whitening = np.linalg.inv(np.linalg.cholesky(rbf_kernel(NEW_ROWS, gamma=GAMMA))).T
    features = rbf_kernel(ROWS, NEW_ROWS, gamma=GAMMA) @ whitening
    system = LandmarkSystem(Problem(ROWS, TARGETS, WEIGHTS, bias, folds), Kernel(gamma=GAMMA), NEW_ROWS)
    for fold in range(3):
        out = folds == fold
        ridge = Ridge(alpha=1 / C, fit_intercept=bias).fit(features[~out], TARGETS[~out], WEIGHTS[~out])
        assert_allclose(system.held_out(C)[out], ridge.predict(features[out]), atol=1e-6)


@pytest.mark.parametrize("many_Cs", [False, True])
@pytest.mark.parametrize("penalty", [1.0, 1e3, 1e5])
def test_the_quick_solve_stays_close_to_kernel_ridge_at_any_condition(penalty, many_Cs):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(700, 20))
    targets = np.eye(2)[(rows[:, 0] + rng.normal(size=700) > 0).astype(int)]
    problem = Problem(rows, targets, np.ones(700), False, np.arange(700) % 3)
    system = solver.systems(problem, Kernel(), None, many_Cs=many_Cs, quick=True)(0.002)
    ridge = KernelRidge(kernel="rbf", alpha=1 / penalty, gamma=0.002).fit(rows, targets)
    assert_allclose(system.scorer(penalty).scores(rows + 0.1), ridge.predict(rows + 0.1), atol=0.02)
    refits = cross_val_predict(ridge, rows, targets, cv=PredefinedSplit(problem.folds))
    assert np.abs(system.held_out(penalty) - refits).mean() < 0.01


def test_centres_are_the_means_of_their_clusters():
    rows = np.concatenate([ROWS, ROWS + 50])
    centres = cluster_centres(rows, 2, np.random.default_rng(0))
    assert_allclose(centres[centres[:, 0].argsort()], [ROWS.mean(axis=0), ROWS.mean(axis=0) + 50])


@pytest.mark.parametrize(
    "rows",
    [
        np.vstack([ROWS, [[900, 0, 0, 0]]]),
        np.repeat(ROWS[:7], 10, axis=0),
        np.arange(9.0)[:, None],
        np.ones((30, 2)),
        ROWS[:2],
    ],
    ids=["outlier", "repeats", "evenly spaced", "constant", "two rows"],
)
def test_private_centres_equal_no_row(rows):
    for seed in range(5):
        centres = private_centres(rows, 100, np.random.default_rng(seed))
        assert np.abs(centres[:, None] - rows).max(axis=2).min() > 1e-3
