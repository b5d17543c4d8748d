import numpy as np
import pytest
from scipy.special import softmax

from fieldsense.classification.training.calibration import fit_calibration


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
