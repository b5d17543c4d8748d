import csv
import io
import json
import re
from urllib.parse import parse_qs

import numpy as np
import pytest

import fieldsense
from fieldsense.cli.main import main
from fieldsense.errors import InputError
from tests.forecasting.plants import DAY, READING, ask, noisy, rows, said, saved


def targets(reply):
    return [entry["target"] for entry in reply["forecasts"]]


def test_a_target_without_history_is_left_out_and_its_likeliest_column_asked_about(forecaster):
    readings = rows(
        DAY, Turbidity=noisy(40), Phosp=noisy(40, 3), do=noisy(40, 2), effluent_nh3=noisy(40, seed=1)
    )
    reply = ask(forecaster, readings, limit={"effluent_tp": 0.5})
    assert (targets(reply), reply["risks"]) == (["effluent_nh3"], [])
    assert "Is 'Phosp' effluent_tp?" in reply["warnings"][0]


def test_an_unread_column_of_numbers_is_asked_about_before_any_typical_level(forecaster):
    readings = rows(DAY, Phosp=noisy(40, 3), do=noisy(40, 2))
    with pytest.raises(InputError, match="Is 'Phosp' effluent_tp") as refusal:
        ask(forecaster, readings)
    assert refusal.value.doubt == {"option": "column", "columns": ["Phosp"]}
    assert ask(forecaster, readings, columns={"Phosp": "effluent_tp"})["forecasts"][0]["basis"] == "history"
    assert ask(forecaster, readings, columns={"Phosp": "ignore"})["forecasts"][0]["basis"] == "typical"


def test_a_typical_level_has_no_date_and_no_chance(forecaster):
    reply = ask(forecaster, rows(do=noisy(9, 2)), limit={"effluent_tp": 0.5})
    assert {(entry["basis"], entry["time"]) for entry in reply["forecasts"]} == {("typical", None)}
    assert "chance_of_exceeding" not in reply["forecasts"][0]
    assert reply["risks"] == []


def test_other_effluent_is_offered_in_place_of_a_typical_level(forecaster):
    with pytest.raises(InputError, match="--target effluent_cod"):
        ask(forecaster, rows(effluent_cod=noisy(9, 20), do=noisy(9, 2)))
    with pytest.raises(InputError, match="no readings of effluent_cod"):
        ask(forecaster, READING, targets=["effluent_cod"])


@pytest.mark.parametrize(
    ("name", "target", "level"),
    [
        ("effluent_tss", "effluent_ss", 8),
        ("COD", "effluent_cod", 30),
        ("final eff tss", "effluent_ss", 8),
        ("Phenols", "Phenols", 2),
    ],
)
def test_any_column_can_be_asked_for_by_any_of_its_names(forecaster, name, target, level):
    columns = {"Final Eff TSS": noisy(60, 8), "COD out": noisy(60, 30, 1), "Phenols": noisy(60, 2, 2)}
    (entry,) = ask(forecaster, rows(effluent_tp=noisy(60, seed=3), **columns), targets=[name])["forecasts"]
    assert (entry["target"], entry["value"]) == (target, pytest.approx(level, rel=0.25))


@pytest.mark.parametrize("step", [DAY, DAY / 24])
def test_an_upset_is_said_first_and_expected_to_last(step):
    values = noisy(300, 1)
    values[[40, 41, -3, -2, -1]] = 6, 7, 8, 12, 15
    reply = ask(
        fieldsense.load("wastewater").predictor, rows(step, effluent_nh3=values), limit={"effluent_nh3": 5}
    )
    assert reply["warnings"][:2] == reply["alerts"]
    assert "in breach: the latest 3 readings (8, 12, 15) are above the limit of 5" in reply["alerts"][0]
    assert f"typically lasted 2 {'days' if step == DAY else 'hours'}" in reply["alerts"][0]
    assert "far above its history" in reply["alerts"][1]
    assert reply["forecasts"][0]["value"] > 10
    assert reply["risks"][0]["chance"] > 0.8


def test_an_input_that_is_far_from_its_history_is_an_alert(forecaster):
    do = np.append(noisy(99, 2, seed=1), 0.1)
    reply = ask(forecaster, rows(effluent_tp=noisy(100), do=do, influent_tp=noisy(100, 4, seed=2)))
    assert [alert[:45] for alert in reply["alerts"]] == ["do: the latest reading, 0.1, is far below its"]


