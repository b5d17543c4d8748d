"""From files to a served model, by the API."""

import io
import wave
import zipfile

import numpy as np
import pytest
import shapefile
from PIL import Image

import fieldsense
from fieldsense.media.audio.decoding import read_audio
from tests.projects.calling import RATE, P, annotations, answer, create, finished, recording, tiles, upload
from tests.service.calling import refusal
from tests.sonar import course, flown, navigation, xtf_bytes
from tests.synthetic import PITCHES_HZ, audio_bytes, image_bytes, seabed

LOW, HIGH = 900, 2900


def exported(client):
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{P}/export").content))
    return {name: archive.read(name) for name in archive.namelist()}


def assert_export_imports_alike(client, domain):
    def meaning():
        return [{**each, "id": 0, "file": 0} for each in annotations(client)]

    before, files = meaning(), exported(client)
    client.delete(P, params={"confirm": "marsh"})
    create(client, domain)
    assert not [each for each in upload(client, dict(reversed(files.items()))) if "error" in each]
    assert sorted(meaning(), key=str) == sorted(before, key=str)


def test_train_publish_and_go_back(client, client_with, tmp_path):
    create(client)
    upload(client, tiles("rock", range(4)), label="rock")
    assert refusal(client.post(f"{P}/train")) == (400, "too_few_labels")
    assert refusal(client.post(f"{P}/publish")) == (404, "version_not_found")
    upload(client, tiles("sand", range(4)), label="=sand, 沙")
    assert client.post(f"{P}/train").json()["training"]
    assert refusal(client.post(f"{P}/train")) == (409, "training")
    assert client.delete(f"{P}/train").status_code == 204
    assert (finished(client)["versions"], finished(client)["error"]) == ([], None)
    client.post(f"{P}/train")
    [first] = finished(client)["versions"]
    assert first["labels"] == ["=sand, 沙", "rock"]

    for name, content in exported(client).items():
        (tmp_path / "export").mkdir(exist_ok=True)
        (tmp_path / "export" / name).write_bytes(content)
    again = fieldsense.train("sediment", tmp_path / "export")
    assert (again.version, again.card["held_out"]) == (first["version"], first["held_out"])
    (tmp_path / "saved.safetensors").write_bytes(client.get(f"{P}/versions/{first['version']}").content)
    assert fieldsense.load(tmp_path / "saved.safetensors").version == first["version"]

    replica, tile = client_with(projects=False), image_bytes(seabed("rock", 9))
    client.post(f"{P}/publish", json={})
    assert replica.post("/v1/models/marsh/predict", content=tile).json()["version"] == first["version"]
    upload(client, tiles("rock", [5]), label="rock")
    client.post(f"{P}/train")
    second = finished(client)["versions"][1]
    for asked, version in (({}, second["version"]), ({"version": first["version"]}, first["version"])):
        assert client.post(f"{P}/publish", json=asked).json()["published"] == version
        assert client.post("/v1/models/marsh/predict", content=tile).json()["version"] == version
    assert refusal(client.delete(f"{P}/versions/{first['version']}")) == (409, "published")
    assert client.delete(f"{P}/versions/{second['version']}").status_code == 204
    assert_export_imports_alike(client, "sediment")
    assert client.post("/v1/models/marsh/predict", content=tile).status_code == 404


def test_an_imported_manifests_groups_stay_on_one_side_of_every_split(client):
    create(client)
    files = tiles("rock", range(4)) | tiles("sand", range(4))
    rows = [f"{name},{name[:4]},{name[:4]} {0 if 'rock' in name else name[5]},bay" for name in files]
    upload(client, files | {"manifest.csv": "\n".join(["path,label,group,source", *rows]).encode()})
    assert exported(client)["manifest.csv"].decode().splitlines()[:3] == [
        "path,label,group,source",
        "0-1.png,rock,rock 0,bay",
        "1-2.png,rock,rock 0,bay",
    ]
    # All of the rock is one group, so none of it can be held out.
    assert client.get(f"{P}/figures").json()["held_out"] is None


