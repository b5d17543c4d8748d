"""Figures and confidence that must not mislead."""

import json
import shutil

import numpy as np
import pytest

import fieldsense
from fieldsense.classification.text import figure_lines
from tests.synthetic import audio_bytes, call, image_bytes, seabed, write_set

QUICK = {"recipe": "paper", "features": "mfcc-statistics", "tuner": "grid"}


def write_calls(folder, rows):
    """Each row is a label, a group, a source and a pitch."""
    lines = ["path,label,group,source"]
    for number, (label, group, source, pitch_hz) in enumerate(rows):
        (folder / f"{number}.wav").write_bytes(audio_bytes(call(pitch_hz, number, 0.3, 16_000), rate=16_000))
        lines.append(f"{number}.wav,{label},{group},{source}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder


def test_labels_that_only_hold_within_a_source_fail_when_it_is_left_out(tmp_path):
    pitches = {("a", "north"): 500, ("b", "north"): 3500, ("a", "south"): 4800, ("b", "south"): 750}
    rows = [
        (*key[:1], f"{key}{take}".replace(",", ""), key[1], hz)
        for key, hz in pitches.items()
        for take in range(6)
    ]
    figures = fieldsense.train("birdsong", write_calls(tmp_path, rows), **QUICK).card["held_out"]
    assert figures["accuracy"] > 0.9
    assert figures["by_source"]["accuracy"] < 0.6
    assert {name: each["files"] for name, each in figures["by_source"]["sources"].items()} == {
        "north": 12,
        "south": 12,
    }
    assert "whole sources left out" in next(figure_lines(figures))


def test_synthetic_files_are_learnt_and_count_in_no_figure(tmp_path):
    rows = [
        (label, f"{label}{take}", "", hz) for label, hz in (("wren", 4000), ("owl", 500)) for take in range(4)
    ]
    rows += [
        (label, f"{hz}{take}", "Synthetic", hz)
        for label, hz in (("owl", 550), ("tit", 1500))
        for take in range(4)
    ]
    model = fieldsense.train("birdsong", write_calls(tmp_path, rows), **QUICK)
    assert (model.card["held_out"]["files"], model.card["held_out"]["untested"]) == (8, ["tit"])
    assert model.predict(tmp_path / "15.wav")["label"] == "tit"


def test_background_alone_gives_no_accuracy(tmp_path):
    rows = [(label, label, "", hz) for label, hz in (("wren", 4000), ("owl", 500)) for _ in range(4)]
    rows += [("background", take, "", 1500) for take in range(6)]
    assert fieldsense.train("birdsong", write_calls(tmp_path, rows), **QUICK).card["held_out"] is None


def test_a_model_that_learnt_nothing_says_so_and_is_never_sure(tmp_path):
    write_set(tmp_path, ["gravel", "mud"], lambda _, seed: image_bytes(seabed("sand", seed)), "png", count=10)
    model = fieldsense.train("sediment", tmp_path)
    assert "learnt nothing" in model.card["warnings"][0]
    replies = [model.predict(image_bytes(seabed(label, 5))) for label in ("sand", "rock", "ripples")]
    highest = max(max(reply["scores"].values()) for reply in replies)
    assert highest <= max(0.5, model.card["held_out"]["balanced_accuracy"]) + 0.01


def test_refusals_count_against_the_headline(small_models, tmp_path):
    def noise(_, seed):
        return image_bytes(np.random.default_rng(seed).integers(0, 256, (64, 64), np.uint8))

    figures = fieldsense.evaluate(
        small_models / "tiles.safetensors", write_set(tmp_path, ["sand", "ripples", "rock"], noise, "png", 2)
    )
    assert figures["accuracy"] == pytest.approx(1 / 3, abs=0.2)
    text = "\n".join(figure_lines(figures))
    assert text.startswith("accuracy 0.0%")
    assert "candidates" not in text


def test_no_folder_of_the_trainer_reaches_the_card_or_the_report(tiles, tmp_path):
    own = shutil.copytree(tiles, tmp_path / "private-client")
    (own / "sand/empty.png").touch()
    shutil.copy(own / "rock/0.png", own / "sand/misfiled.png")
    paths = [*sorted(own.glob("*/*")), own / "sand/absent.png", own / "rock"]
    (tmp_path / "set.csv").write_text(
        "path,label\n" + "".join(f"{path},{path.parent.name}\n" for path in paths[:-1]) + f"{paths[-1]},rock"
    )
    model = fieldsense.train("sediment", tmp_path / "set.csv", tuner="none", report=tmp_path / "report.html")
    assert "absent.png" in json.dumps(model.card)
    assert "private-client" not in json.dumps(model.card) + (tmp_path / "report.html").read_text()


def test_files_labelled_untaught_are_refused_and_are_no_label(tmp_path):
    pitches = {"low": 600, "high": 4000, "untaught": 1700}
    write_set(tmp_path, pitches, lambda label, seed: audio_bytes(call(pitches[label], seed, 0.3)), "wav", 6)
    model = fieldsense.train("birdsong", tmp_path, **QUICK)
    assert model.card["labels"] == ["high", "low"]
    assert [model.predict(audio_bytes(call(hz, 3, 0.3)))["label"] for hz in (600, 1700)] == ["low", None]
