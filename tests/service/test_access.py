import re
import socket

import pytest

import fieldsense
from fieldsense import downloads
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import UnavailableError, UsageError
from fieldsense.service.replies import without_folders
from fieldsense.service.settings import read_settings
from tests.service.calling import CALLS, CLIP, READING, TILES, WASTEWATER, refusal

KEY = "correct-horse"
ORIGIN = "https://maps.example.org"


def test_the_key_guards_every_route_but_the_health_checks_and_the_page(client_with):
    client = client_with(api_key=KEY)
    paths = client.get("/openapi.json", headers={"Authorization": f"bearer {KEY}"}).json()["paths"]
    unguarded = set()
    for pattern, operations in paths.items():
        for method, operation in operations.items():
            response = client.request(method, re.sub(r"{\w+}", "calls", pattern))
            assert (response.status_code == 401) == ("security" in operation)
            if response.status_code != 401:
                unguarded.add(pattern)
    assert unguarded - {"/"} == {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
    assert client.get("/readyz").json() == {"status": "ready"}
    assert {client.get(path).status_code for path in ("/docs", "/openapi.json", "/nowhere")} == {401}
    assert isinstance(client.get("/v2").json()["error"], str)


@pytest.mark.parametrize(
    "sent", ["", "Bearer", "Bearer ", KEY, f"Basic {KEY}", f"Bearer {KEY}x", "Bearer correct"]
)
def test_only_the_whole_key_is_admitted(client_with, sent):
    client = client_with(api_key=KEY + "\n")
    response = client.post(CALLS, content=CLIP, headers={"Authorization": sent})
    assert (*refusal(response), response.headers["www-authenticate"]) == (401, "unauthorized", "Bearer")
    assert (
        client.post(WASTEWATER, json=READING, headers={"Authorization": f"Bearer {KEY}"}).status_code == 200
    )


@pytest.mark.parametrize(
    ("name", "value"), [("API_KEY", ""), ("API_KEY", " \n"), ("WORKERS", "0"), ("PORT", "x")]
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"FIELDSENSE_{name}", value)
    with pytest.raises(UsageError, match=f"FIELDSENSE_{name} is invalid"):
        read_settings()


def test_the_default_is_loopback_even_with_blank_variables_or_those_of_kubernetes(monkeypatch):
    for name, value in {"HOST": "", "MODELS": "", "PORT": "tcp://127.0.0.1:80"}.items():
        monkeypatch.setenv(f"FIELDSENSE_{name}", value)
    settings = read_settings()
    assert (settings.host, settings.port, settings.models) == ("127.0.0.1", 8000, None)


def test_other_origins_are_allowed_only_when_named(client, client_with):
    def preflight(client, origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        return client.options(CALLS, headers={"Origin": origin, **asked}).headers.get(
            "access-control-allow-origin"
        )

    assert preflight(client, ORIGIN) is None
    assert "access-control-allow-origin" not in client.get("/v1/models", headers={"Origin": ORIGIN}).headers
    named = client_with(api_key=KEY, cors_origins=f"https://example.com, {ORIGIN}/")
    assert (preflight(named, ORIGIN), preflight(named, "https://example.net")) == (ORIGIN, None)
    # A page must be able to read a refusal too.
    assert (
        named.get("/v1/models", headers={"Origin": ORIGIN}).headers["access-control-allow-origin"] == ORIGIN
    )


def test_no_request_makes_the_service_open_a_path_or_a_url(client, folder, tmp_path):
    (clip := tmp_path / "clip.wav").write_bytes(CLIP)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for place in (clip, clip.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/clip.wav"):
            for body in (
                f"{place}",
                f'{{"url": "{place}", "path": "{place}", "file": "{place}"}}',
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.5,\n{place}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{place}'\n",
                '<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte" band="1">'
                f"<SimpleSource><SourceFilename>{place}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>",
            ):
                for path in (CALLS, TILES, WASTEWATER, "/v1/models/calls/scan", "/v1/models/tiles/scan"):
                    assert client.post(path, files={"file": (str(place), body)}).status_code in (415, 422)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    for name in (
        "calls.safetensors",
        "..%2Fmodels%2Fcalls",
        str(folder / "calls.safetensors").replace("/", "%2F"),
    ):
        assert client.post(f"/v1/models/{name}/predict", content=CLIP).status_code == 404


@pytest.mark.parametrize(
    ("settings", "headers", "code"),
    [
        ({}, {"Host": "other.example"}, "foreign_host"),
        ({}, {"Host": "localhost.other.example:8000"}, "foreign_host"),
        ({}, {"Host": "[bad"}, "foreign_host"),
        ({}, {"Host": "localhost:8000", "Origin": "https://other.example"}, "foreign_origin"),
        ({}, {"Host": "localhost:8000", "Origin": "http://localhost:3000"}, "foreign_origin"),
        ({}, {"Host": "localhost:8000", "Origin": "null"}, "foreign_origin"),
        ({}, {"Host": "localhost:8000", "Origin": "null", "Sec-Fetch-Site": "same-origin"}, None),
        ({}, {"Host": "LOCALHOST:8000", "Origin": "http://localhost:8000"}, None),
        ({}, {"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, None),
        ({"cors_origins": ORIGIN}, {"Origin": ORIGIN}, None),
        (
            {"allowed_hosts": "Lab.example:443"},
            {"Host": "lab.example", "Origin": "https://lab.example"},
            None,
        ),
        ({"allowed_hosts": "lab.example"}, {"Host": "127.0.0.1:8000", "Origin": "https://lab.example"}, None),
        ({"host": "0.0.0.0"}, {"Host": "fieldsense:8000", "Origin": "http://fieldsense:8000"}, None),
        ({"host": "0.0.0.0"}, {"Host": "models.lab.example"}, None),
        ({"host": "0.0.0.0"}, {"Host": "other.example", "Origin": "http://other.example"}, "foreign_host"),
        ({"api_key": KEY}, {"Host": "other.example", "Authorization": f"Bearer {KEY}"}, None),
    ],
)
def test_without_a_key_another_site_s_page_is_refused(client_with, settings, headers, code):
    response = client_with(**settings).post(WASTEWATER, json=READING, headers=headers)
    assert (response.status_code, response.json().get("error", {}).get("code")) == (
        403 if code else 200,
        code,
    )


def test_readiness_names_a_refused_file_to_a_caller_with_the_key(client_with, folder):
    (folder / "cut.safetensors").write_bytes(b"no model")
    ready = client_with(api_key=KEY).get("/readyz", headers={"Authorization": f"Bearer {KEY}"})
    assert ready.json()["failed"] == ["cut"]


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("skipped /home/jo/My Data/wren/a.wav: it is silent", "skipped a.wav: it is silent"),
        ("/data/a/1.wav and /data/b/2.wav; '/var/cache/x'", "1.wav and 2.wav; 'x'"),
        ("C:\\Users\\jo\\a.wav or D:/calls/b.wav or //nas/calls/c.wav", "a.wav or b.wav or c.wav"),
        ("wren/a.wav, 5 mg/L, https://example.org/a/b, /docs lists POST /v1/models/x", None),
    ],
)
def test_only_the_folders_of_absolute_paths_are_withheld(text, public):
    assert without_folders({"warnings": [text]}) == {"warnings": [public or text]}


def test_no_folder_leaves_in_a_card_or_an_error(client_with, folder, monkeypatch):
    def prepare(classifier):
        raise UnavailableError(f"{folder}/cache/encoder.onnx is missing")

    model = fieldsense.load(folder / "calls.safetensors")
    model.card["data"]["skipped"] = [{"file": "/home/jo/calls/a.wav", "reason": "it is silent"}]
    model.save(folder / "calls.safetensors")
    monkeypatch.setattr(Classifier, "prepare", prepare)
    client = client_with()
    assert client.get("/v1/models/calls").json()["data"]["skipped"][0]["file"] == "a.wav"
    assert client.post(TILES, content=CLIP).json()["error"]["message"] == "encoder.onnx is missing"


def test_only_a_trusted_caller_starts_a_download(client_with, monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path / "birdnet"))
    monkeypatch.setattr(downloads, "start", (started := []).append)
    stranger, local = client_with(host="0.0.0.0", with_shipped=True), client_with(with_shipped=True)
    assert refusal(stranger.post("/v1/downloads/birdnet")) == (403, "downloads_off")
    assert [each.get("/v1/downloads").json()["allowed"] for each in (stranger, local)] == [False, True]
    listed = {each["name"]: each for each in local.get("/v1/downloads").json()["downloads"]}
    assert listed["birdnet"]["state"] == "absent"
    assert {"mangrove", "birdsong"} & set(listed["dinov2"]["models"]) == {"mangrove"}
    assert [local.post(f"/v1/downloads/{name}").status_code for name in ("other", "birdnet")] == [404, 202]
    assert started == ["birdnet"]
