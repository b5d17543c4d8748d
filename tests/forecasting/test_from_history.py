import json
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from fieldsense import parts
from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.options import MAX_STEPS, BacktestOptions
from fieldsense.forecasting.plants.plant import plant_of
from fieldsense.forecasting.reply import ForecastReply
from fieldsense.forecasting.training.evaluation import evaluate_forecaster
from fieldsense.media.tables import read_readings
from fieldsense.model.registry import PART_MODULES
from tests.forecasting.plants import DAY, HOUR, READING, START, ask, noisy, rows, said, saved


def first(reply):
    return reply["forecasts"][0]


@pytest.mark.parametrize("steps", [1, 5, 30])
def test_the_backtest_gives_what_a_request_would_have_been_told(forecaster, steps):
    """The request holds no later reading, so this also shows that the back-test uses none."""
    effluent = noisy(300)
    effluent[247:250] = np.nan
    readings = rows(effluent_tp=effluent, influent_tp=noisy(300, 4, seed=1))
    plant = plant_of(read_readings({"readings": readings}), ["effluent_tp"])
    curves = [forecaster.replay(plant, "effluent_tp", lead, plant.times[0]) for lead in range(1, steps + 1)]
    for count in (6, 41, 250):
        told = ask(forecaster, readings[:count], steps=steps)["forecasts"][-1]
        own = [curve.at(plant.times[count - 1 + lead]) for lead, curve in enumerate(curves, 1)]
        assert told["time"] == readings[count - 1 + steps]["time"]
        assert told["value"] == pytest.approx(own[-1].forecast[0], rel=1e-3)
        # A reply's band is also as wide as that of any earlier step.
        assert told["high"] - told["low"] == pytest.approx(
            max(each.high[0] - each.low[0] for each in own), rel=1e-3
        )
        if steps == 1:
            assert told["low"] == pytest.approx(own[0].low[0], rel=1e-3)


@pytest.mark.parametrize("step", [timedelta(minutes=2), HOUR, DAY, 7 * DAY])
def test_noise_is_averaged_at_any_step_with_honest_intervals(forecaster, step):
    reply = ask(forecaster, rows(step, effluent_nh3=noisy(600, 30)), steps=2)
    assert [entry["time"] for entry in reply["forecasts"]] == [
        (START + index * step).isoformat() for index in (600, 601)
    ]
    assert said(reply, "not forecast", "effluent_tp")
    for score in reply["backtest"]:
        assert 0.68 < score["ratio"] < 0.78
        assert 0.86 < score["coverage"] < 0.95


def test_a_daily_cycle_is_continued(forecaster):
    truth = 1 + 0.5 * np.sin(np.arange(524) * 2 * np.pi / 24)
    reply = ask(forecaster, rows(effluent_nh3=truth[:500] * noisy(500, 1) ** 0.2), steps=24)
    assert [entry["value"] for entry in reply["forecasts"]] == pytest.approx(truth[500:], abs=0.17)


def test_influent_that_leads_the_effluent_is_used(forecaster):
    influent = noisy(1501, 4)
    alone = {"effluent_tp": influent[:-1] / 20}
    without, given_it = (
        ask(forecaster, rows(**columns))["backtest"][0]["rmse"]
        for columns in (alone, alone | {"influent_tp": influent[1:]})
    )
    assert given_it < 0.6 * without


