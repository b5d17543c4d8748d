import numpy as np
import pytest

from fieldsense.classification.gate import Gate
from fieldsense.classification.training.calibration import bounded
from fieldsense.features.feature_set import Refusals


@pytest.mark.parametrize(("labels", "tests_contrast"), [(4, False), (12, True)])
def test_the_tests_share_one_budget_of_refusals(labels, tests_contrast):
    rng = np.random.default_rng(0)
    scores, distances = rng.normal(0, 0.05, (20_000, labels)), np.zeros(20_000)
    scores[:, 0] = rng.uniform(0.3, 1, len(scores))
    gate = bounded(Gate(), scores, distances, Refusals(evidence=0.01, contrast=0.02), labels)
    assert (gate.least_contrast is not None) == tests_contrast
    assert 0.022 < 1 - gate.admits(scores, distances, labels).mean() <= 0.03