def test_the_column_that_moved_the_forecast_is_named_with_its_share(forecaster):
    influent = noisy(601, 4)
    influent[-1] = 5.5
    columns = {"effluent_tp": influent[:-1] / 20, "do": noisy(600, 2, seed=1)}
    without, reply = (
        ask(forecaster, rows(**columns, **more)) for more in ({}, {"influent_tp": influent[1:]})
    )
    (driver,) = reply["drivers"]
    moved = reply["forecasts"][0]["value"] - without["forecasts"][0]["value"]
    assert (driver["column"], driver["contribution"]) == ("influent_tp", pytest.approx(moved, rel=0.3))
    assert without["drivers"] == []


def test_the_backtest_also_scores_a_smoothed_mean_and_the_forecast_keeps_up_with_it(forecaster):
    values = noisy(600)
    (score,) = ask(forecaster, rows(effluent_tp=values))["backtest"]
    assert score["smoothed_rmse"] == pytest.approx(values.std(), rel=0.04)
    assert score["rmse"] < 1.02 * score["smoothed_rmse"]
    assert not said(ask(forecaster, rows(effluent_tp=values)), "persistence")


@pytest.fixture
def run(tmp_path, capsys):
    inlet = saved(tmp_path / "inlet.csv", rows(DAY, TP=noisy(50, 4, seed=1)))
    outlet = saved(tmp_path / "outlet.csv", rows(DAY, TP=noisy(50)))

    def run(verb, *options):
        assert main([verb, "wastewater", str(inlet), str(outlet), "--join", *options]) == 0
        return capsys.readouterr().out

    return run


def test_the_text_gives_the_verdict_first_and_then_the_chance_and_the_backtest(run):
    limits = ("--limit", "effluent_tp:0.1/month", "--limit", "effluent_tp:0.9")
    lines = run("predict", *limits).splitlines()
    assert "limit 0.1 mg/L on the mean of each month: IN BREACH now; over 99 % chance" in lines[0]
    assert "under 1 % chance of exceeding 0.9 mg/L" in lines[2]
    assert "for a smoothed mean" in lines[3]
    assert "no other column has helped" in lines[4]
    assert "false alarms 0; Brier score" in run("evaluate", *limits)


def test_the_text_calls_daily_means_what_they_are_and_gives_days_and_units(tmp_path, capsys):
    readings = rows(DAY / 24, effluent_tp=noisy(24 * 40))
    table = str(saved(tmp_path / "hourly.csv", readings))
    options = ("wastewater", table, "--limit", "effluent_tp:0.01")
    assert main(["predict", *options, "--every", "day"]) == 0
    out, warned = capsys.readouterr()
    assert "is in breach: the latest 40 daily means" in warned
    assert re.search(r"on each daily mean: IN BREACH now; over 99 % chance of a breach up to [\d-]+\n", out)
    assert re.search(r"effluent_tp on [\d-]{10}: [\d.]+ mg/L \(", out)
    assert main(["evaluate", *options, "--every", "day"]) == 0
    assert "on each daily mean: a breach followed 39 of 39 forecasts" in capsys.readouterr().out
    assert main(["predict", *options, "--steps", "2"]) == 0
    assert re.findall(r"effluent_tp at [\d-]{10} ([\d:]+): ", capsys.readouterr().out) == ["00:00", "01:00"]


@pytest.mark.parametrize(("limit", "chance"), [(50, 0.001), (1e-4, 0.999)])
def test_no_chance_is_given_as_certain(limit, chance):
    shipped = fieldsense.load("wastewater").predictor
    reply = ask(shipped, rows(DAY, effluent_tp=noisy(900)), limit={"effluent_tp": limit})
    assert reply["forecasts"][0]["chance_of_exceeding"] == reply["risks"][0]["chance"] == chance


def test_the_remedy_in_a_question_can_be_pasted_into_a_query(forecaster):
    name = "Probe 7 [A&B]"
    with pytest.raises(InputError) as refusal:
        ask(forecaster, rows(DAY, **{name: noisy(40, 3)}, do=noisy(40, 2)))
    query = re.search(r"\?([^\s\[\]]+) over HTTP", str(refusal.value))[1]
    assert parse_qs(query) == {"column": [f"{name}:effluent_tp"]}


def test_forecasts_and_backtests_come_as_csv(run):
    options = ("--steps", "2", "--limit", "effluent_tp:0.25")
    (reply,) = json.loads(run("predict", *options, "--json"))
    *forecasts, risk = csv.DictReader(io.StringIO(run("predict", *options, "--format", "csv")))
    assert [float(row["value"]) for row in forecasts] == [entry["value"] for entry in reply["forecasts"]]
    assert float(risk["chance_of_any_breach"]) == reply["risks"][0]["chance"]
    days = list(csv.DictReader(io.StringIO(run("evaluate", "--format", "csv"))))
    assert [float(day["measured"]) for day in days] == pytest.approx(noisy(50)[1:], rel=1e-4)
