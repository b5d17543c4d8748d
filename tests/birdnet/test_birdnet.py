import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from fieldsense.birdnet.extractors import BirdnetEmbedding, is_plain_noise
from fieldsense.birdnet.predictor import birdnet_model
from fieldsense.errors import UnavailableError, UsageError
from fieldsense.features.augment.audio import coloured_noise
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.signals import Audio
from fieldsense.model.loading import load
from tests.birdnet_copy import NETWORK, birdnet_copy

RATE = 48_000


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(birdnet_copy()))
    return birdnet_model()


@pytest.fixture
def chickadee(real_data):
    return read_audio(real_data / "field-audio" / "soundscape.flac", rate=RATE).samples[: 3 * RATE]


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV", subtype="FLOAT")
    return file.getvalue()


def noise(seconds):
    return 0.01 * np.random.default_rng(0).standard_normal(seconds * RATE, dtype=np.float32)


def test_the_makers_example_gives_their_published_answer(model, chickadee):
    reply = model.predict(wav(np.concatenate([noise(6), chickadee, noise(3)])))
    assert reply["label"] == "Black-capped Chickadee"
    assert reply["heard"][0] == {
        "label": "Black-capped Chickadee",
        "scientific_name": "Poecile atricapillus",
        "confidence": pytest.approx(0.8141, abs=1e-3),
    }
    assert len(reply["scores"]) == 6522
    assert sum(reply["scores"].values()) == pytest.approx(1)


def test_a_species_list_rules_out_the_rest(model, chickadee):
    reply = model.predict(wav(chickadee), species=["Eurasian Hoopoe"])
    assert (reply["label"], reply["heard"], reply["scores"]["Black-capped Chickadee"]) == (None, [], 0)
    assert "species list" in reply["reason"]


@pytest.mark.parametrize(
    "species",
    [
        ["Rüppell's Starling", "House Finch"],
        ["LAMPROTORNIS PURPUROPTERA", " haemorhous_mexicanus "],
        ["ruppell’s starling, house finch,"],
        ["Lamprotornis purpuroptera_Rüppell's Starling", "Haemorhous mexicanus_Hausgimpel"],
        "Rüppell's Starling,House Finch",
    ],
)
def test_species_are_found_however_they_are_typed(model, species):
    allowed = np.array(model.card["labels"])[model.predictor.allowed(species)]
    assert sorted(allowed) == ["House Finch", "Rüppell's Starling"]


def test_every_name_selects_its_own_label(model):
    birdnet = model.predictor
    assert birdnet.allowed(birdnet.labels[::2]).tolist() == [True, False] * 3261
    assert birdnet.allowed(birdnet.scientific_names[1::2]).tolist() == [False, True] * 3261


def test_a_misspelt_species_is_refused_with_the_closest(model):
    with pytest.raises(UsageError, match=r"'House Fimch'.*House Finch"):
        model.predict(wav(noise(1)), species=["House Fimch"])


@pytest.mark.parametrize(("samples", "why"), [(np.zeros(RATE), "silent"), (noise(4), "threshold")])
def test_silence_and_noise_get_no_label(model, samples, why):
    reply = model.predict(wav(samples))
    assert reply["label"] is None
    assert why in reply["reason"]


def test_a_faint_note_or_a_steady_insect_is_not_white_noise():
    time = np.arange(3 * RATE) / RATE
    tone = (0.005 * np.sin(2 * np.pi * 5000 * time)).astype(np.float32)
    assert is_plain_noise(Audio(noise(3), RATE))
    assert not is_plain_noise(Audio(noise(3) + tone, RATE))
    assert not is_plain_noise(Audio(noise(3) + tone * (abs(time - 1) < 0.15), RATE))


@pytest.mark.parametrize("rate", [8000, 22_050, RATE])
@pytest.mark.parametrize("exponent", [0, 0.4, 1, 2])
def test_noise_of_any_colour_is_plain_until_a_faint_note_or_a_steady_insect_joins_it(exponent, rate):
    made = coloured_noise(3 * rate, rate, np.random.default_rng(0), exponent=exponent)
    plain = 0.01 * made.resampled(RATE).samples
    time = np.arange(len(plain)) / RATE
    tone = (0.01 * np.sin(2 * np.pi * 3400 * time)).astype(np.float32)
    assert is_plain_noise(Audio(plain, RATE))
    assert not is_plain_noise(Audio(plain + tone, RATE))
    assert not is_plain_noise(Audio(plain + tone * (abs(time - 1) < 0.15), RATE))


def test_a_low_hoot_stands_out_of_a_rumble():
    rumble = 0.01 * coloured_noise(3 * RATE, RATE, np.random.default_rng(0), exponent=2).samples
    time = np.arange(3 * RATE) / RATE
    hoot = 0.02 * np.sin(2 * np.pi * 200 * time) * (abs(time - 1) < 0.2)
    assert not is_plain_noise(Audio((rumble + hoot).astype(np.float32), RATE))


def test_threads_do_not_mix_their_windows(model):
    windows = [Audio(noise(3)[start:], RATE) for start in range(0, 2 * RATE, RATE // 4)]
    extract = BirdnetEmbedding().extract
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(extract, windows)), list(map(extract, windows)))


def test_a_saved_model_answers_the_same(model, tmp_path):
    model.save(tmp_path / "birdnet.safetensors")
    assert load(tmp_path / "birdnet.safetensors").predict(wav(noise(1))) == model.predict(wav(noise(1)))


def test_the_embedding_is_the_pooled_layer_of_an_unaccelerated_run(model):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    plain = Interpreter(
        str(birdnet_copy() / NETWORK),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    plain.allocate_tensors()
    plain.set_tensor(plain.get_input_details()[0]["index"], np.pad(noise(2), (0, RATE))[None])
    plain.invoke()
    (index,) = (
        each["index"] for each in plain.get_tensor_details() if each["name"] == "model/GLOBAL_AVG_POOL/Mean"
    )
    expected = plain.get_tensor(index)
    row = BirdnetEmbedding().extract(Audio(noise(2), RATE))
    np.testing.assert_allclose(row, expected / np.linalg.norm(expected), atol=1e-4)


def test_without_the_files_the_error_says_how_to_fetch_them(monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    with pytest.raises(UnavailableError, match="fieldsense fetch birdnet"):
        birdnet_model()


def test_without_litert_the_error_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(UnavailableError, match=r"fieldsense\[birdnet\]"):
        BirdnetEmbedding().prepare()
