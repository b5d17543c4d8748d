import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from fieldsense import parts
from fieldsense.errors import UsageError
from fieldsense.learners import SynergeticClassifier
from fieldsense.model.registry import PART_MODULES
from fieldsense.training.tuning import Budget, Method, Samples, fit_classifier, fit_regressor
from fieldsense.tuners import KERNEL_NAMES, LEARNER_NAMES, TUNER_NAMES
from fieldsense.tuners.method import KERNEL_LEARNERS, REGRESSORS

FEW = Budget(trials=6)
METHODS = [Method(name, "pso", budget=FEW) for name in LEARNER_NAMES] + [
    Method(name, "grid", kernel=kernel) for name in KERNEL_LEARNERS for kernel in KERNEL_NAMES[1:]
]
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda m: f"{m.learner}-{m.kernel}")


def blobs(groups_per_class=(6, 6, 6), rows_per_file=4, features=8, signal=1.5, group_noise=0.2, seed=0):
    """One file a group. The class centres are the same for every seed."""
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(size=(len(groups_per_class), features))
    of_group = np.repeat(np.arange(len(groups_per_class)), groups_per_class)
    groups = np.repeat(np.arange(len(of_group)), rows_per_file)
    rows = signal * centres[of_group] + group_noise * rng.normal(size=(len(of_group), features))
    rows = rows[groups] + 0.4 * rng.normal(size=(len(groups), features))
    return Samples(rows.astype(np.float32), of_group[groups], groups, groups, len(groups_per_class))


def accuracy(scores, samples):
    return np.mean(scores.argmax(axis=1) == samples.labels)


@every_method
def test_learner_classifies_new_groups_and_survives_storage(method):
    samples, fresh = blobs(), blobs(seed=1)
    fit = fit_classifier(samples, method, seed=0)
    scores = fit.scorer.scores(fresh.rows)
    assert accuracy(scores, fresh) > 0.9
    assert accuracy(fit.held_out, samples) > 0.9
    assert 0.5 < fit.held_out.std() / scores.std() < 2

    description, arrays = parts.flatten(fit.scorer)
    stored = parts.rebuild(json.loads(json.dumps(description)), arrays, PART_MODULES)
    assert_allclose(stored.scores(fresh.rows), scores, atol=1e-4)
    assert_allclose(stored.scores(fresh.rows[:1]), scores[:1], atol=1e-2)
    assert json.loads(json.dumps(fit.parameters)) == fit.parameters


@pytest.mark.parametrize("learner", LEARNER_NAMES)
def test_held_out_scores_cannot_recognise_a_group(learner):
    samples = blobs((20, 20), features=30, signal=0, group_noise=2)
    fit = fit_classifier(samples, Method(learner, "none"), seed=0)
    assert accuracy(fit.scorer.scores(samples.rows), samples) > 0.75
    assert accuracy(fit.held_out, samples) < 0.65


@pytest.mark.parametrize("learner", LEARNER_NAMES)
@pytest.mark.parametrize("groups", [(3, 3), (3, 0, 3, 1), (1, 1), (0, 2)], ids=str)
def test_tiny_sets_with_absent_and_lone_classes_keep_every_column(learner, groups):
    samples = blobs(groups, rows_per_file=1)
    fit = fit_classifier(samples, Method(learner, "pso", budget=FEW), seed=0)
    scores = fit.scorer.scores(samples.rows)
    assert scores.shape == fit.held_out.shape == (sum(groups), len(groups))
    assert np.isfinite([scores, fit.held_out]).all()
    assert set(scores.argmax(axis=1)) <= set(samples.labels)


@pytest.mark.parametrize("learner", LEARNER_NAMES)
def test_identical_rows_give_finite_scores(learner):
    samples = blobs((3, 3))
    samples.rows[:] = 0
    fit = fit_classifier(samples, Method(learner, "pso", budget=FEW), seed=0)
    assert np.isfinite([fit.scorer.scores(samples.rows + 1), fit.held_out]).all()


def test_kernel_elm_held_out_scores_equal_refits_without_each_group():
    samples = blobs(signal=0.4)
    fit = fit_classifier(samples, Method("kelm", "grid"), seed=0)
    ridge = KernelRidge(kernel="rbf", alpha=1 / fit.parameters["C"], gamma=fit.parameters["gamma"])
    rows, targets = samples.rows.astype(float), np.eye(3)[samples.labels]
    refits = cross_val_predict(ridge, rows, targets, groups=samples.groups, cv=LeaveOneGroupOut())
    assert_allclose(fit.held_out, refits, atol=1e-3)


@pytest.mark.parametrize("tuner", TUNER_NAMES[:-1])
def test_tuning_finds_the_narrow_kernel_that_a_chessboard_needs(tuner):
    rows = np.random.default_rng(0).uniform(0, 4, (700, 2)).astype(np.float32)
    labels = rows.astype(int).sum(axis=1) % 2
    samples = Samples(rows[:200], labels[:200], np.arange(200), np.arange(200), 2)
    tuned, untuned = (
        fit_classifier(samples, Method("lssvm", name, budget=Budget(trials=60)), seed=0)
        for name in (tuner, "none")
    )
    right = [
        np.mean(fit.scorer.scores(rows[200:]).argmax(axis=1) == labels[200:]) for fit in (tuned, untuned)
    ]
    assert right[0] > right[1] + 0.15


