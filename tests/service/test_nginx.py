"""deploy/nginx.conf, run by a real nginx with only its addresses and its folder changed."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from fieldsense.errors import UnavailableError
from fieldsense.service.executor import BoundedExecutor
from tests.service.calling import CALLS, CLIP, CLIP_LABEL, begun, client_of, metric, refusal, reply_on
from tests.serving import eventually
from tests.synthetic import audio_bytes, call

NGINX = shutil.which("nginx")
pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


@contextmanager
def nginx_before(replicas, folder):
    address = unused_address()
    servers = "".join(f"server {url.removeprefix('http://')} max_fails=0;" for url in replicas)
    text = (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text()
    text = text.replace("/tmp/", f"{folder}/").replace("listen 8080", f"listen {address}")
    (folder / "nginx.conf").write_text(text.replace("server replica:8000 max_fails=0;", servers))
    # One process, since as root it would hand the work to a user who cannot reach the folder.
    command = [NGINX, "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off; master_process off;"]
    with subprocess.Popen(command) as process, client_of(f"http://{address}") as client:

        def started():
            assert process.poll() is None
            try:
                return client.get("/healthz")
            except httpx.ConnectError:
                return None

        try:
            eventually(started)
            yield client
        finally:
            process.kill()


def test_requests_are_shared_and_pass_over_dead_and_busy_replicas(live, tmp_path, monkeypatch):
    replicas = [live(queue=7, threads=1), live()]
    long_clip = audio_bytes(call(2900, seconds=15))
    with nginx_before([*replicas, unused_address()], tmp_path) as client:
        assert {client.post(CALLS, content=CLIP).json()["label"] for _ in range(6)} == {CLIP_LABEL}
        for url in replicas:
            with client_of(url) as replica:
                assert metric(replica, "answers_total") >= 1

        def first_is_busy(executor):
            if executor._room == 8:
                raise UnavailableError("busy", "busy")

        monkeypatch.setattr(BoundedExecutor, "check_room", first_is_busy)
        assert {client.post(CALLS, files={"file": long_clip}).status_code for _ in range(4)} == {200}
        assert client.post("/v1/models/calls/scan", content=iter([long_clip])).status_code == 200
        species = {"species": [f"Turdus merula {number}" for number in range(1500)]}
        assert "species" in client.post(CALLS, content=CLIP, params=species).json()["error"]["message"]
        assert client.get("/readyz", headers={"X-Request-ID": "a7"}).headers["x-request-id"] == "a7"


def test_nginx_s_own_refusals_have_the_service_s_shape(tmp_path):
    with nginx_before([unused_address()], tmp_path) as client:
        response = client.post(CALLS, content=CLIP)
        assert (*refusal(response), response.headers["retry-after"]) == (503, "unavailable", "2")
        with begun(str(client.base_url), f"{CALLS}?{'x' * (257 << 10)}", 0) as connection:
            assert reply_on(connection)[1]["error"]["code"] == "too_large"
        assert isinstance(client.get("/v2").json()["error"], str)
        with begun(str(client.base_url), CALLS, (256 << 20) + 1) as connection:
            status, reply = reply_on(connection)
        assert (status, reply["error"]["code"]) == (413, "upload_too_large")
