import numpy as np
import pytest

from fieldsense.classification.gate import Gate
from fieldsense.classification.training.calibration import HeldOut
from fieldsense.classification.training.gate import bounded, with_lead_test
from fieldsense.features.feature_set import Refusals


def test_evidence_stands_in_where_there_is_no_test_for_untaught_labels():
    rng = np.random.default_rng(0)
    scores, distances = rng.normal(0, 0.05, (20_000, 4)), np.zeros(20_000)
    scores[:, 0] = rng.uniform(0.3, 1, len(scores))
    gate = bounded(Gate(), scores, distances, Refusals(evidence=0.01, untaught=0.1), 4)
    assert 0.022 < 1 - gate.admits(scores, distances, 4).mean() <= 0.03


@pytest.mark.parametrize(("background_lead", "named", "refused"), [(-0.2, 0.03, 0.01), (0.2, 0.36, 0.1)])
def test_the_margin_over_background_is_what_it_needs_or_what_it_may_cost(background_lead, named, refused):
    rng, labels = np.random.default_rng(0), ("background", "drone")

    def held_out(lead, truth):
        scores = np.column_stack([np.zeros(20_000), rng.normal(lead, 0.2, 20_000)])
        return HeldOut(scores, np.zeros(20_000), np.full(20_000, truth))

    drones, wind = held_out(0.53, 1), held_out(background_lead, 0)
    drones = drones.where(drones.scores[:, 1] > 0)
    gate = with_lead_test(Gate(), drones, wind, 0.1, labels)
    assert np.mean(gate.stands_out(wind.scores, labels) & (wind.scores[:, 1] > 0)) == pytest.approx(
        named, abs=0.03
    )
    assert np.mean(~gate.stands_out(drones.scores, labels)) == pytest.approx(refused, abs=0.03)
