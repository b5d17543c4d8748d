import json
import subprocess
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from pydantic import TypeAdapter

import fieldsense
from fieldsense.model.replies import ClassificationReply, ForecastingReply
from fieldsense.service.app import create_app
from fieldsense.service.routes.models import ModelCard, ModelList
from fieldsense.service.settings import Settings
from tests.synthetic import CODECS, PITCHES_HZ, audio_bytes, call, image_bytes, leaf, seabed, write_set

READING = {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28}


def post(client, model, content, **options):
    return client.post(f"/v1/models/{model}/predict", content=content, **options)


def strict_json(response):
    return json.loads(response.text, parse_constant=lambda name: pytest.fail(f"the reply holds {name}"))


@pytest.mark.parametrize("label", PITCHES_HZ)
def test_a_form_a_body_and_the_library_agree_and_labels_come_back_unchanged(client, folder, label):
    clip = audio_bytes(call(PITCHES_HZ[label], 1))
    reply = client.post("/v1/models/calls/predict", files={"file": ("photo.jpg", clip, "image/jpeg")}).json()
    assert (
        reply
        == post(client, "calls", clip).json()
        == fieldsense.load(folder / "calls.safetensors").predict(clip)
    )
    assert reply == TypeAdapter(ClassificationReply).validate_python(reply)
    assert (reply["model"], reply["label"], reply["candidates"][0]) == ("calls", label, label)
    assert reply["scores"].keys() == PITCHES_HZ.keys()
    assert sum(reply["scores"].values()) == pytest.approx(1)
    assert reply["confidence"] == reply["scores"][label]


@pytest.mark.parametrize("kind", CODECS)
def test_each_audio_format_is_answered_as_a_nameless_body(client, folder, tmp_path, kind):
    path = tmp_path / f"clip.{kind}"
    path.write_bytes(audio_bytes(call(PITCHES_HZ["画眉"]), kind))
    reply = post(client, "calls", path.read_bytes()).json()
    assert reply == fieldsense.load(folder / "calls.safetensors").predict(path)
    assert max(reply["scores"], key=reply["scores"].get) == "画眉"


@pytest.mark.parametrize(
    ("model", "content", "reason"),
    [
        ("calls", audio_bytes(np.zeros(144_000)), "silence"),
        ("tiles", image_bytes(np.full((64, 64), 90, np.uint8)), "blank"),
    ],
    ids=["silence", "blank"],
)
def test_nothing_gets_no_label_and_a_reason(client, model, content, reason):
    reply = strict_json(post(client, model, content))
    assert (reply["label"], reply["candidates"]) == (None, [])
    assert reason in reply["reason"]
    assert sum(reply["scores"].values()) == pytest.approx(1)


def test_a_very_short_clip_is_answered_or_told_the_shortest_length(client):
    chirp = call(2900, seconds=0.04)
    assert post(client, "calls", audio_bytes(chirp)).status_code == 200
    assert post(client, "calls", audio_bytes(np.pad(chirp, 48_000))).status_code == 200
    refusal = post(client, "calls", audio_bytes(chirp[:100]))
    assert refusal.status_code == 422
    assert "shortest usable length is 0.025 s" in refusal.json()["error"]["message"]


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_sixteen_bits_give_the_answer_of_eight(client, image_format):
    tile = seabed("rock", 3)
    deep = post(client, "tiles", image_bytes(tile.astype(np.uint16) * 257, image_format)).json()
    assert deep["label"] == "rock"
    assert deep["scores"] == pytest.approx(
        post(client, "tiles", image_bytes(tile)).json()["scores"], abs=1e-4
    )


def test_a_turned_photo_is_upright_in_training_and_in_prediction(tmp_path):
    def turned(label, seed):
        exif = Image.Exif()
        exif[0x0112] = 6
        return image_bytes(np.rot90(leaf(label, seed)), "JPEG", exif=exif)

    write_set(tmp_path / "set", ["upright", "lying"], turned, "jpg", count=3)
    fieldsense.train(
        "mangrove", tmp_path / "set", recipe="paper", tuner="none", out=tmp_path / "leaves.safetensors"
    )
    with TestClient(create_app(Settings(models=tmp_path))) as client:
        assert post(client, "leaves", image_bytes(leaf("upright"))).json()["label"] == "upright"
        assert post(client, "leaves", turned("upright", 0)).json()["label"] == "upright"


