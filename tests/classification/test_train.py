import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import fieldsense
from fieldsense.classification.training import feature_cache
from fieldsense.classification.training.extraction import liveliest
from fieldsense.classification.training.trainer import extract_dataset
from fieldsense.classification.training.validation import group_folds
from fieldsense.datasets.reading import read_dataset
from fieldsense.errors import UsageError
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.features.mfcc import Mfcc
from fieldsense.media.signals import Audio
from fieldsense.parallel.workers import Workers
from fieldsense.training.plan import make_plan
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed, write_set


@pytest.fixture
def own_tiles(tiles, tmp_path):
    return shutil.copytree(tiles, tmp_path / "tiles")


def warnings_of(model):
    return "\n".join(model.card["warnings"])


def test_accuracy_is_reported_beside_the_majority_baseline(small_models):
    held_out = fieldsense.load(small_models / "tiles.safetensors").card["held_out"]
    assert held_out["accuracy"] > 0.9
    assert held_out["majority_baseline"] == pytest.approx(1 / 3, abs=1e-3)


def test_labels_that_only_follow_the_group_score_at_chance(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["path,label,recording,take"]
    for recording, pitch in enumerate(np.geomspace(500, 7000, 16)):
        for take in range(3):
            name = f"{recording}-{take}.wav"
            (tmp_path / name).write_bytes(
                audio_bytes(call(pitch, recording, 0.5) + rng.normal(0, 1e-3, 24_000))
            )
            lines.append(f"{name},{'ab'[recording % 2]},{recording},{name}")
    (tmp_path / "set.csv").write_text("\n".join(lines))

    def accuracy(column):
        options = {"recipe": "paper", "features": "mfcc-statistics", "tuner": "grid", "group_by": column}
        return fieldsense.train("birdsong", tmp_path / "set.csv", **options).card["held_out"]["accuracy"]

    assert accuracy("recording") < 0.7
    assert accuracy("take") > 0.85


def test_exact_copies_share_a_group_and_no_group_crosses_a_fold(own_tiles):
    (own_tiles / "sand/copy.tif").write_bytes(image_bytes(seabed("sand", 1000), "TIFF"))
    corpus = extract_dataset(make_plan("sediment"), read_dataset(own_tiles), Workers(1)).corpus
    group_of = dict(zip((example.name for example in corpus.examples), corpus.groups, strict=True))
    assert group_of["sand/copy.tif"] == group_of["sand/0.png"]
    assert len(set(corpus.groups)) == 30
    folds = group_folds(corpus, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(31))
    assert not any(set(corpus.groups[train]) & set(corpus.groups[test]) for train, test in folds)


def test_a_learning_extractor_never_sees_the_test_side(tiles, monkeypatch):
    sizes = []
    monkeypatch.setattr(GainFreeTexture, "learns", True)
    monkeypatch.setattr(
        GainFreeTexture, "fitted", lambda self, signals, seed: sizes.append(len(signals)) or self
    )
    fieldsense.train("sediment", tiles, tuner="none")
    assert sizes == [24] * 5 + [30]


def test_bad_files_small_classes_copies_and_wrong_labels_are_named(own_tiles):
    (own_tiles / "sand/empty.png").touch()
    (own_tiles / "sand/notes.txt").write_text("taken at low tide")
    (own_tiles / "sand/.DS_Store").write_text("clutter")
    (own_tiles / "sand/misfiled.png").write_bytes(image_bytes(seabed("ripples", 5)))
    (own_tiles / "rock/again.jpg").write_bytes(image_bytes(seabed("rock", 1200), "JPEG", quality=90))
    write_set(own_tiles, ["wreck"], lambda label, seed: image_bytes(leaf("lying", seed)), "png", count=1)
    model = fieldsense.train("sediment", own_tiles)
    assert [each["file"] for each in model.card["data"]["skipped"]] == ["sand/empty.png", "sand/notes.txt"]
    assert "skipped sand/empty.png: the file is empty" in warnings_of(model)
    assert "too small to judge, with all files in one group: 'wreck'" in warnings_of(model)
    assert "different groups, so the accuracy may be too high: rock/0.png and rock/again.jpg" in warnings_of(
        model
    )
    assert model.card["data"]["likely_mislabelled"][0]["file"] == "sand/misfiled.png"
    assert "wreck" in model.card["labels"]
    assert "wreck" not in model.card["held_out"]["per_class"]


def test_one_file_a_class_trains_and_claims_no_accuracy(tmp_path):
    write_set(
        tmp_path, ["sand", "rock"], lambda label, seed: image_bytes(seabed(label, seed)), "png", count=1
    )
    model = fieldsense.train("sediment", tmp_path)
    assert model.card["held_out"] is None
    assert model.predict(tmp_path / "rock/0.png")["label"] == "rock"


def test_one_label_is_refused(tmp_path):
    write_set(tmp_path, ["sand"], lambda label, seed: image_bytes(seabed(label, seed)), "png", count=3)
    with pytest.raises(UsageError, match="two labels"):
        fieldsense.train("sediment", tmp_path)


def test_a_seed_repeats_exactly_on_any_number_of_jobs(tiles, small_models):
    assert (
        fieldsense.train("sediment", tiles, jobs=1).version
        == fieldsense.load(small_models / "tiles.safetensors").version
    )


def test_a_second_run_takes_its_features_from_the_cache(calls, monkeypatch):
    monkeypatch.setattr(feature_cache, "_WORTH_KEEPING_BYTES_PER_S", float("inf"))
    first = fieldsense.train("birdsong", calls, recipe="paper", learner="elm", tuner="none")
    monkeypatch.setattr(Mfcc, "extract", lambda *_: pytest.fail("features were made again"))
    assert (
        fieldsense.train("birdsong", calls, recipe="paper", learner="elm", tuner="none").version
        == first.version
    )


def test_a_kill_while_writing_leaves_the_earlier_model_whole(tiles, small_models, tmp_path):
    out = shutil.copy(small_models / "calls.safetensors", tmp_path / "model.safetensors")
    earlier = out.read_bytes()
    program = (
        "import os, sys, fieldsense\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "fieldsense.train('sediment', sys.argv[1], tuner='none', out=sys.argv[2])"
    )
    assert subprocess.call([sys.executable, "-c", program, tiles, out]) == -signal.SIGKILL
    assert out.read_bytes() == earlier


def test_a_long_recording_is_learnt_from_where_the_bird_is():
    samples = np.random.default_rng(0).normal(0, 0.003, 120 * 8000).astype(np.float32)
    bird = call(2000, seconds=5, rate=8000)
    samples[95 * 8000 : 100 * 8000] = bird
    kept = liveliest(Audio(samples, 8000))
    assert kept.duration_s == 30
    assert any(np.array_equal(piece, bird) for piece in kept.samples.reshape(6, -1))


@pytest.mark.parametrize(
    ("domain", "labels", "make"),
    [
        ("birdsong", ["900", "3000"], lambda label, seed: audio_bytes(call(int(label), seed, 0.5))),
        ("targets", ["200", "1500"], lambda label, seed: audio_bytes(call(int(label), seed, 2.5))),
        ("emotion", ["120", "300"], lambda label, seed: audio_bytes(call(int(label), seed))),
        ("sediment", ["sand", "rock"], lambda label, seed: image_bytes(seabed(label, seed))),
        ("mangrove", ["upright", "lying"], lambda label, seed: image_bytes(leaf(label, seed))),
    ],
)
def test_each_published_pipeline_trains_saves_and_answers(domain, labels, make, tmp_path):
    data = write_set(tmp_path / "data", labels, make, "bin", count=5)
    fieldsense.train(domain, data, recipe="paper", out=tmp_path / "model.safetensors")
    model = fieldsense.load(tmp_path / "model.safetensors")
    assert [next(iter(model.predict(make(label, 7))["scores"])) for label in labels] == labels


def test_evaluating_on_training_files_says_so(small_models, own_tiles):
    write_set(own_tiles, ["gravel"], lambda label, seed: image_bytes(seabed("sand", seed)), "png", count=2)
    (own_tiles / "rock/new.png").write_bytes(image_bytes(seabed("ripples", 1)))
    figures = fieldsense.evaluate(small_models / "tiles.safetensors", own_tiles)
    assert (figures["files"], figures["seen_in_training"]) == (31, 30)
    assert figures["accuracy"] == pytest.approx(30 / 31, abs=1e-4)
    assert figures["balanced_accuracy"] == pytest.approx((2 + 10 / 11) / 3, abs=1e-4)
    assert "gravel" in figures["warnings"][0]


def test_the_library_writes_a_report_too(tiles, tmp_path):
    fieldsense.train("sediment", tiles, tuner="none", report=tmp_path / "report.html")
    assert "ripples" in (tmp_path / "report.html").read_text()
