import numpy as np
import pytest

from fieldsense.errors import UsageError
from tests.forecasting.plants import READING, ask, noisy, rows


def test_history_gives_the_latest_readings_of_each_target_in_order(forecaster):
    readings = rows(effluent_tp=[0.1, 0.2, 0.3, 0.4], effluent_nh3=[1.0, 2.0, 3.0, np.nan])
    history = ask(forecaster, readings[::-1], history=2)["history"]
    assert [{key: each[key] for key in ("target", "time", "value")} for each in history] == [
        {"target": "effluent_tp", "time": "2026-03-01T02:00:00", "value": 0.3},
        {"target": "effluent_tp", "time": "2026-03-01T03:00:00", "value": 0.4},
        {"target": "effluent_nh3", "time": "2026-03-01T01:00:00", "value": 2.0},
        {"target": "effluent_nh3", "time": "2026-03-01T02:00:00", "value": 3.0},
    ]
    assert "history" not in ask(forecaster, readings)


def test_history_makes_up_neither_times_nor_readings(forecaster):
    untimed = ask(forecaster, [{"effluent_tp": 0.1}, {"effluent_tp": 0.2}], history=5)["history"]
    assert [(each["time"], each["value"]) for each in untimed] == [(None, 0.1), (None, 0.2)]
    assert ask(forecaster, READING, history=5)["history"] == []


@pytest.mark.parametrize("count", [0, -1, 1.5, True, 10_001])
def test_history_must_be_a_count(forecaster, count):
    with pytest.raises(UsageError, match="history is"):
        ask(forecaster, READING, history=count)


def test_each_past_reading_comes_with_what_was_forecast_for_it(forecaster):
    readings = rows(effluent_tp=noisy(30))
    (past,) = ask(forecaster, readings, history=1)["history"]
    (told,) = ask(forecaster, readings[:-1])["forecasts"]
    assert [past["forecast"], past["low"], past["high"]] == pytest.approx(
        [told["value"], told["low"], told["high"]], rel=1e-3
    )
