from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import norm

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.distribution import CHANCES, Distribution
from fieldsense.forecasting.options import BacktestOptions, Limit, permit_limits
from fieldsense.forecasting.permits.paths import sample_paths
from fieldsense.forecasting.permits.risks import period_starts
from fieldsense.forecasting.training.evaluation import evaluate_forecaster
from tests.forecasting.plants import DAY, ask, noisy, rows, said, saved

TEN_MINUTES = timedelta(minutes=10)
# The plants' first row is on Sunday 1 March 2026, so this many days end on 30 June.
TO_JULY = 122


def risk(forecaster, readings, limit, **options):
    (found,) = ask(forecaster, readings, limit=[f"effluent_tp:{limit}"], **options)["risks"]
    return found


def test_limits_are_read_as_typed_or_from_a_dict():
    expected = (Limit("tp", 1), Limit("tp", 0.5, "month"))
    assert (
        permit_limits(["tp:1,tp=0.5 mg/L / Monthly"]) == permit_limits({"tp": [1, "0.5/month"]}) == expected
    )
    with pytest.raises(UsageError, match="day, week or month"):
        permit_limits("tp:0.5/year")


@pytest.mark.parametrize(
    ("period", "start"), [("day", "2026-03-01"), ("week", "2026-02-23"), ("month", "2026-03-01")]
)
def test_periods_are_those_of_the_calendar(period, start):
    sunday_night = np.array(["2026-03-01T23:59:59"], "datetime64[s]").astype(np.int64)
    assert period_starts(sunday_night, period).astype("datetime64[s]") == np.datetime64(start)


@pytest.mark.parametrize(("walks", "low", "high"), [(False, -0.1, 0.15), (True, 0.6, 1)])
def test_paths_keep_each_steps_distribution_and_the_plants_memory(walks, low, high):
    past = np.random.default_rng(0).normal(size=800)
    bounds = np.tile(10 + norm.ppf(CHANCES), (10, 1))
    steps = Distribution(np.full(10, 10.0), bounds, np.tile(CHANCES, (10, 1)))
    paths = sample_paths(steps, np.arange(1.0, 11), past.cumsum() if walks else past)
    assert np.mean(paths > 11, axis=1) == pytest.approx(np.full(10, norm.sf(1)), abs=0.03)
    assert low < np.corrcoef(paths[-2:])[0, 1] < high


def test_any_breach_among_independent_readings_compounds_their_chances(forecaster):
    reply = ask(forecaster, rows(DAY, effluent_tp=noisy(800)), steps=7, limit={"effluent_tp": 0.26})
    chances = np.array([entry["chance_of_exceeding"] for entry in reply["forecasts"]])
    assert reply["risks"][0]["chance"] == pytest.approx(1 - np.prod(1 - chances), abs=0.06)
    assert reply["risks"][0]["until"] == reply["forecasts"][-1]["time"]


def test_one_steps_risk_is_its_chance_of_exceeding(forecaster):
    reply = ask(forecaster, rows(effluent_tp=noisy(80)), limit={"effluent_tp": 0.22})
    assert reply["risks"][0]["chance"] == reply["forecasts"][0]["chance_of_exceeding"]


def test_a_months_mean_counts_the_readings_already_in_it(forecaster):
    values = noisy(TO_JULY - 2)
    values[-28:-14] *= 5
    spoilt = risk(forecaster, rows(DAY, effluent_tp=values), "0.4/month")
    assert (spoilt["chance"], spoilt["in_breach"], spoilt["until"]) == (0.999, True, "2026-06-30T23:59:59")
    assert spoilt["so_far"] == pytest.approx(values[-28:].mean(), rel=1e-4)
    assert risk(forecaster, rows(DAY, effluent_tp=values), "0.4/week")["chance"] < 0.2

    values = noisy(TO_JULY - 2)
    values[-1] = 0.5
    assert risk(forecaster, rows(DAY, effluent_tp=values), "0.4/month")["chance"] < 0.01


def test_a_mean_is_judged_over_its_whole_period_however_few_the_steps(forecaster):
    """One reading in five is over 0.237, and hardly any month's mean is."""
    readings = rows(DAY, effluent_tp=noisy(365 + TO_JULY))
    month, day = (risk(forecaster, readings, f"0.237/{period}") for period in ("month", "day"))
    assert (month["so_far"], month["until"]) == (None, "2027-07-31T23:59:59")
    assert month["chance"] < 0.08 < day["chance"] < 0.35


