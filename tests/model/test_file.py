import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fieldsense
from fieldsense.errors import ModelFileError, NotFoundError
from fieldsense.model.file import FORMAT_VERSION
from tests.synthetic import PITCHES_HZ, audio_bytes, call


def test_a_saved_model_answers_as_before_and_keeps_its_labels(small_models, tmp_path):
    model = fieldsense.load(small_models / "calls.safetensors")
    model.save(tmp_path / "calls.safetensors")
    again = fieldsense.load(tmp_path / "calls.safetensors")
    clip = audio_bytes(call(PITCHES_HZ["画眉"]))
    assert again.predict(clip) == model.predict(clip)
    assert again.predict(clip)["label"] == "画眉"
    assert set(again.card["labels"]) == set(PITCHES_HZ)


def test_a_newer_format_is_refused_with_both_versions(small_models, tmp_path):
    with safe_open(small_models / "calls.safetensors", "numpy") as file:
        card = json.loads(file.metadata()["card"]) | {"format_version": 99}
    save_file(load_file(small_models / "calls.safetensors"), tmp_path / "new", {"card": json.dumps(card)})
    with pytest.raises(ModelFileError, match=f"version 99, .* version {FORMAT_VERSION}"):
        fieldsense.load(tmp_path / "new")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda content: b"", "cut short"),
        (lambda content: content[:100], "cut short"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content[:-40] + bytes(range(40)), "checksum"),
        (lambda content: pickle.dumps({"weights": [1, 2, 3]}), "not a fieldsense model"),
    ],
)
def test_a_cut_damaged_or_foreign_file_is_refused_with_the_reason(small_models, tmp_path, spoil, reason):
    (tmp_path / "bad").write_bytes(spoil((small_models / "calls.safetensors").read_bytes()))
    with pytest.raises(ModelFileError, match=reason):
        fieldsense.load(tmp_path / "bad")


@pytest.mark.parametrize("metadata", [None, {"card": "[]"}, {"card": "{"}, {"format": "pt"}])
def test_another_program_s_safetensors_is_foreign(tmp_path, metadata):
    save_file({"weight": np.zeros(3)}, tmp_path / "other", metadata)
    with pytest.raises(ModelFileError, match="not a fieldsense model"):
        fieldsense.load(tmp_path / "other")


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(NotFoundError, match="birdsong"):
        fieldsense.load("whales")