def test_wide_rows_are_not_tuned_into_rounding_error():
    samples, fresh = (blobs((80,) * 4, 2, features=600, signal=0.04, seed=seed) for seed in (0, 1))
    fit = fit_classifier(samples, Method("kelm", "grid"), seed=0)
    assert accuracy(fit.held_out, samples) == pytest.approx(
        accuracy(fit.scorer.scores(fresh.rows), fresh), abs=0.1
    )
    assert accuracy(fit.held_out, samples) > 0.5


def test_the_search_box_follows_the_scale_of_the_data():
    samples = blobs(signal=0.4)
    larger = Samples(samples.rows * 64, samples.labels, samples.groups, samples.files, 3)
    first, second = (fit_classifier(s, Method("kelm", "grid"), seed=0).parameters for s in (samples, larger))
    assert (second["C"], second["gamma"] * 64**2) == pytest.approx((first["C"], first["gamma"]))


@pytest.mark.parametrize("learner", ["kelm", "svm", "knn", "lvq", "rbf-network"])
def test_max_support_caps_the_stored_rows(learner):
    samples = blobs(signal=0.8)
    fit = fit_classifier(samples, Method(learner, "grid", max_support=12), seed=0)
    assert max(len(array) for array in parts.flatten(fit.scorer)[1].values()) <= 12
    assert accuracy(fit.scorer.scores(samples.rows), samples) > 0.85


@pytest.mark.parametrize("learner", ["kelm", "svm", "knn", "bp"])
def test_balancing_finds_more_of_a_rare_class(learner):
    samples, fresh = (blobs((150, 12), 1, features=3, signal=0.25, seed=seed) for seed in (0, 1))
    plain, balanced = (
        fit_classifier(samples, Method(learner, "none", balanced=flag), seed=0).scorer.scores(fresh.rows)
        for flag in (False, True)
    )
    rare = fresh.labels == 1
    assert balanced[rare].argmax(axis=1).sum() > plain[rare].argmax(axis=1).sum()


def test_files_of_many_frames_repeat_exactly_from_a_seed():
    samples = blobs(rows_per_file=200, signal=0.4)
    first, second = (
        fit_classifier(samples, Method("kelm", "krill", max_support=30), seed=3) for _ in range(2)
    )
    assert_array_equal(first.held_out, second.held_out)
    assert (first.history, first.trials) == (second.history, 30 + 100 * 31)


def test_the_swarm_gives_more_attention_to_a_class_that_starts_behind():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 2
    mixtures = np.where(labels[:, None], [1.0, 0.0], [0.0, 1.0]) + 0.02 * rng.normal(size=(300, 2))
    mixtures[1::2, 1] = rng.uniform(0, 1.3, 150) ** 3
    rows = (mixtures @ rng.normal(size=(2, 50))).astype(np.float32)
    samples = Samples(rows, labels, np.arange(300), np.arange(300), 2)
    balanced, tuned = (
        fit_classifier(samples, Method("synergetic", name), seed=0) for name in ("none", "pso")
    )
    assert balanced.parameters == {"attention": [1, 1], "B": 1, "C": 1}
    assert tuned.parameters["attention"][1] > tuned.parameters["attention"][0]
    assert accuracy(tuned.held_out, samples) > accuracy(balanced.held_out, samples)
    assert tuned.history[-1] == pytest.approx(1 - accuracy(tuned.held_out, samples))
    estimator = SynergeticClassifier(**tuned.parameters).fit(rows, labels)
    assert_array_equal(estimator.predict(rows), tuned.scorer.scores(rows).argmax(axis=1))


@pytest.mark.parametrize("learner", REGRESSORS)
def test_regressor_answers_in_the_targets_units_and_stores_no_row(learner):
    rows = np.random.default_rng(0).normal(size=(260, 2))
    targets = np.column_stack([500 + 100 * np.sin(rows[:, 0]), 0.01 * rows[:, 1]])
    fit = fit_regressor(rows[:200], targets[:200], np.arange(200) // 20, Method(learner, "grid"), seed=0)
    for predicted, truth in ((fit.scorer.scores(rows[200:]), targets[200:]), (fit.held_out, targets[:200])):
        assert (np.abs(predicted - truth).mean(axis=0) < 0.1 * targets.std(axis=0)).all()
    stored = np.concatenate([array.ravel() for array in parts.flatten(fit.scorer)[1].values()])
    assert not np.isin(stored, rows).any()


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        (Method("forest", "grid"), "no learner named 'forest'"),
        (Method("kelm", "bees"), "no tuner named 'bees'"),
        (Method("elm", "grid", kernel="poly"), "no choice of kernel"),
        (Method("synergetic", "grid"), "too many for a grid"),
        (Method("knn", "grid"), "copy rows"),
        (Method("lvq", "grid"), "cannot forecast"),
    ],
)
def test_senseless_methods_are_refused_with_the_reason(method, reason):
    with pytest.raises(UsageError, match=reason):
        fit_regressor(np.eye(4), np.eye(4), np.arange(4), method, seed=0)
