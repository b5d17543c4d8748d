import csv
import io

import numpy as np
import pytest
from PIL import ExifTags, Image
from safetensors.numpy import load_file

import fieldsense
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.errors import UnavailableError
from fieldsense.media.audio.decoding import read_audio
from fieldsense.model.loading import model_files, shipped_folder
from tests.synthetic import audio_bytes, image_bytes

SETS = {
    "birdsong": "birdsong",
    "targets": "vehicles",
    "emotion": "emotion-ravdess",
    "sediment": "sonar",
    "mangrove": "mangrove",
}


def manifest_of(folder):
    with (folder / "manifest.csv").open(encoding="utf-8") as manifest:
        return list(csv.DictReader(manifest))


def ready(name):
    model = fieldsense.load(name)
    try:
        model.predictor.prepare()
    except UnavailableError as error:
        pytest.skip(f"its encoder cannot be fetched: {error}")
    return model


def test_there_is_a_default_model_for_each_domain_in_under_40_mb():
    files = model_files(shipped_folder())
    assert sorted(files) == sorted(DOMAIN_NAMES)
    assert sum(path.stat().st_size for path in files.values()) < 40e6
    assert {fieldsense.load(name).card["recipe"] for name in files} == {"best"}


@pytest.mark.parametrize("name", DOMAIN_NAMES)
def test_a_card_credits_its_data_and_states_its_licence_and_limits(name):
    card = fieldsense.load(name).card
    assert card["credits"]
    assert card["limits"]
    assert ("Non-commercial" in card["licence"]) == (name in ("birdsong", "targets", "emotion"))
    assert ("rests on two recordings" in " ".join(card["limits"])) == (name == "targets")


@pytest.mark.parametrize("name", SETS)
def test_noise_is_unknown(name):
    model, rng = ready(name), np.random.default_rng(0)
    if model.card["input"] == "audio":
        noise = audio_bytes(rng.normal(0, 0.05, 144_000))
    else:
        noise = image_bytes(rng.integers(0, 256, (200, 200, 3), np.uint8))
    assert model.predict(noise)["label"] in (None, "background")


@pytest.mark.parametrize("name", SETS)
def test_weights_and_code_agree_on_the_training_files(name, real_data):
    model = ready(name)
    rows = manifest_of(real_data / SETS[name])
    assert {row["label"] for row in rows} <= set(model.card["labels"])
    sample = rows[:: len(rows) // 20]
    assert (
        np.mean(
            [model.predict(real_data / SETS[name] / row["path"])["label"] == row["label"] for row in sample]
        )
        > 0.8
    )


@pytest.mark.parametrize(("kind", "channels"), [("mp3", 2), ("m4a", 1), ("webm", 1), ("flac", 6)])
def test_a_bird_keeps_its_name_as_users_save_it(kind, channels, real_data):
    model = ready("birdsong")
    for row in manifest_of(real_data / "birdsong")[::300]:
        samples = read_audio(real_data / "birdsong" / row["path"], rate=48_000).samples[:480_000]
        saved = audio_bytes(np.tile(0.2 * samples[:, None], channels).squeeze(), kind)
        assert model.predict(saved)["label"] == row["label"]


@pytest.mark.parametrize(
    ("mode", "image_format"), [("RGB", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("RGB", "WEBP")]
)
def test_a_leaf_keeps_its_name_as_users_save_it(mode, image_format, real_data):
    model, sideways = ready("mangrove"), Image.Exif()
    sideways[ExifTags.Base.Orientation] = 6
    for row in manifest_of(real_data / "mangrove")[::600]:
        with Image.open(real_data / "mangrove" / row["path"]) as photo:
            stored = photo.resize((4 * photo.width, 4 * photo.height)).rotate(90, expand=True).convert(mode)
        stored.save(saved := io.BytesIO(), image_format, exif=sideways, quality=90)
        assert model.predict(saved.getvalue())["label"] == row["label"]


@pytest.mark.parametrize(
    ("name", "folder", "count"), [("birdsong", "field-audio", 7), ("mangrove", "field-images", 7)]
)
def test_files_as_users_bring_them_get_an_answer(name, folder, count, real_data):
    model = ready(name)
    files = [path for path in (real_data / folder).iterdir() if path.suffix not in (".md", ".txt")]
    assert [sum(model.predict(path)["scores"].values()) for path in files] == pytest.approx([1] * count)


@pytest.mark.parametrize("name", ["birdsong", "targets", "emotion", "mangrove"])
def test_a_card_has_figures_for_sources_that_were_left_out(name):
    figures = fieldsense.load(name).card["held_out"]
    assert len(figures["by_source"]["sources"]) > 1
    assert figures["by_source"]["accuracy"] < figures["accuracy"]


def test_an_untaught_mangrove_gets_no_confident_name(real_data):
    model = ready("mangrove")
    replies = [
        model.predict(real_data / "field-images" / name)
        for name in ("progressive-leaves.JPG", "phone-leaf-orientation6.jpg")
    ]
    assert "it knows 8 species" in replies[0]["reason"]
    assert replies[1]["confidence"] < 0.8


def test_most_audiobooks_are_neutral(real_data):
    readers = sorted(real_data.glob("vehicles/background/librispeech*"))
    assert np.mean([ready("emotion").predict(path)["label"] == "neutral" for path in readers]) >= 0.7


def test_two_seconds_of_a_machine_are_enough(real_data):
    model, right = ready("targets"), []
    for row in manifest_of(real_data / "vehicles")[::3]:
        samples = read_audio(real_data / "vehicles" / row["path"], rate=16_000).samples[:32_000]
        right.append(
            (model.predict(audio_bytes(samples, rate=16_000))["label"] or "background") == row["label"]
        )
    assert np.mean(right) >= 0.8, np.mean(right)


def test_the_forecaster_is_too_small_to_hold_its_tables():
    arrays = load_file(shipped_folder() / "wastewater.safetensors").values()
    assert max(max(array.shape, default=0) for array in arrays) < 353, "the shortest table has 353 rows"


def test_one_utterance_in_a_long_recording_is_heard(real_data):
    model = ready("emotion")
    speech = read_audio(min((real_data / "emotion-ravdess/sad").iterdir()), rate=48_000).samples
    room = np.random.default_rng(0).normal(0, speech.std() / 30, 40 * 48_000)
    room[19 * 48_000 :][: len(speech)] += speech
    assert model.predict(audio_bytes(room / np.abs(room).max()))["label"] == "sad"


@pytest.mark.xfail(strict=True, reason="8 of the 15 are named; the rest are refused, or taken for background")
def test_one_pass_in_half_a_minute_of_background_is_mostly_heard(real_data):
    model, rate, folder = ready("targets"), 16_000, real_data / "vehicles"
    machines = [path for path in sorted(folder.glob("*/*.ogg")) if path.parent.name != "background"]
    heard = []
    for machine, background in zip(machines[::16], sorted(folder.glob("background/*"))[::11], strict=False):
        sound, ambience = (read_audio(path, rate=rate).samples for path in (machine, background))
        site = np.resize(ambience * (0.01 / ambience.std()), 30 * rate)
        site[11 * rate :][: len(sound)] += sound * (0.05 / sound.std())
        heard.append(model.predict(audio_bytes(site, rate=rate))["label"] == machine.parent.name)
    assert np.mean(heard) > 0.6


def test_sounds_without_a_voice_have_no_emotion(real_data):
    model = ready("emotion")
    ambience = sorted((real_data / "vehicles/background").glob("esc50*"))[::3]
    assert np.mean([model.predict(path)["label"] is None for path in ambience]) > 0.93
