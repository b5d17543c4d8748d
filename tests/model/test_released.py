"""Files written by each release must keep opening, and keep their answers. Never rebuild them."""

import json
from pathlib import Path

import pytest

import fieldsense
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed

RELEASED = Path(__file__).with_name("released")
REQUESTS = {
    "birdsong": lambda: audio_bytes(call(1500, 1)),
    "targets": lambda: audio_bytes(call(300, 1, seconds=2.5)),
    "emotion": lambda: audio_bytes(call(150, 1)),
    "sediment": lambda: image_bytes(seabed("rock", 1)),
    "mangrove": lambda: image_bytes(leaf("upright", 1)),
    "wastewater": lambda: {
        "readings": [
            {"time": f"2026-03-{day:02}", "influent_tp": 4 + day % 5 / 4, "effluent_tp": 0.2 + day % 3 / 50}
            for day in range(1, 29)
        ]
    },
}


def answer_of(path):
    model = fieldsense.load(path)
    reply = model.predict(REQUESTS[model.card["domain"]]())
    if "scores" in reply:
        return {"label": reply["label"], **reply["scores"]}
    return {
        f"{each['target']} {key}": each[key]
        for each in reply["forecasts"]
        for key in ("value", "low", "high")
    }


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.safetensors")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_released_file_gives_its_recorded_answer(path):
    recorded = json.loads(path.with_name("answers.json").read_text())[path.stem]
    assert answer_of(path) == pytest.approx(recorded, abs=2e-3)