def test_backtest_persistence_is_the_plain_change(forecaster):
    values = noisy(80)
    (score,) = ask(forecaster, rows(effluent_tp=values))["backtest"]
    assert score["points"] == 79
    assert score["persistence_rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(values) ** 2)), rel=1e-4)


def test_the_chance_of_exceeding_agrees_with_the_interval_and_the_truth(forecaster):
    readings = rows(effluent_tp=noisy(800))
    forecast = first(ask(forecaster, readings))

    def chance(limit):
        return first(ask(forecaster, readings, limit={"effluent_tp": limit}))["chance_of_exceeding"]

    assert [chance(forecast["low"]), chance(forecast["high"])] == pytest.approx([0.95, 0.05], abs=0.002)
    assert chance(0.2 * np.exp(0.2)) == pytest.approx(0.16, abs=0.1)
    assert 0 < chance(50) < 0.01


def test_one_reading_gets_a_wide_interval_and_is_told_of_history(forecaster):
    reply, informed = ask(forecaster, READING), first(ask(forecaster, rows(effluent_tp=noisy(60))))
    assert [(entry["target"], entry["time"]) for entry in reply["forecasts"]] == [
        ("effluent_tp", None),
        ("effluent_nh3", None),
    ]
    assert first(reply)["high"] / first(reply)["low"] > 2 * informed["high"] / informed["low"]
    assert said(reply, "history", "narrow")
    assert len(ask(forecaster, {"ph": 7})["forecasts"]) == 2


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_very_short_history_sets_the_level(forecaster, count):
    reply = ask(forecaster, rows(DAY, effluent_tp=noisy(count, 7)))
    assert first(reply)["low"] < 7 < first(reply)["high"]
    assert first(reply)["value"] == pytest.approx(7, rel=0.3)
    assert said(reply, f"only {count} past")


def test_forecast_times_keep_the_offset_from_utc(forecaster):
    readings = [row | {"time": row["time"] + "+08:00"} for row in rows(effluent_tp=noisy(3))]
    assert first(ask(forecaster, readings))["time"] == "2026-03-01T03:00:00+08:00"


def test_readings_without_times_are_taken_in_order(forecaster):
    reply = ask(forecaster, [{"effluent_tp": value} for value in [*noisy(50, 0.5), *noisy(50)]])
    assert first(reply)["time"] is None
    assert first(reply)["value"] == pytest.approx(0.2, rel=0.35)
    assert said(reply, "evenly spaced")


def test_a_table_longer_than_the_window_scores_each_reading_once(forecaster, tmp_path):
    table = saved(tmp_path / "long.csv", rows(effluent_tp=noisy(6100)))
    figures, curves = evaluate_forecaster(forecaster, table, BacktestOptions(steps=2))
    times = curves()["effluent_tp"]["time"]
    assert times == [(START + index * HOUR).isoformat() for index in range(2, 6100)]
    assert figures["mean_ratio"] == pytest.approx(0.72, abs=0.03)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        *(({"steps": steps}, "steps") for steps in (0, -1, MAX_STEPS + 1, 1.5, "2", True)),
        *(({"limit": {"effluent_tp": bad}}, "effluent_tp") for bad in (0, -1, np.nan, np.inf, "high")),
        ({"limit": {"effluent_zinc": 1}}, "effluent_zinc"),
        ({"limit": 0.5}, "limit"),
    ],
)
def test_bad_options_are_refused_by_name(forecaster, options, named):
    with pytest.raises(UsageError, match=named):
        ask(forecaster, READING, **options)


def test_a_table_with_nothing_to_go_on_says_what_is_needed(forecaster):
    with pytest.raises(InputError, match=r"effluent_tp.*effluent_cod"):
        ask(forecaster, rows(effluent_cod=noisy(9, 20)))


def test_a_stored_forecaster_answers_alike_in_the_declared_shape(forecaster):
    readings, limit = rows(effluent_tp=noisy(40)), {"effluent_tp": 0.3}
    reply = ask(parts.rebuild(*parts.flatten(forecaster), PART_MODULES), readings, limit=limit)
    assert reply == ask(forecaster, readings, limit=limit)
    assert TypeAdapter(ForecastReply).validate_python(reply, strict=True) == reply


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1, 600, 3600, 86_400, 30_000_000]),
            st.sampled_from([0.0, 0.01, 0.2, None]) | st.floats(0, 900),
        ),
        min_size=1,
        max_size=60,
    ),
    st.sampled_from([1, 7]),
)
def test_any_history_gets_a_finite_ordered_answer(forecaster, history, steps):
    seconds = np.cumsum([interval for interval, _ in history]).tolist()
    readings = [
        {"time": (START + timedelta(seconds=second)).isoformat(), "do": 2, "effluent_nh3": value}
        for second, (_, value) in zip(seconds, history, strict=True)
    ]
    with np.errstate(all="raise", under="ignore"):
        reply = ask(forecaster, readings, steps=steps, limit={"effluent_nh3": [1, "1/day", "0.1/month"]})
    json.dumps(reply, allow_nan=False)
    assert all(0 <= entry["low"] <= entry["value"] <= entry["high"] for entry in reply["forecasts"])
    assert all(0 < risk["chance"] < 1 for risk in reply["risks"])
