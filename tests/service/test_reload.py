import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fieldsense
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import UnavailableError
from fieldsense.service import registry
from fieldsense.service.registry import Registry
from fieldsense.service.settings import Settings
from tests.service.calling import CALLS, CLIP, READING, TILE, TILES, WASTEWATER, client_of, refusal
from tests.serving import eventually


@pytest.fixture(scope="module")
def successor(tiles, tmp_path_factory):
    path = tmp_path_factory.mktemp("successor") / "tiles.safetensors"
    fieldsense.train("sediment", tiles, learner="knn", tuner="none", out=path)
    return path


def version_of(path):
    return fieldsense.load(path).version


def logged(capfd):
    return [json.loads(line) for line in capfd.readouterr().err.splitlines() if line.startswith("{")]


def test_a_file_that_is_rewritten_in_any_way_fails_no_request(live, folder, successor):
    served = folder / "tiles.safetensors"
    old, new = served.read_bytes(), successor.read_bytes()
    versions = {old: version_of(served), new: version_of(successor)}
    replies, done = [], threading.Event()

    def slowly_in_place(content):
        with served.open("wb", buffering=0) as file:
            file.write(content[:3000])
            eventually(lambda: client.get("/readyz").json()["failed"] == ["tiles"])
            file.write(content[3000:])

    def by_rename(content):
        (folder / "new").write_bytes(content)
        (folder / "new").replace(served)

    def after_a_gap(content):
        served.unlink()
        time.sleep(1.2)
        served.write_bytes(content)

    def keep_asking():
        while not done.wait(0.05):
            replies.append(client.post(TILES, content=TILE))

    with client_of(live()) as client, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            for write, content in ((slowly_in_place, new), (by_rename, old), (after_a_gap, new)):
                write(content)
                eventually(
                    lambda wanted=versions[content]: replies and replies[-1].json().get("version") == wanted,
                    5,
                )
        finally:
            done.set()
        asking.result()
        assert client.get("/readyz").json()["failed"] == []
    assert {reply.status_code for reply in replies} == {200}


def test_models_come_and_go_and_readiness_follows(client, folder, small_models, monkeypatch):
    monkeypatch.setattr(registry, "_REMOVAL_GRACE_S", 0)
    shutil.rmtree(folder)
    eventually(lambda: client.get("/readyz").status_code == 503)
    assert (client.get("/v2/health/ready").status_code, client.get("/healthz").status_code) == (503, 200)
    folder.mkdir()
    shutil.copy(small_models / "calls.safetensors", folder / "Vögel 2.safetensors")
    eventually(lambda: client.post("/v1/models/Vögel 2/predict", content=CLIP).status_code == 200, 5)
    assert client.get("/readyz").json()["models"] == ["Vögel 2"]


def test_a_bad_file_is_logged_once_and_the_old_model_stays(folder, capfd):
    models = Registry.opened(Settings(models=folder))
    old = models.get("calls")
    (folder / "calls.safetensors").write_bytes(b"not a model")
    for _ in range(2):
        models.refresh(settle_s=0)
    assert models.get("calls") is old
    [line] = [line for line in logged(capfd) if line["level"] == "error"]
    assert (line["event"], line["model"]) == ("model file refused", "calls")
    assert "calls.safetensors" in line["reason"]


def test_a_file_that_fails_in_an_unforeseen_way_stops_no_other(client, folder, monkeypatch):
    monkeypatch.setattr(registry, "load", lambda path: fieldsense.load(path) if path.stem != "a" else 1 / 0)
    for name in ("a", os.fsdecode(b"b\xff"), "c"):
        shutil.copy(folder / "calls.safetensors", folder / f"{name}.safetensors")
    eventually(lambda: "c" in client.get("/readyz").json()["models"])
    assert client.get("/readyz").json()["failed"] == ["a", "b?"]
    assert refusal(client.post("/v1/models/a/predict", content=CLIP)) == (503, "unavailable")
    assert client.get("/v1/models").status_code == 200


def test_the_user_s_folder_is_served_beside_the_shipped_models_and_hides_them(folder):
    shutil.copy(folder / "calls.safetensors", folder / "wastewater.safetensors")
    (folder / "tiles.safetensors").rename(folder / "mine.safetensors")
    both = Registry.opened(Settings(models=folder, with_shipped=True))
    assert both.models.keys() == {"calls", "mine", *Registry.opened(Settings()).models}
    assert both.get("wastewater").card["domain"] == "birdsong"
    (folder / "wastewater.safetensors").unlink()
    both.refresh(settle_s=0)
    assert both.get("wastewater").card["domain"] == "wastewater"


@pytest.mark.parametrize("error", [UnavailableError("run `fieldsense fetch`"), RuntimeError()])
def test_a_model_without_its_encoder_answers_503_alone_and_recovers(client, monkeypatch, error):
    def prepare(classifier):
        if classifier.input_kind == "audio" and missing:
            raise error

    missing = True
    monkeypatch.setattr(Classifier, "prepare", prepare)
    response = client.post(CALLS, content=CLIP)
    assert refusal(response) == (503, "unavailable")
    assert str(error) in response.json()["error"]["message"]
    assert client.get("/v2/models/calls/ready").status_code == 503
    assert (
        client.post(TILES, content=TILE).status_code
        == client.post(WASTEWATER, json=READING).status_code
        == 200
    )
    missing = False
    monkeypatch.setattr(registry, "RETRY_S", 0)
    assert client.post(CALLS, content=CLIP).status_code == 200


def test_loading_a_file_while_it_is_rewritten_does_not_kill_the_process(folder):
    """A file that is mapped into memory, and then cut, raises SIGBUS."""
    path = folder / "tiles.safetensors"
    content = path.read_bytes()
    program = """if True:
        import contextlib, sys, fieldsense
        for _ in range(3000):
            with contextlib.suppress(fieldsense.FieldsenseError):
                fieldsense.load(sys.argv[1])
    """
    with subprocess.Popen([sys.executable, "-c", program, path]) as loading:
        while loading.poll() is None:
            path.write_bytes(content)
    assert loading.returncode == 0


@pytest.mark.parametrize("name", ["tiles", "sediment"])
def test_a_model_of_another_input_kind_does_not_replace_the_served_one(folder, name):
    models = Registry.opened(Settings(models=folder, with_shipped=True))
    old = models.get(name)
    shutil.copy(folder / "wastewater.safetensors", folder / f"{name}.safetensors")
    models.refresh(settle_s=0)
    assert models.get(name) is old
    assert "takes table input" in models.failures[name]
