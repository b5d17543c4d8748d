"""Choosing C and the width in closed form, against refitting scikit-learn's KernelRidge."""

from collections.abc import Iterator

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, GroupKFold

from benchmarks.speed.inputs import labelled_rows
from benchmarks.speed.timing import OURS, Race, in_turn, wall
from fieldsense.learners import KernelELMClassifierCV
from fieldsense.training.tuning import Samples, fit_classifier
from fieldsense.tuners import Method

_ROWS, _LABELS = labelled_rows(1500)
_TARGETS = np.eye(_LABELS.max() + 1)[_LABELS]
_GROUPS = np.arange(len(_ROWS)) // 10
_SCORING = "neg_mean_squared_error"
_CORES = 2
_SAMPLED_TRIALS = 6


def grid(rounds: int) -> Iterator[Race]:
    yield _grid_race(np.logspace(-1, 3, 5), rounds)
    # The size of scikit-learn's example on RBF parameters.
    yield _grid_race(np.logspace(-2, 4, 13), min(rounds, 3))


def _grid_race(Cs: np.ndarray, rounds: int) -> Race:
    gammas = 4.0 ** np.arange(-3, 3) / _ROWS.shape[1]
    ours = KernelELMClassifierCV(Cs, gammas, GroupKFold(5), n_jobs=_CORES)
    cells = {"alpha": 1 / Cs, "gamma": gammas}
    theirs = GridSearchCV(KernelRidge(kernel="rbf"), cells, scoring=_SCORING, cv=GroupKFold(5), n_jobs=_CORES)
    measures = {
        OURS: wall(lambda: ours.fit(_ROWS, _LABELS, groups=_GROUPS)),
        "`GridSearchCV`": wall(lambda: theirs.fit(_ROWS, _TARGETS, groups=_GROUPS)),
    }
    ours.fit(_ROWS, _LABELS, groups=_GROUPS)
    _refit_trials(np.ones((1, 2)))
    seconds = in_turn(measures, rounds)
    # We work in single precision, which shows at large Cs.
    np.testing.assert_allclose(ours.cv_scores_.ravel(), theirs.cv_results_["mean_test_score"], rtol=0.01)
    assert ours.best_params_["gamma"] == theirs.best_params_["gamma"]
    assert 1 / ours.best_params_["C"] == theirs.best_params_["alpha"]
    return Race(f"tuning {len(Cs)} Cs x {len(gammas)} widths, 1,500 rows; wall", seconds, 6)


def krill(rounds: int) -> Iterator[Race]:
    samples = Samples(_ROWS, _LABELS, _GROUPS % 5, np.arange(len(_ROWS)), _TARGETS.shape[1])
    trials = fit_classifier(samples, Method("kelm", "krill"), seed=0).trials
    drawn = 10 ** np.random.default_rng(0).uniform((-2, -3), (4, 0), (_SAMPLED_TRIALS, 2))
    _refit_trials(drawn[:1])
    measures = {
        OURS: wall(lambda: fit_classifier(samples, Method("kelm", "krill"), seed=0)),
        "refits": lambda: wall(lambda: _refit_trials(drawn))() * trials / len(drawn),
    }
    yield Race(f"the krill herd's {trials:,} trials, 1,500 rows; wall", in_turn(measures, min(rounds, 3)), 50)


def _refit_trials(points: np.ndarray) -> None:
    """As one batch, so that neither core waits."""
    cells = [{"alpha": [1 / C], "gamma": [gamma]} for C, gamma in points]
    search = GridSearchCV(
        KernelRidge(kernel="rbf"), cells, scoring=_SCORING, cv=GroupKFold(5), n_jobs=_CORES, refit=False
    )
    search.fit(_ROWS, _TARGETS, groups=_GROUPS)
