from datetime import timedelta

import numpy as np
import pytest

from tests.forecasting.plants import START, ask, noisy, rows, said


def with_fault(where, value):
    values = noisy(200)
    values[where] = value
    return rows(effluent_tp=values)


def test_a_clean_history_draws_no_warning(forecaster):
    readings = rows(effluent_tp=noisy(300), effluent_nh3=noisy(300, seed=1).round(2))
    assert ask(forecaster, readings)["warnings"] == []


@pytest.mark.parametrize(
    ("where", "value", "words"),
    [
        (slice(150, 180), np.nan, ["1 gap", "1.3 days"]),
        (slice(195, None), np.nan, ["5 hours older"]),
        ([50, 120, 199], 0, ["3 false zeros"]),
        (slice(60, 160), 0, ["100 false zeros"]),
        (40, 200, ["1 spike", "200"]),
        (150, 200, ["1 spike", "2026-03-07T06:00:00"]),
        (slice(150, 152), 200, ["1 spike"]),
        (slice(100, 140), 0.21, ["stuck", "40 readings"]),
        (slice(160, None), 0.21, ["stuck", "still does"]),
    ],
)
def test_a_fault_is_named_and_leaves_the_forecast_sound(forecaster, where, value, words):
    reply = ask(forecaster, with_fault(where, value))
    (forecast,) = reply["forecasts"]
    assert said(reply, "effluent_tp", *words)
    assert forecast["value"] == pytest.approx(0.2, rel=0.3)
    assert 0.05 < forecast["high"] - forecast["low"] < 0.5


def test_a_fault_of_the_distant_past_is_dealt_with_and_not_named(forecaster):
    reply = ask(forecaster, with_fault([0, 10], [200, 0]))
    assert reply["warnings"] == ["not forecast, for want of past readings: effluent_nh3"]
    assert reply["forecasts"][0]["value"] == pytest.approx(0.2, rel=0.3)
    assert reply["forecasts"][0]["high"] < 0.5


def test_what_touches_the_latest_reading_comes_before_trivia(forecaster):
    readings = with_fault([100, 199], [np.nan, 0])
    readings[5]["effluent_tp"] = "<0.2"
    places = [
        next(place for place, warning in enumerate(ask(forecaster, readings)["warnings"]) if word in warning)
        for word in ("false zero", "older than the last row", "detection limit", "1 gap")
    ]
    assert places == sorted(places)


def test_an_effluent_that_is_all_zero_is_forecast_as_zero(forecaster):
    reply = ask(
        forecaster, rows(effluent_nh3=np.zeros(40)), steps=3, limit=["effluent_nh3:1", "effluent_nh3:1/day"]
    )
    assert {entry[key] for entry in reply["forecasts"] for key in ("value", "low", "high")} == {0}
    assert [risk["chance"] < 0.01 for risk in reply["risks"]] == [True, True]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (
            ["2026-01-01", "2026-02-01", "2026-03-01", "2026-04-01"],
            ["2026-05-01", "2026-06-01", "2026-07-01"],
        ),
        (["2025-10-31", "2025-11-30", "2025-12-31"], ["2026-01-31", "2026-02-28", "2026-03-31"]),
        (["2025-01-15", "2025-04-15", "2025-07-15"], ["2025-10-15", "2026-01-15", "2026-04-15"]),
        (["2026-01-05", "2026-02-02", "2026-03-02"], ["2026-03-30", "2026-04-27", "2026-05-25"]),
    ],
)
def test_monthly_readings_are_forecast_for_their_day_of_the_month(forecaster, dates, expected):
    reply = ask(forecaster, [{"time": date, "effluent_tp": 0.2} for date in dates], steps=3)
    assert [entry["time"][:10] for entry in reply["forecasts"]] == expected


def test_the_band_never_narrows_with_the_lead(forecaster):
    reply = ask(forecaster, rows(timedelta(days=1), effluent_tp=noisy(250)), steps=336)
    widths = np.array([entry["high"] - entry["low"] for entry in reply["forecasts"]])
    assert (np.diff(widths) > -1e-4).all()


def test_a_spike_in_the_latest_reading_is_doubted_both_ways(forecaster):
    reply = ask(forecaster, with_fault(199, 200), limit={"effluent_tp": 0.5})
    assert said(reply, "latest reading")
    assert reply["forecasts"][0]["value"] < 5
    assert reply["forecasts"][0]["high"] > 20


def test_the_forecast_recovers_from_a_long_fault_a_hundred_times_too_high(forecaster):
    (forecast,) = ask(forecaster, with_fault(slice(100, 160), noisy(60, 20)))["forecasts"]
    assert 0.1 < forecast["value"] < 0.45


def test_habitual_zeros_are_real(forecaster):
    reply = ask(forecaster, rows(effluent_nh3=np.where(noisy(200, seed=3) < 0.22, 0, 0.1)))
    assert said(reply, "zeros are taken as real")
    assert reply["forecasts"][0]["value"] < 0.06


def test_the_last_value_of_a_repeated_time_counts(forecaster):
    clean = rows(effluent_tp=noisy(50))
    reply = ask(forecaster, [*clean[:49], clean[49] | {"effluent_tp": 0.9}, clean[49]])
    assert said(reply, "repeated time")
    assert reply["forecasts"] == ask(forecaster, clean)["forecasts"]


def test_a_column_that_copies_another_is_left_out_for_those_rows(forecaster):
    cod, nh3 = noisy(200, 20, seed=1), noisy(200)
    nh3[100:190] = cod[100:190]
    reply = ask(forecaster, rows(effluent_cod=cod, effluent_nh3=nh3))
    assert said(reply, "effluent_nh3", "identical to effluent_cod in 90 rows", "left out")
    assert reply["forecasts"][0]["high"] < 0.5


def test_the_column_that_was_copied_from_is_kept(forecaster):
    tp, cod = noisy(200), noisy(200, 20, seed=1)
    cod[100:] = tp[100:]
    reply = ask(forecaster, rows(effluent_cod=cod, effluent_tp=tp))
    assert said(reply, "identical to effluent_cod", "they are used")
    assert reply["backtest"][0]["points"] == 199


def test_bursts_of_readings_count_as_one(forecaster):
    readings = [
        {"time": (START + timedelta(hours=2 * burst, seconds=second)).isoformat(), "effluent_tp": value}
        for burst, value in enumerate(noisy(40))
        for second in (0, 10, 20, 30)
    ]
    reply = ask(forecaster, readings)
    assert said(reply, "under a minute apart")
    assert reply["forecasts"][0]["time"] == (START + timedelta(hours=80, seconds=30)).isoformat()


def test_uneven_sampling_times_still_forecast_a_day_ahead(forecaster):
    minutes = np.arange(300) * 1440 + np.random.default_rng(0).integers(-90, 90, 300)
    readings = [
        {"time": (START + timedelta(minutes=minute)).isoformat(), "effluent_tp": value}
        for minute, value in zip(minutes.tolist(), noisy(300), strict=True)
    ]
    (score,) = ask(forecaster, readings)["backtest"]
    assert score["persistence_rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(noisy(300)) ** 2)), rel=1e-4)
    assert score["ratio"] < 0.8
