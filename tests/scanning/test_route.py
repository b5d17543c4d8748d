import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient

import fieldsense
from fieldsense.classification.classifier import Classifier
from fieldsense.service.app import create_app
from fieldsense.service.settings import Settings
from tests.recordings import WREN, soundscape, wav
from tests.serving import eventually, running_server
from tests.synthetic import image_bytes, seabed

URL = "/v1/models/calls/scan"
NAME = "画眉_20260302_053000.wav"
CONTENT = wav(soundscape(20, [(10, 20, WREN)]))


@pytest.fixture
def client(listener):
    with TestClient(create_app(Settings(models=listener.parent, max_scan_seconds=25))) as client:
        yield client


def test_an_upload_gets_the_librarys_answer(client, listener):
    expected = fieldsense.scan(listener, CONTENT, name=NAME, overlap=2, merge=False)
    options = {"overlap": 2, "merge": "false"}
    assert expected["recorded_at"] == "2026-03-02T05:30:00"
    assert client.post(URL, content=CONTENT, params={"name": NAME, **options}).json() == expected
    assert client.post(URL, files={"file": (NAME, CONTENT)}, params=options).json() == expected


def test_other_formats_are_downloads_whose_name_stays_text(client):
    reply = client.post(URL, content=CONTENT, params={"format": "audacity", "name": '../a"\r\nb.wav'})
    assert reply.text.startswith(f"10.000000\t20.000000\t{WREN}\n")
    assert reply.headers["content-disposition"].endswith("''a%22%0D%0Ab.wav.fieldsense.labels.txt")


@pytest.mark.parametrize(
    ("query", "content", "status", "code"),
    [
        ("threshold=2", CONTENT, 400, "invalid_option"),
        ("format=geotiff", CONTENT, 400, "invalid_option"),
        ("treshold=0.5", CONTENT, 400, "invalid_option"),
        ("channel=2", CONTENT, 422, "no_such_channel"),
        ("", b"", 422, "empty_file"),
        ("", CONTENT[:30], 422, "undecodable_audio"),
        ("", image_bytes(seabed("sand")), 415, "unsupported_format"),
        ("", wav(soundscape(26)), 413, "audio_too_long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_scanned_is_refused(client, query, content, status, code):
    reply = client.post(f"{URL}?{query}", content=content)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_a_second_file_is_not_dropped_in_silence(client):
    assert client.post(URL, files=[("file", CONTENT)] * 2).json()["error"]["code"] == "too_many_files"


def test_a_sediment_model_maps(small_models):
    mosaic = image_bytes(seabed("rock", side=128))
    with TestClient(create_app(Settings(models=small_models))) as client:
        summary = client.post("/v1/models/tiles/scan?step=16", content=mosaic).json()
        picture = client.post("/v1/models/tiles/scan?format=png", content=mosaic)
    assert summary == fieldsense.scan(small_models / "tiles.safetensors", mosaic, step=16)
    assert (picture.headers["content-type"], picture.content[:4]) == ("image/png", b"\x89PNG")


def test_health_answers_while_a_scan_is_at_work(client, monkeypatch):
    working, released = threading.Event(), threading.Event()

    def classify(self, windows):
        working.set()
        assert released.wait(30)

    monkeypatch.setattr(Classifier, "classify", classify)
    with ThreadPoolExecutor(1) as executor:
        scan = executor.submit(client.post, URL, content=CONTENT)
        assert working.wait(30)
        assert client.get("/healthz").status_code == 200
        assert not scan.done()
        released.set()
        assert scan.result().status_code == 200


def test_hanging_up_stops_a_scan(listener):
    # At this overlap, the whole scan would take minutes.
    content = wav(soundscape(1200))
    with running_server("--models", listener.parent) as server:
        with pytest.raises(httpx.ReadTimeout):
            httpx.post(f"{server.url}{URL}?overlap=9.9", content=content, timeout=httpx.Timeout(30, read=1.5))
        eventually(lambda: any(line.get("status") == 499 for line in server.log()), seconds=20)
