import json

import numpy as np
import pytest

from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.options import BacktestOptions
from fieldsense.forecasting.plants.plant import plant_of
from fieldsense.forecasting.training.evaluation import evaluate_forecaster, validate
from fieldsense.media.tables import read_readings
from fieldsense.progress import no_progress
from fieldsense.tuners import Method
from tests.forecasting.plants import DAY, ask, noisy, plant_rows, rows, said, saved, train

TARGETS = ("effluent_tp", "effluent_nh3")


def test_several_tables_are_scored_plant_by_plant(across_plants):
    figures = json.loads(json.dumps(across_plants.card["held_out"], allow_nan=False))
    assert [(row["plant"], row["points"]) for row in figures["backtest"][::2]] == [
        ("north", 25),
        ("east", 25),
        ("west", 25),
    ]
    assert figures["mean_ratio"] < 0.85
    # The middle plant lies between the others, and each outer one beyond what its model saw.
    coverage = {row["plant"]: row["coverage"] for row in figures["one_reading"][::2]}
    assert coverage["east"] == 1
    assert coverage["west"] < 0.5


@pytest.mark.parametrize(("sizes", "seen"), [((40,), [[30]]), ((40, 50, 60), [[50, 60], [40, 60], [40, 50]])])
def test_validation_never_fits_on_what_it_scores(forecaster, sizes, seen):
    plants = {str(size): plant_of(read_readings({"readings": plant_rows(size)}), TARGETS) for size in sizes}
    fitted_on = []

    def fit(some):
        fitted_on.append([len(plant.times) for plant in some])
        return forecaster

    validate(plants, fit, no_progress)
    assert fitted_on == seen


def test_any_column_can_be_a_target(tmp_path):
    readings = rows(DAY, Colour=noisy(120, 40), effluent_cod=noisy(120, 20, seed=1))
    trained = train([saved(tmp_path / "own.csv", readings)], targets=["Colour", "Effluent COD"])
    reply = ask(trained.predictor, readings, limit={trained.card["targets"][0]: 45})
    assert [entry["value"] for entry in reply["forecasts"]] == pytest.approx([40, 20], rel=0.2)
    assert trained.card["targets"][1] == "effluent_cod"
    assert trained.curves["effluent_cod"]["time"] == [row["time"] for row in readings[90:]]


def test_a_model_that_loses_to_persistence_says_so(tmp_path):
    drifting = rows(DAY, do=noisy(80, 2), effluent_tp=np.linspace(0.1, 0.5, 80))
    trained = train([saved(tmp_path / "drift.csv", drifting)], "readings")
    assert said(trained.card, "effluent_tp", "does not beat persistence")
    assert said(trained.card, "effluent_nh3", "left out")


@pytest.mark.parametrize(
    ("readings", "options", "message"),
    [
        (plant_rows(), {"method": Method("lssvm", "immune")}, "does not apply"),
        (plant_rows(), {"targets": ["effluent_tp", "zinc"]}, "no readings of zinc"),
        (plant_rows(12), {}, "training needs 15"),
        (rows(effluent_cod=noisy(50, 20)), {}, "--target"),
        (rows(orp=noisy(50, 100) - 100), {"targets": ["orp"]}, "negative"),
        (rows(effluent_tp=noisy(50)), {"features": "readings"}, "recipe best needs only the targets"),
    ],
)
def test_training_that_cannot_work_is_refused_with_the_reason(tmp_path, readings, options, message):
    with pytest.raises(UsageError, match=message):
        train([saved(tmp_path / "plant.csv", readings)], **options)


def test_one_plant_cannot_pose_as_two(tmp_path):
    with pytest.raises(UsageError, match="same readings"):
        train([saved(tmp_path / name, plant_rows()) for name in ("a.csv", "b.csv")])


def test_evaluation_needs_measured_targets(forecaster, tmp_path):
    with pytest.raises(InputError, match="nothing to score"):
        evaluate_forecaster(forecaster, saved(tmp_path / "in.csv", rows(do=noisy(9))), BacktestOptions())


def test_real_plants_are_split_and_scored_as_their_published_baseline(forecaster, real_data):
    plant = plant_of(read_readings(real_data / "wastewater" / "rencheng_hourly.csv"), TARGETS)
    scores = validate({"rencheng": plant}, lambda _: forecaster, no_progress).figures["backtest"]
    assert [score["points"] for score in scores] == [589, 583, 589, 583]
    assert [score["persistence_rmse"] for score in scores] == pytest.approx(
        [0.0171, 0.1212, 0.0306, 0.3320], abs=1e-4
    )


def test_joined_tables_train_one_plant(tmp_path):
    inlet = saved(tmp_path / "inlet.csv", rows(DAY, TP=noisy(80, 4, seed=1)))
    outlet = saved(tmp_path / "outlet.csv", rows(DAY, TP=noisy(80)))
    card = train([inlet, outlet], "readings", join=True).card
    assert (card["inputs"], card["targets"], card["data"]["rows"]) == (["influent_tp"], ["effluent_tp"], 80)
