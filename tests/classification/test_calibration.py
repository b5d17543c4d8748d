import numpy as np
import pytest
from scipy.special import softmax

from fieldsense.classification.gate import Gate
from fieldsense.classification.training.calibration import HeldOut, calibrated
from fieldsense.classification.training.gate import with_taught_test


def fit_calibration(scores, labels):
    return calibrated([HeldOut(scores, np.zeros(len(scores)), labels)], Gate(), scores.shape[1])


def draw(rng, count, temperature):
    scores = rng.normal(0, 1, (count, 8))
    return scores, (scores / temperature + rng.gumbel(size=scores.shape)).argmax(axis=1)


def test_the_true_temperature_is_recovered_and_candidates_hold_nine_in_ten():
    rng = np.random.default_rng(0)
    calibration = fit_calibration(*draw(rng, 4000, 0.4))
    scores, labels = draw(rng, 4000, 0.4)
    probabilities = calibration.probabilities(scores)
    assert probabilities == pytest.approx(softmax(scores / 0.4, axis=1), abs=0.03)
    assert calibration.candidates(probabilities)[np.arange(4000), labels].mean() == pytest.approx(
        0.9, abs=0.02
    )


def test_a_few_right_answers_do_not_prove_certainty():
    labels = np.arange(8) % 2
    scores = np.eye(2)[labels]
    assert fit_calibration(scores, labels).probabilities(scores).max() == pytest.approx(0.9, abs=1e-3)


def test_confidence_falls_with_distance_and_candidates_hold_for_the_far_source_too():
    rng = np.random.default_rng(0)

    def held_out(distance, temperature):
        scores, labels = draw(rng, 3000, temperature)
        return HeldOut(scores, np.full(3000, distance), labels)

    calibration = calibrated([held_out(1.0, 0.2), held_out(2.0, 0.8)], Gate(), 8)
    for distance, temperature in ((1.0, 0.2), (2.0, 0.8)):
        scores, distances, labels, _ = held_out(distance, temperature)
        probabilities = calibration.probabilities(scores, distances)
        right = probabilities.argmax(axis=1) == labels
        assert probabilities.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.03)
        assert calibration.candidates(probabilities)[np.arange(3000), labels].mean() > 0.88


def test_untaught_labels_are_refused_or_doubted_within_the_budget():
    rng = np.random.default_rng(0)

    def held_out(top):
        scores = rng.normal(0, 0.03, (2000, 8))
        scores[:, 0] = rng.normal(top, 0.12, 2000)
        return HeldOut(scores, np.zeros(2000), np.zeros(2000, int))

    gate = with_taught_test(Gate(), held_out(0.6), held_out(0.3), 0.05, np.full(8, 250))
    taught, untaught = held_out(0.6), held_out(0.3)
    assert gate.admits(*taught[:2], 8).mean() == pytest.approx(0.95, abs=0.02)
    assert gate.admits(*untaught[:2], 8).mean() < 0.25
    calibration = calibrated([taught], gate, 8)
    probabilities = calibration.probabilities(*untaught[:2], gate.taught(*untaught[:2], 8))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (probabilities.max(axis=1) > 0.8).mean() < 0.03
