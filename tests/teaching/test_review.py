import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from fieldsense.teaching import review
from fieldsense.teaching.review import refit, review_order
from fieldsense.teaching.search import shared_part, unit


def clusters(sizes, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return (np.eye(16)[labels] + 0.1 * rng.standard_normal((len(labels), 16))).astype(np.float32), labels


@pytest.mark.parametrize("most", [100, 24])
def test_held_out_scores_are_those_of_kernel_ridge_without_the_group(monkeypatch, most):
    monkeypatch.setattr(review, "_MOST_ROWS", most)
    rows, labels = clusters([20, 10, 5])
    targets, groups = np.eye(3)[labels], np.arange(35) % 4
    score, held_out = refit(rows, targets, groups)
    directions, fitted = unit(rows - shared_part(rows.sum(axis=0), 35)), review._affordable(targets)
    assert np.bincount(labels[fitted])[2] == 5
    ridge = KernelRidge(alpha=review._RIDGE, kernel="rbf", gamma=review._GAMMA / 2)
    np.testing.assert_allclose(
        score(rows), ridge.fit(directions[fitted], targets[fitted]).predict(directions), atol=1e-4
    )
    others = fitted[groups[fitted] != 1]
    expected = ridge.fit(directions[others], targets[others]).predict(directions[groups == 1])
    np.testing.assert_allclose(held_out[groups == 1], expected, atol=1e-4)


def test_before_any_answer_the_queue_visits_each_kind():
    rows, labels = clusters([60, 20, 6])
    assert set(labels[review_order(rows, None, rows[:0], top=3)]) == {0, 1, 2}


def test_the_queue_leads_with_the_kind_that_nobody_has_judged():
    rows, labels = clusters([40, 40, 8])
    judged, known = clusters([5, 5], seed=1)
    score, _ = refit(judged, np.eye(2)[known], np.arange(10))
    order = review_order(rows, score(rows), judged, top=200)
    assert labels[order[0]] == 2
    assert sorted(order) == list(range(88))