@pytest.mark.parametrize(
    ("model", "content", "status", "code"),
    [
        ("calls", b"", 422, "empty_file"),
        ("calls", audio_bytes(call(900))[:30], 422, "undecodable_audio"),
        ("calls", image_bytes(seabed("sand")), 415, "unsupported_format"),
        ("calls", json.dumps(READING), 415, "unsupported_format"),
        ("tiles", audio_bytes(call(900)), 415, "unsupported_format"),
        ("tiles", image_bytes(seabed("sand"))[:900], 422, "undecodable_image"),
        ("tiles", image_bytes(seabed("sand")[:4]), 422, "image_too_small"),
        ("wastewater", image_bytes(seabed("sand")), 415, "unsupported_format"),
        ("wastewater", b'{"ph": ', 422, "invalid_json"),
        ("whales", b"x", 404, "model_not_found"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_bad_input_gets_a_4xx_that_names_the_cause(client, model, content, status, code):
    response = post(client, model, content)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_a_reading_gets_both_forecasts_with_intervals(client):
    reply = client.post("/v1/models/wastewater/predict", json=READING).json()
    assert reply == TypeAdapter(ForecastingReply).validate_python(reply)
    assert [each["target"] for each in reply["forecasts"]] == ["effluent_tp", "effluent_nh3"]
    assert all(0 <= each["low"] < each["value"] < each["high"] for each in reply["forecasts"])


def test_options_reach_the_forecast(client):
    table = "Tag;Phos\n" + "\n".join(f"{day:02}.03.2026;0,{20 + day % 3}" for day in range(1, 29))
    options = {"steps": 2, "limit": "effluent_tp:0.5", "column": "Phos:effluent_tp"}
    last = post(client, "wastewater", table, params=options).json()["forecasts"][-1]
    assert (last["time"], last["limit"]) == ("2026-03-30T00:00:00", 0.5)
    assert last["chance_of_exceeding"] < 0.1


@pytest.mark.parametrize("query", ["steps=0", "steps=two", "step=2", "limit=0.5", "limit=effluent_tp:high"])
def test_a_bad_option_is_named(client, query):
    response = client.post(f"/v1/models/wastewater/predict?{query}", json=READING)
    assert response.status_code == 400
    assert query.partition("=")[0] in response.json()["error"]["message"]


@pytest.mark.parametrize("value", ['"NaN"', "NaN", "Infinity", "70", '"high"'])
def test_an_impossible_reading_is_named_in_strict_json(client, value):
    response = post(client, "wastewater", f'{{"influent_tp": 4.2, "ph": {value}}}')
    reply = strict_json(response)
    assert response.status_code in (200, 422)
    assert "ph" in (reply["error"]["message"] if response.status_code == 422 else " ".join(reply["warnings"]))


def test_the_list_and_the_cards_match_their_schemas(client):
    listed, card = client.get("/v1/models").json(), client.get("/v1/models/calls").json()
    assert [each["name"] for each in listed["models"]] == ["calls", "tiles", "wastewater"]
    assert listed == TypeAdapter(ModelList).validate_python(listed)
    assert card == TypeAdapter(ModelCard).validate_python(card)
    assert [each["page"]["maps_rasters"] for each in listed["models"]] == [False, True, False]
    assert card["page"]["title"] == "Bird species"
    assert "ClassificationReply" in client.get("/openapi.json").json()["components"]["schemas"]
    assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200


@pytest.mark.parametrize("cut_file", [False, True])
def test_start_up_fails_when_no_model_loads(small_models, tmp_path, cut_file):
    if cut_file:
        (tmp_path / "half.safetensors").write_bytes((small_models / "calls.safetensors").read_bytes()[:3000])
    command = [sys.executable, "-m", "fieldsense", "serve", "--port", "0", "--models", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert (
        "half.safetensors is cut short" if cut_file else "no .safetensors file"
    ) in result.stderr.splitlines()[-1]
