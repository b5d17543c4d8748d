"""`fieldsense serve` as real processes: signals, workers and what reaches standard error."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from tests.service.calling import CALLS, CLIP, CLIP_LABEL, TILES, begun, client_of, metric, reply_on
from tests.serving import eventually, running_server
from tests.synthetic import audio_bytes, call, image_bytes, seabed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) != 0


def worker_pids(server):
    return [line["pid"] for line in server.log() if line["event"] == "Application startup complete."]


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_takes_no_more_requests_and_finishes_those_in_flight(
    small_models, tmp_path, monkeypatch, workers
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    long_clip = audio_bytes(call(2900, seconds=90, rate=16_000), rate=16_000)
    with (
        running_server("--models", small_models, workers=workers) as server,
        begun(server.url, CALLS, len(CLIP), Expect="100-continue") as uploading,
        begun(server.url, CALLS, len(long_clip), Expect="100-continue") as working,
    ):
        for connection in (uploading, working):
            assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
        working.send(long_clip)
        server.process.terminate()
        eventually(lambda: refuses_connections(server.url))
        uploading.send(CLIP)
        assert (reply_on(working)[0], reply_on(uploading)[1]["label"]) == (200, CLIP_LABEL)
        assert server.process.wait(60) == 0
        assert {line["level"] for line in server.log()} == {"info"}
    assert not list(tmp_path.glob("fieldsense-*"))


def test_workers_add_up_their_metrics_outlive_each_other_and_end_with_their_supervisor(
    small_models, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with running_server("--models", small_models, workers=2) as server, client_of(server.url) as client:
        first, second = map(psutil.Process, worker_pids(server))
        for resting in (first, second):
            resting.suspend()
            for _ in range(3):
                client.post(CALLS, content=CLIP)
            resting.resume()
        assert {line["pid"] for line in server.log() if line["event"] == "request"} == {first.pid, second.pid}
        assert {metric(client, "answers_total", model="calls") for _ in range(4)} == {6}

        second.suspend()
        hour = audio_bytes(call(300, seconds=3000, rate=1000), rate=1000)
        with begun(server.url, CALLS, len(hour), hour):
            eventually(lambda: metric(client, "queue_jobs") == 1)
            first.kill()
        second.resume()
        eventually(lambda: len(worker_pids(server)) == 3)
        assert (metric(client, "queue_jobs"), metric(client, "answers_total")) == (0, 6)

        server.process.kill()
        eventually(lambda: refuses_connections(server.url))


def test_the_log_is_json_with_request_ids_and_without_keys_or_uploads(small_models):
    key, private = "key-4f9a", "Hidden-Marsh"
    tiff = bytearray(image_bytes(seabed("rock"), "TIFF", compression="tiff_lzw"))
    # libtiff complains of this on standard error.
    tiff[8:200] = b"\xff" * 192
    with (
        running_server("--models", small_models, api_key=key, log_level="DEBUG") as server,
        client_of(server.url, headers={"Authorization": f"Bearer {key}"}) as client,
    ):
        responses = [
            client.post(CALLS, files={"file": (f"{private}.wav", CLIP)}),
            client.post(TILES, content=bytes(tiff)),
            client.post(CALLS, content=private, headers={"Content-Type": "multipart/form-data; boundary=b"}),
            client.post(f"/v1/models/{private}/predict?key={key}", content=private),
            client.get(f"/{private}", headers={"Authorization": f"Bearer {private}"}),
        ]
        assert [each.status_code for each in responses] == [200, 422, 400, 404, 401]
        requests = eventually(
            lambda: (lines := [line for line in server.log() if "status" in line])[4:] and lines
        )
        assert [(line["request_id"], line["status"]) for line in requests] == [
            (each.headers["x-request-id"], each.status_code) for each in responses
        ]
        assert key not in server.log_file.read_text()
        assert private not in server.log_file.read_text()
        assert server.url.startswith("http://127.0.0.1:")


def test_numpy_keeps_to_one_thread_in_a_worker(small_models):
    """That holds only while nothing that the command imports loads NumPy before the server's set-up."""
    program = """if True:
        import sys, uvicorn
        from threadpoolctl import threadpool_info
        from fieldsense.cli.main import main
        uvicorn.Server.run = lambda *_: print({pool["num_threads"] for pool in threadpool_info()})
        main(["serve", "--port", "0", "--models", sys.argv[1]])
    """
    variables = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    result = subprocess.run([sys.executable, "-c", program, small_models], env=variables, capture_output=True)
    assert result.stdout.strip() == b"{1}"


def test_a_crowd_of_stalled_uploads_shuts_nobody_out_and_does_not_outlast_sigterm(small_models):
    launcher = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh"]
    with (
        running_server("--models", small_models, launcher=launcher, max_uploads=8) as server,
        client_of(server.url) as client,
        ExitStack() as stack,
    ):
        for _ in range(300):
            with suppress(ConnectionError):
                stack.enter_context(begun(server.url, CALLS, 10**7, bytes(1000)))
        assert eventually(lambda: answered(client, "/healthz")).status_code == 200
        assert psutil.Process(server.process.pid).num_fds() < 150
        server.process.terminate()
        assert server.process.wait(40) == 0


def answered(client, path):
    with suppress(httpx.TransportError):
        return client.get(path)
