import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_circles, make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fieldsense import learners
from fieldsense.learners.elm import boost
from fieldsense.learners.kernel_machines import resolve_gamma
from fieldsense.learners.kernel_solver import systems as solver
from fieldsense.scorers import LinearScorer
from fieldsense.tuners import KERNEL_NAMES

X, Y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
ONE_HOT, GROUPS = np.eye(3)[Y], np.arange(150) % 17


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_kernel_elm_equals_kernel_ridge(kernel):
    ours = learners.KernelELMClassifier(C=2, gamma=0.002, kernel=kernel).fit(X, Y)
    ridge = KernelRidge(alpha=0.5, gamma=0.002, kernel=kernel).fit(X, ONE_HOT)
    assert_allclose(ours.decision_function(X + 1), ridge.predict(X + 1), atol=1e-8)


def test_linear_lssvm_equals_ridge_with_an_intercept_and_keeps_no_rows():
    ours = learners.LSSVMRegressor(C=2, kernel="linear").fit(X, ONE_HOT + 7)
    assert isinstance(ours.scorer_, LinearScorer)
    assert_allclose(ours.predict(X), Ridge(alpha=0.5).fit(X, ONE_HOT + 7).predict(X))


def test_gamma_scale_means_what_it_does_to_svc():
    gamma = resolve_gamma("scale", X + 3, np.ones(150))
    assert_allclose(
        SVC(gamma=gamma).fit(X, Y).decision_function(X), SVC().fit(X, Y).decision_function(X), atol=1e-2
    )


def test_large_sets_go_to_landmarks_and_keep_their_accuracy(monkeypatch):
    monkeypatch.setattr(solver, "EXACT_ROWS", 100)
    rows, labels = make_circles(600, noise=0.1, factor=0.4, random_state=0)
    model = learners.LSSVMClassifier(C=10).fit(rows[:400], labels[:400])
    assert len(model.scorer_.support) <= 50
    assert model.score(rows[400:], labels[400:]) > 0.97


def test_regressor_can_keep_training_rows_out_of_the_model():
    model = learners.LSSVMRegressor(C=100, store_rows=False).fit(X, X[:, 0])
    assert not np.isin(model.scorer_.support, X).any()
    assert model.score(X, X[:, 0]) > 0.95


@pytest.mark.parametrize(
    ("count", "cv", "scoring"),
    [
        (2, GroupKFold(3), "r2"),
        (12, GroupKFold(3), "neg_mean_squared_error"),
        (2, list(ShuffleSplit(2, random_state=0).split(X)), "neg_mean_squared_error"),
    ],
    ids=["elimination", "spectrum", "overlapping splits"],
)
def test_cv_scores_and_choice_equal_grid_search(count, cv, scoring):
    Cs, gammas = np.geomspace(0.1, 100, count), [0.01, 0.2]
    ours = learners.KernelELMClassifierCV(Cs, gammas, cv, scoring=scoring).fit(X, Y, groups=GROUPS)
    grid = {"alpha": 1 / Cs, "gamma": gammas}
    peer = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=cv, scoring=scoring).fit(
        X, ONE_HOT, groups=GROUPS
    )
    assert_allclose(ours.cv_scores_.ravel(), peer.cv_results_["mean_test_score"], atol=1e-9)
    assert {"alpha": 1 / ours.C_, "gamma": ours.gamma_} == pytest.approx(peer.best_params_)
    assert_allclose(ours.decision_function(X), peer.predict(X), atol=1e-8)


def test_a_number_of_folds_keeps_groups_whole():
    by_number, by_splitter = (
        learners.KernelELMClassifierCV(cv=cv).fit(X, Y, groups=GROUPS).cv_scores_ for cv in (4, GroupKFold(4))
    )
    assert_array_equal(by_number, by_splitter)


def test_elm_read_out_equals_ridge_on_its_sigmoid_layer():
    model = learners.ELMClassifier(n_hidden=25, C=10).fit(X, Y)
    hidden = expit(X @ model.scorer_.hidden_weights + model.scorer_.hidden_bias)
    assert_allclose(
        model.decision_function(X), Ridge(alpha=0.1).fit(hidden, ONE_HOT).predict(hidden), atol=1e-7
    )


class Stump:
    def __init__(self, weights):
        self.scores = DecisionTreeClassifier(max_depth=1, random_state=0).fit(X, Y, weights).predict_proba


def test_boosting_equals_scikit_learns_samme():
    ours = boost(Stump, X, Y, np.ones(150), rounds=8)
    peer = AdaBoostClassifier(n_estimators=8, random_state=0).fit(X, Y)
    assert_allclose(ours.say, peer.estimator_weights_)
    assert_array_equal(ours.scores(X).argmax(axis=1), peer.predict(X))


def test_boosting_keeps_perfect_rounds_finite_and_drops_useless_ones():
    right, wrong = (LinearScorer(weights=sign * np.eye(3), bias=np.zeros(3)) for sign in (1, -1))
    members = iter([wrong, right, wrong])
    ensemble = boost(lambda weights: next(members), ONE_HOT, Y, np.ones(150), rounds=3)
    assert ensemble.members == (right,)
    assert np.isfinite(ensemble.say).all()
    assert boost(lambda weights: wrong, ONE_HOT, Y, np.ones(150)).members == (wrong,)


def test_boosted_small_elms_beat_one():
    rows, labels = make_circles(600, noise=0.1, factor=0.4, random_state=0)
    one, many = (
        model.fit(rows[:300], labels[:300]).score(rows[300:], labels[300:])
        for model in (learners.ELMClassifier(2), learners.ELMAdaBoostClassifier(30, 2))
    )
    assert many > one + 0.1


def test_lvq_moves_its_boundary_towards_the_tighter_class():
    rng = np.random.default_rng(0)
    labels = np.arange(4000) % 2
    rows = np.where(labels, rng.normal(2, 2, 4000), rng.normal(0, 0.3, 4000))[:, None]
    points = learners.LVQClassifier(1, learning_rate=0.1).fit(rows, labels).scorer_.points
    # A mean would put it at 2: LVQ1 drops the wide class's rows that lie on the other side.
    assert points[1, 0] > 2.3


def test_rbf_network_draws_a_sine():
    rows = np.linspace(-3, 3, 200)[:, None]
    model = learners.RBFNetworkRegressor(gamma=1.0).fit(rows, np.sin(rows[:, 0]))
    assert len(model.scorer_.support) == 16
    assert_allclose(model.predict(rows), np.sin(rows[:, 0]), atol=0.05)