def test_a_mean_needs_times(forecaster):
    with pytest.raises(UsageError, match="needs readings with times"):
        risk(forecaster, [{"effluent_tp": 0.1}, {"effluent_tp": 0.2}], "1/week")


@pytest.mark.parametrize(("extra", "first"), [(0, "2026-03-11"), (30, "2026-03-11"), (100, "2026-03-12")])
def test_every_day_forecasts_the_means_of_ten_minute_readings(forecaster, extra, first):
    values = noisy(1440 + extra)
    values[5] = 0
    reply = ask(forecaster, rows(TEN_MINUTES, effluent_tp=values), every="day", history=20)
    assert reply["forecasts"][0]["time"] == f"{first}T00:00:00"
    assert reply["history"][0]["value"] == pytest.approx(values[:144].sum() / 143, rel=1e-4)
    assert said(reply, "not over") == bool(extra)


def test_every_cannot_be_finer_than_the_readings(forecaster):
    with pytest.raises(UsageError, match="1 day apart"):
        ask(forecaster, rows(DAY, effluent_tp=noisy(9)), every="hour")


@pytest.mark.parametrize(
    ("flow", "options", "kilograms"),
    [
        ("Flow (m3/h)", {}, 4.8),
        ("Flow (MGD)", {}, 757.08),
        ("Flow, L/s", {}, 17.28),
        ("flow", {"flow_unit": "m3/d"}, 0.2),
    ],
)
def test_a_load_is_concentration_times_flow_in_kilograms_a_day(forecaster, flow, options, kilograms):
    readings = rows(DAY, effluent_tp=np.full(5, 0.2), **{flow: np.full(5, 1000.0)})
    reply = ask(forecaster, readings, limit=["effluent_tp_load:900/month"], history=1, **options)
    assert reply["history"][-1]["target"] == reply["risks"][0]["target"] == "effluent_tp_load"
    assert reply["history"][-1]["value"] == pytest.approx(kilograms, rel=1e-4)


@pytest.mark.parametrize(("columns", "message"), [({"flow": noisy(5)}, "--flow-unit"), ({}, "needs a flow")])
def test_a_load_is_never_guessed(forecaster, columns, message):
    with pytest.raises(InputError, match=message):
        ask(forecaster, rows(effluent_tp=noisy(5), **columns), targets=["effluent_tp_load"])


def test_evaluation_counts_hits_and_false_alarms_and_beats_both_simple_rules(forecaster, tmp_path):
    values = noisy(400, 1) * (1 + 0.4 * np.sin(np.arange(400) / 8))
    options = BacktestOptions(limit=["effluent_tp:1.2", "effluent_tp:1.2/week"], curves=True)
    figures, _ = evaluate_forecaster(
        forecaster, saved(tmp_path / "p.csv", rows(DAY, effluent_tp=values)), options
    )
    score, weekly = figures["limits"]
    chances, over = np.array(figures["curves"]["effluent_tp"]["chance_over_1.2"]), values > 1.2
    assert score["breaches"] == score["hits"] + score["misses"] == over[1:].sum()
    assert score["false_alarms"] == np.sum((chances >= 0.5) & ~over[1:])
    assert score["brier"] == pytest.approx(np.mean((chances - over[1:]) ** 2), abs=1e-3)
    assert score["persistence_brier"] == pytest.approx(np.mean(over[1:] != over[:-1]), abs=1e-4)
    base_rate = (over.cumsum() / np.arange(1, 401))[:-1]
    assert score["base_rate_brier"] == pytest.approx(np.mean((base_rate - over[1:]) ** 2), abs=1e-4)
    for each in (score, weekly):
        assert each["brier"] < 0.85 * min(each["base_rate_brier"], each["persistence_brier"])


def test_a_day_that_has_begun_counts_its_readings_in_its_mean(forecaster):
    values = noisy(1440 + 48)
    values[1440:] = 2 + noisy(48)
    reply = ask(forecaster, rows(TEN_MINUTES, effluent_tp=values), every="day", limit=["effluent_tp:0.6/day"])
    assert reply["forecasts"][0]["value"] == pytest.approx(2.2 / 3 + 0.2 * 2 / 3, rel=0.03)
    assert (reply["risks"][0]["chance"], reply["risks"][0]["in_breach"]) == (0.999, True)
