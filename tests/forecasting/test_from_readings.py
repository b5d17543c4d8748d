import numpy as np
import pytest

from fieldsense import parts
from fieldsense.errors import InputError, UsageError
from fieldsense.tuners import Budget, Method
from tests.forecasting.plants import ask, plant_rows, said, saved, train


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("plant") / "plant.csv", plant_rows(240))


@pytest.fixture(scope="module")
def trained(table):
    return train([table], "readings", Method("lssvm", "immune", budget=Budget(20, 10, 0.2)))


def width(forecast):
    return forecast["high"] - forecast["low"]


def test_it_learns_both_targets_and_names_an_unused_reading(trained):
    reply = ask(trained.predictor, {"do": 2, "influent_tp": 4, "ph": 7.2})
    assert [entry["value"] for entry in reply["forecasts"]] == pytest.approx([0.2, 1.0], rel=0.05)
    assert reply["warnings"] == ["not used by this model: ph"]
    assert trained.card["inputs"] == ["do", "influent_tp"]
    assert trained.card["held_out"]["worst_ratio"] < 0.2
    assert 0.8 < trained.card["held_out"]["coverage"] < 0.99


def test_a_missing_input_is_named_and_the_interval_spans_its_effect(trained):
    reply = ask(trained.predictor, {"do": 2})
    assert said(reply, "missing", "influent_tp")
    assert width(reply["forecasts"][0]) == pytest.approx(0.9 * 0.15, rel=0.15)


def test_a_far_reading_is_named_and_nothing_is_negative(trained):
    reply = ask(trained.predictor, {"do": 15, "influent_tp": 4})
    assert said(reply, "do is 15", "far outside")
    assert all(0 <= entry["low"] <= entry["value"] <= entry["high"] for entry in reply["forecasts"])


def test_a_table_is_answered_for_its_last_row_and_back_tested(trained):
    readings = plant_rows(30, seed=5)
    reply = ask(trained.predictor, readings)
    assert reply["forecasts"][0]["time"] == readings[-1]["time"]
    assert reply["forecasts"][0]["value"] == pytest.approx(0.05 * readings[-1]["influent_tp"], rel=0.05)
    assert [score["points"] for score in reply["backtest"]] == [29, 29]


def test_it_refuses_what_it_cannot_answer(trained):
    with pytest.raises(InputError, match="do, influent_tp"):
        ask(trained.predictor, {"ph": 7})
    with pytest.raises(UsageError, match="cannot look ahead"):
        ask(trained.predictor, {"do": 2}, steps=3)


def test_the_model_holds_no_row_of_the_table(trained):
    inputs = np.array([[row["do"], row["influent_tp"]] for row in plant_rows(240)])
    standardised = trained.predictor.sensors.standardised_rows(inputs)
    support = parts.flatten(trained.predictor)[1]["model/scorer/support"]
    assert np.abs(support[:, None] - standardised).max(axis=2).min() > 1e-5


def test_another_learner_can_stand_in(table):
    assert train([table], "readings", Method("rbf-network", "none")).card["held_out"]["worst_ratio"] < 0.5
