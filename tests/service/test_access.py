import socket

import pytest

from fieldsense.errors import UsageError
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
            response = client.request(method, pattern.format(name="calls"))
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