def test_a_marked_call_finds_its_like_and_the_queue_learns_from_answers(client):
    create(client, "birdsong")
    pitches = {1: [LOW, HIGH], 2: [HIGH, LOW], 3: [LOW, HIGH], 4: [HIGH, HIGH], 5: [LOW, LOW]}
    upload(client, {f"site/{n}.wav": recording(own, 10 * n) for n, own in pitches.items()})

    def pitch_of(region):
        heard = {pitches[region["file"]][int(at // 5)] for at in (region["start"] + 0.5, region["end"] - 0.5)}
        return heard.pop() if len(heard) == 1 else None

    matches = client.post(f"{P}/search", json={"file": 1, "start": 6, "end": 9, "top": 3}).json()["matches"]
    assert [pitch_of(each) for each in matches] == [HIGH] * 3
    assert client.get(f"{P}/review").json()["items"][0]["label"] is None
    for file in (1, 2, 3):
        for place, pitch in enumerate(pitches[file]):
            answer(client, file=file, start=5 * place, end=5 * place + 5, label="wren", present=pitch == HIGH)
    queue = client.get(f"{P}/review", params={"top": 100}).json()
    assert {each["file"] for each in queue["items"]} == {4, 5}
    assert all((each["confidence"] > 0.5) == (each["file"] == 4) for each in queue["items"])
    assert (queue["held_out"]["labels"]["wren"] > 0.8, queue["needs_more"]) == (True, "wren")
    assert_export_imports_alike(client, "birdsong")


def test_an_undo_brings_the_older_answer_back(client):
    create(client)
    upload(client, tiles("rock", [0]), label="Coarse  sand")
    newer = answer(client, file=1, label="rock")
    assert client.get(f"{P}/files").json()["files"][0]["labels"] == ["rock"]
    assert client.delete(f"{P}/annotations/{newer['id']}").status_code == 204
    assert [each["label"] for each in annotations(client)] == ["Coarse sand"]
    assert answer(client, file=1, label="COARSE SAND", present=False)["label"] == "Coarse sand"
    assert client.get(f"{P}/files").json()["files"][0]["labels"] == []


def test_a_phones_apostrophe_makes_no_second_label(client):
    create(client)
    upload(client, tiles("rock", [0]), label="Neptune's grass")
    assert upload(client, tiles("rock", [1]), label="Neptune\u2019s grass")[0]["labels"] == [
        "Neptune's grass"
    ]


def test_an_excerpt_is_the_samples_of_its_times_and_tables_find_their_recordings(client):
    create(client, "birdsong")
    sound = recording([LOW, HIGH])
    table = b"file,start,end,label\nb/x.wav,1,2,gull\nabsent.wav,1,2,gull\n"
    files = {"a/x.txt": b"1,5\t2\twren\n", "all.csv": table, "a/x.wav": sound, "b/x.wav": recording([LOW])}
    assert len(upload(client, files)[1]["warnings"]) == 1
    assert [(each["file"], each["start"], each["label"]) for each in annotations(client)] == [
        (1, 1.5, "wren"),
        (2, 1, "gull"),
    ]
    excerpt = client.get(f"{P}/files/1/audio", params={"start": 6, "end": 7}).content
    with wave.open(io.BytesIO(excerpt)) as part, wave.open(io.BytesIO(sound)) as whole:
        got, every = (np.frombuffer(each.readframes(10 * RATE), np.int16) for each in (part, whole))
    np.testing.assert_allclose(got, every[6 * RATE : 7 * RATE], atol=1)


@pytest.mark.parametrize("kind", ["flac", "mp3"])
@pytest.mark.parametrize("silent_s", [0, 4])
def test_a_compressed_recording_keeps_its_length_and_its_late_times(client, kind, silent_s):
    samples = np.random.default_rng(0).normal(0, 0.1, 20 * RATE)
    sound = audio_bytes(np.append(samples, np.zeros(silent_s * RATE)), kind, RATE)
    every = read_audio(sound, rate=RATE).samples
    create(client, "birdsong")
    assert upload(client, {"x": sound})[0]["duration"] == pytest.approx(len(every) / RATE, abs=0.002)
    excerpt = client.get(f"{P}/files/1/audio", params={"start": 18, "end": 19}).content
    np.testing.assert_allclose(
        read_audio(excerpt, rate=RATE).samples, every[18 * RATE : 19 * RATE], atol=1e-4
    )
    [cut] = upload(client, {"cut": sound[: len(sound) // 2]})
    assert 9 < cut["duration"] < 13


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('{"file": 1, "label": "a", "start": 0, "end": 1}', "invalid_region"),
        ('{"file": 1, "label": "a", "box": [900, 0, 999, 9]}', "invalid_region"),
        ('{"file": 1, "label": "a", "polygon": []}', "invalid_region"),
        ('{"file": 1, "label": "a", "box": [0, 0, 9, NaN]}', "invalid_json"),
        ('{"file": 1, "label": "a", "presnt": false}', "invalid_json"),
        ('{"file": 1, "label": "a\\u001b"}', "invalid_label"),
        ('{"file": 99999999999999999999, "label": "a"}', "file_not_found"),
        ("[", "invalid_json"),
    ],
)
def test_a_bad_answer_is_named_and_not_stored(client, body, code):
    create(client)
    upload(client, tiles("rock", [0]))
    assert refusal(client.post(f"{P}/annotations", content=body))[1] == code
    assert annotations(client) == []


def test_a_cut_or_silent_recording_is_kept_with_a_warning(client):
    create(client, "birdsong")
    cut, silent = upload(
        client, {"cut.wav": recording([LOW])[: 4 * RATE + 99], "dead.wav": audio_bytes(np.zeros(99_000))}
    )
    assert (round(cut["duration"]), len(cut["warnings"]), len(silent["warnings"])) == (2, 1, 1)
    answer(client, file=silent["id"], start=0, end=1, label="wren")
    assert {each["file"] for each in client.get(f"{P}/review").json()["items"]} == {cut["id"]}


def test_areas_of_a_mosaic_teach_its_other_tiles(client):
    create(client)
    halves = [
        np.block([[seabed(kind, 4 * y + x) for x in range(2)] for y in range(3)]) for kind in ("rock", "sand")
    ]
    [file] = upload(client, {"survey.png": image_bytes(np.hstack(halves))})
    width, height = file["width"], file["height"]
    for label, (left, right) in {"rock": (0.0, width / 2), "sand": (width / 2, float(width))}.items():
        corners = [[left, 0.0], [right, 0.0], [right, height * 0.75], [left, height * 0.75]]
        answer(client, file=1, polygon=corners, label=label)
    items = client.get(f"{P}/review", params={"top": 200}).json()["items"]
    pure = [each for each in items if not each["box"][0] < width / 2 < each["box"][2]]
    assert {(each["box"][0] < width / 2, each["label"]) for each in pure} == {(True, "rock"), (False, "sand")}
    crop = client.get(f"{P}/files/1/image", params={"box": "0,0,64,32", "side": 32})
    assert Image.open(io.BytesIO(crop.content)).size == (32, 16)
    assert_export_imports_alike(client, "sediment")


def test_a_sonar_line_is_kept_as_the_mosaic_that_its_scan_maps(client):
    places, headings = course(np.array([500_000, 6e6]), 90, np.zeros(200))
    line = xtf_bytes(flown(places, headings, lambda east, _: 1 + (east % 3 < 1)), logged=navigation(places))
    create(client, **{"from": "harbour"})
    file, again, cut = upload(client, {"bay/Line 1.XTF": line, "copy.xtf": line, "cut.xtf": line[:-100]})
    assert (file["name"], again["id"], "warnings" in file) == ("bay/Line 1.tif", file["id"], False)
    assert any("cut" in each for each in cut["warnings"])
    answer(client, file=file["id"], box=[0, 0, 90, 90], label="mud")
    mosaic = client.post("/v1/models/harbour/scan?format=backscatter", content=line).content
    assert exported(client)["Line_1-1.tif"] == mosaic
    assert refusal(client.post(f"{P}/files", content=line[:1100]))[0] == 422


def test_a_shapefile_is_imported_from_its_parts(client):
    create(client)
    parts = {suffix: io.BytesIO() for suffix in ("shp", "shx", "dbf")}
    with shapefile.Writer(**parts) as layer:
        layer.field("label", "C")
        for left in (0, 5000):
            layer.poly([[(left, 0), (left + 40, 0), (left + 40, -30), (left, -30), (left, 0)]])
            layer.record("rock")
    files = {f"site.{suffix}": part.getvalue() for suffix, part in parts.items()}
    imported, *_ = upload(client, {**files, "site.png": image_bytes(seabed("rock"))})
    assert (imported["imported"], len(imported["warnings"])) == (1, 1)
    assert sorted(annotations(client)[0]["polygon"]) == [[0, 0], [0, 30], [40, 0], [40, 30]]


def test_a_project_from_a_model_keeps_that_model_s_labels(client):
    create(client, **{"from": "harbour"})
    upload(client, tiles("ripples", range(4)), label="dredge marks")
    client.post(f"{P}/train")
    [version] = finished(client)["versions"]
    assert set(version["labels"]) == {"dredge marks", *client.get("/v1/models/harbour").json()["labels"]}
    client.post(f"{P}/publish")
    assert "It is harbour with" in client.get("/v1/models/marsh").json()["limits"][-1]


def test_saying_only_what_a_sound_is_not_corrects_a_model(client_with, small_models):
    client = client_with(models=small_models)
    create(client, "birdsong", **{"from": "calls"})
    upload(client, {"a.wav": (sound := recording([PITCHES_HZ["画眉"]]))})
    answer(client, file=1, label="画眉", present=False)
    assert client.post(f"{P}/train").status_code == 202
    [version] = finished(client)["versions"]
    assert not [each for each in version["warnings"] if "table" in each]
    client.post(f"{P}/publish")
    before, after = (
        client.post(f"/v1/models/{name}/predict", content=sound).json() for name in ("calls", "marsh")
    )
    assert (before["label"], [each["label"] for each in before["heard"]]) == ("画眉", ["画眉"])
    assert (after["label"], after["heard"]) == ("background", [])


def test_one_example_or_one_recording_is_not_taken_for_a_well_taught_label(client):
    create(client, "birdsong")
    upload(client, {"a.wav": recording([LOW] * 4)}, label="gull")
    upload(client, {"b.wav": recording([HIGH] * 4)}, label="wren")
    assert client.get(f"{P}/figures").json()["held_out"] is None
    for file, label in enumerate(("gull", "wren"), 1):
        answer(client, file=file, start=0, end=5, label=label)
    figures = client.get(f"{P}/figures").json()
    assert (figures["held_out"]["value"], "more recordings" in figures["advice"]) == (1, True)
