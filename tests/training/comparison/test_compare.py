import csv
import json

import numpy as np
import pytest

import fieldsense
from fieldsense.cli.main import main
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.errors import UnavailableError, UsageError
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.forecasting.comparison import forecasters as forecasts
from fieldsense.training.comparison.study import make_study
from tests.forecasting.plants import QUICK, noisy, plant_rows, rows, saved
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed, write_set

QUICKLY = {"seeds": 1, "trials": 4, "jobs": 1}


def by_name(figures):
    return {row["name"]: row for row in figures["rows"]}


def manifest(folder, files):
    """`files` gives a label, a group and the content of each."""
    with (folder / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "label", "group"])
        for number, (label, group, content) in enumerate(files):
            (folder / f"{number}.wav").write_bytes(content)
            table.writerow([f"{number}.wav", label, group])
    return folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Each recording has a pitch of its own, and its label cannot be heard."""
    labels = np.random.default_rng(1).permutation(list("abc") * 6)
    pitches = np.geomspace(500, 12_000, len(labels))
    return manifest(
        tmp_path_factory.mktemp("recordings"),
        [
            (label, group, audio_bytes(call(pitch, 10 * group + take, seconds=0.2)))
            for group, (label, pitch) in enumerate(zip(labels, pitches, strict=True))
            for take in range(2)
        ],
    )


def test_the_command_runs_the_paper_its_baselines_and_best(capsys, tmp_path):
    write_set(tmp_path, ("sand", "rock"), lambda label, seed: image_bytes(seabed(label, seed, 32)), "png", 3)
    status = main(["compare", "sediment", str(tmp_path), "--trials", "2", "--seeds", "2", "--json"])
    out, err = capsys.readouterr()
    figures = json.loads(out)
    assert (status, figures["optimistic"]) == (0, False)
    assert "comparing on texture: 30/30" in err
    assert [(row["role"], row["learner"], row["tuner"]) for row in figures["rows"]] == [
        ("paper", "elm-adaboost", "grid"),
        ("baseline", "elm", "grid"),
        ("baseline", "bp", "grid"),
        ("baseline", "lvq", "grid"),
        ("baseline", "svm", "pso"),
        ("best", "kelm", "grid"),
    ]
    for row in figures["rows"]:
        assert (row["trials"], row["seeds"], row["tested"]) == (2, 2, 6)
        assert row["interval"][0] < row["accuracy"] <= row["interval"][1]
        assert min(row["train_seconds"], row["predict_ms"]) > 0


@pytest.mark.parametrize("domain", DOMAIN_NAMES)
def test_every_domain_has_baselines_equal_budgets_and_several_seeds(domain):
    paper, *baselines, best = make_study(domain).contenders
    assert (paper.role, best.role) == ("paper", "best")
    assert {each.method.budget.trials for each in (*baselines, best)} == {paper.method.budget.trials}
    assert {len(each.seeds) for each in baselines} == {3}


def test_a_row_has_the_accuracy_that_train_reports(recordings):
    trained = fieldsense.train(
        "birdsong", recordings, recipe="paper", features="mfcc-statistics", tuner="none", seed=4
    )
    figures = fieldsense.compare(
        "birdsong", recordings, rows=["mfcc-statistics:kelm:none"], seed=4, **QUICKLY
    )
    assert figures["rows"][0]["accuracy"] == trained.card["held_out"]["accuracy"]


def test_frames_at_random_recognise_the_recording_and_unseen_groups_do_not(recordings):
    honest, flattering = (
        fieldsense.compare("birdsong", recordings, rows=["mfcc:knn:none"], protocol=protocol, **QUICKLY)
        for protocol in ("groups", "paper")
    )
    assert (honest["optimistic"], flattering["optimistic"]) == (False, True)
    assert [figures["rows"][0]["unit"] for figures in (honest, flattering)] == ["files", "frames"]
    assert max(honest["rows"][0]["accuracy"], honest["rows"][0]["piece_accuracy"]) < 0.5
    assert flattering["rows"][0]["accuracy"] > 0.75


def test_birds_are_also_compared_on_the_species_with_most_recordings(tmp_path):
    data = manifest(
        tmp_path,
        [
            (f"bird {code}", f"{code}-{take}", audio_bytes(call(700 * 1.4**code, take, seconds=0.2)))
            for code in range(7)
            for take in range(2 if code < 2 else 3)
        ],
    )
    figures = fieldsense.compare("birdsong", data, rows=["paper"], **QUICKLY)
    assert [(row["classes"], row["tested"]) for row in figures["rows"]] == [(5, 15), (7, 19)]


def test_one_voice_is_learnt_at_a_time(tmp_path):
    """The two speakers use the two pitches for opposite moods, which no single model could learn."""
    data = manifest(
        tmp_path,
        [
            (mood, speaker, audio_bytes(call(pitch, 100 * speaker + take, seconds=0.5)))
            for speaker, pitches in enumerate([(120, 260), (260, 120)])
            for mood, pitch in zip(("sad", "happy"), pitches, strict=True)
            for take in range(8)
        ],
    )
    figures = fieldsense.compare("emotion", data, rows=["prosody:lssvm:none"], protocol="paper", **QUICKLY)
    assert figures["rows"][0]["tested"] == 16
    assert figures["rows"][0]["accuracy"] > 0.85


def test_files_at_random_are_each_tested_once(calls):
    figures = fieldsense.compare("targets", calls, rows=["wavelet:knn:none"], protocol="paper", **QUICKLY)
    assert figures["rows"][0]["tested"] == 32
    assert "3 folds" in figures["method"]


def test_altered_copies_of_the_prototypes_are_recalled(tmp_path):
    write_set(
        tmp_path, ("upright", "lying"), lambda label, seed: image_bytes(leaf(label, seed, 24)), "png", 1
    )
    (row,) = fieldsense.compare("mangrove", tmp_path, rows=["paper"], protocol="paper", **QUICKLY)["rows"]
    assert (row["unit"], row["tested"], row["trials"]) == ("copies", 250, 4)
    assert row["accuracy"] > 0.9


def test_rows_that_cannot_run_are_named_and_skipped(capsys, monkeypatch, tiles):
    def missing(self):
        raise UnavailableError("run fieldsense fetch")

    monkeypatch.setattr(GainFreeTexture, "prepare", missing, raising=False)
    chosen = ["best", "texture-whole:kelm:none", "texture-whole:lssvm:none"]
    assert main(["compare", "sediment", str(tiles), *(f"--row={row}" for row in chosen)]) == 0
    out = capsys.readouterr().out
    assert "skipped gain-free:kelm:grid (best): run fieldsense fetch" in out
    assert [line.split()[-1] for line in out.splitlines() if "texture-whole" in line] == ["2", "1"]
    with pytest.raises(UsageError, match="no row can be tested; gain-free:kelm:grid: run fieldsense fetch"):
        fieldsense.compare("sediment", tiles, rows=["best"])


def test_forecasts_are_scored_on_the_last_quarter_beside_persistence(monkeypatch, tmp_path):
    monkeypatch.setattr(forecasts, "FULL_EFFORT", QUICK)
    readings = plant_rows()
    figures = fieldsense.compare("wastewater", saved(tmp_path / "plant.csv", readings), seeds=1, trials=20)
    found = by_name(figures)
    paper, persistence = found["readings:lssvm:immune"], found["persistence"]
    changes = np.diff([row["effluent_tp"] for row in readings])[-40:]
    assert persistence["backtest"][0]["rmse"] == pytest.approx(np.sqrt(np.mean(changes**2)), rel=1e-3)
    # These readings follow the sensors, and owe nothing to their own past.
    assert paper["interval"][1] < 0.5 < found["history:bp:none"]["ratio"] < persistence["ratio"] == 1
    assert "persistence" not in paper["indistinguishable_from"]


def test_a_plant_without_sensors_is_left_out_of_every_row(tmp_path):
    bare = rows(effluent_tp=noisy(80), effluent_nh3=noisy(80, seed=1))
    tables = [saved(tmp_path / "full.csv", plant_rows()), saved(tmp_path / "bare.csv", bare)]
    figures = fieldsense.compare("wastewater", tables, protocol="paper", **QUICKLY)
    assert {case["plant"] for row in figures["rows"] for case in row["backtest"]} == {"full"}
    assert any("bare is left out" in warning for warning in figures["warnings"])
    assert [row["role"] for row in figures["skipped"]] == ["best"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": 0}, "seeds is 0; it must be a whole number from 1"),
        ({"seed": 2**32 - 1}, "the last seed would be 4294967297"),
        ({"trials": -3}, "trials is -3; it must be a whole number from 1"),
        ({"protocol": "easy"}, "'groups' or 'paper'"),
        ({"rows": ["kelm"]}, "FEATURES:LEARNER:TUNER"),
        ({"rows": ["texture:forest:grid"]}, "no learner named 'forest'"),
        ({"classes": [1]}, "classes is 1; it must be a whole number from 2"),
        ({"classes": [9]}, "the data has 3"),
        ({"report": "results.csv"}, "must end in .html"),
    ],
)
def test_a_mistaken_option_is_named(tiles, options, cause):
    with pytest.raises(UsageError, match=cause):
        fieldsense.compare("sediment", tiles, **options)


def test_one_file_of_each_label_cannot_be_compared(tmp_path):
    write_set(tmp_path, ("sand", "rock"), lambda label, seed: image_bytes(seabed(label, seed)), "png", 1)
    with pytest.raises(UsageError, match="two or more groups"):
        fieldsense.compare("sediment", tmp_path)
