import errno
import json
import select
import socket
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from fieldsense.cancellation import check_abandoned
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import UsageError
from fieldsense.seabed.scanner import MapScanner
from fieldsense.service.routes import predict as route
from tests.service.calling import (
    CALLS,
    CLIP,
    CLIP_LABEL,
    READING,
    TILE,
    TILES,
    WASTEWATER,
    begun,
    client_of,
    history,
    metric,
    open_temporary_files,
    refusal,
    reply_on,
)
from tests.serving import eventually
from tests.synthetic import audio_bytes, call

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
LONG_CLIP = audio_bytes(call(2900, seconds=30))


@pytest.fixture
def held(live, monkeypatch):
    """Classifiers count themselves in, and then wait for `release` or a hang-up."""
    state = SimpleNamespace(started=[], ended=[], release=threading.Event())
    predict = Classifier.predict

    def waiting(*arguments):
        state.started.append(True)
        try:
            while not state.release.wait(0.01):
                check_abandoned()
            return predict(*arguments)
        finally:
            state.ended.append(True)

    monkeypatch.setattr(Classifier, "predict", waiting)
    yield state
    state.release.set()


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_full_queue_refuses_at_once_while_health_and_readings_are_answered(live, held):
    url = live(threads=1, queue=2)
    with client_of(url) as client, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(client.post, CALLS, content=CLIP) for _ in range(3)]
        eventually(lambda: metric(client, "queue_jobs", lane="predict") == 3)
        busy = client.post(CALLS, content=CLIP)
        assert (*refusal(busy), busy.headers["retry-after"]) == (503, "busy", "2")
        assert client.post("/v2/models/calls/infer", content=b"{}").status_code == 503
        for path in (CALLS, WASTEWATER):
            with begun(url, path, 10**8) as unsent:
                assert reply_on(unsent)[0] == 503
        assert client.post(WASTEWATER, json={**READING, "effluent_tp": 0.2}).status_code == 503
        assert client.post(WASTEWATER, json=READING).status_code == 200
        assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200
        assert len(held.started) == 1
        held.release.set()
        assert [each.result().json()["label"] for each in waiting] == [CLIP_LABEL] * 3
        assert metric(client, "queue_jobs") == 0


@on_linux
def test_hanging_up_frees_running_work_queued_work_and_temporary_files(live, held, temporary):
    url = live(threads=1)
    with client_of(url) as client:
        with begun(url, CALLS, len(LONG_CLIP), LONG_CLIP):
            eventually(lambda: held.started)
            with begun(url, CALLS, len(LONG_CLIP), LONG_CLIP), begun(url, CALLS, 10**8, LONG_CLIP):
                eventually(lambda: open_temporary_files(temporary) == 3 and metric(client, "queue_jobs") == 2)
            eventually(lambda: open_temporary_files(temporary) == 1)
        eventually(lambda: metric(client, "requests_total", status="499") == 3)
        assert (open_temporary_files(temporary), metric(client, "queue_jobs")) == (0, 0)
    assert (len(held.started), len(held.ended), list(temporary.iterdir())) == (1, 1, [])


def test_a_large_table_is_answered_alike_in_a_process_that_a_hang_up_ends(live, monkeypatch):
    url, table = live(), history(200)
    with client_of(url) as client:
        expected = client.post(WASTEWATER, content=table).json()
        monkeypatch.setattr(route, "_LARGE_TABLE_BYTES", 1000)
        assert client.post(WASTEWATER, content=table).json() == expected
        assert refusal(client.post(WASTEWATER, content=b"[" * 2000)) == (413, "json_too_deep")

        others = set(psutil.Process().children())
        with begun(url, WASTEWATER, len(table), table):
            [child] = eventually(lambda: set(psutil.Process().children()) - others)
            eventually(lambda: "fieldsense.parallel.isolated" in child.cmdline())
            # Stopped, it can only end by being killed.
            child.suspend()
        eventually(lambda: not child.is_running())


def test_huge_pictures_take_turns(live, held, monkeypatch):
    monkeypatch.setattr(route, "_HUGE_PIXELS", 1000)
    with client_of(live(threads=3)) as client, ThreadPoolExecutor(3) as pool:
        pictures = [pool.submit(client.post, TILES, content=TILE) for _ in range(2)]
        eventually(lambda: metric(client, "queue_jobs") == 2)
        sound = pool.submit(client.post, CALLS, content=CLIP)
        eventually(lambda: len(held.started) >= 2)
        time.sleep(0.2)
        assert len(held.started) == 2
        held.release.set()
        assert {each.result().status_code for each in [*pictures, sound]} == {200}


def test_running_out_of_memory_is_a_503(client, monkeypatch):
    monkeypatch.setattr(Classifier, "predict", lambda *_: bytes(1 << 60))
    assert refusal(client.post(CALLS, content=CLIP)) == (503, "out_of_memory")


def test_uploads_together_stay_within_the_temporary_space(live, held):
    url = live(max_temporary_bytes=len(LONG_CLIP) + 1)
    with client_of(url) as client, begun(url, CALLS, len(LONG_CLIP), LONG_CLIP) as first:
        eventually(lambda: held.started)
        assert refusal(client.post(CALLS, content=LONG_CLIP)) == (503, "no_room")
        held.release.set()
        assert reply_on(first)[0] == client.post(CALLS, content=LONG_CLIP).status_code == 200


def test_without_a_temporary_folder_small_files_are_still_answered(client, temporary):
    temporary.rmdir()
    assert client.post(CALLS, files={"file": CLIP}).json()["label"] == CLIP_LABEL
    assert refusal(client.post(CALLS, content=LONG_CLIP)) == (503, "no_room")


def test_a_client_that_sends_all_before_it_reads_still_gets_the_refusal(live):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refused:
        opener.open(live(max_upload_bytes=1000) + CALLS, bytes(30 << 20))
    assert json.load(refused.value)["error"]["code"] == "upload_too_large"


def test_silent_connections_and_endless_headers_are_closed(live):
    url = live(keep_alive_s=0.3, upload_idle_seconds=0.3)
    with begun(url, CALLS, 1000, b"RIFF") as stalled:
        assert reply_on(stalled)[1]["error"]["code"] == "upload_stalled"
    address = ("127.0.0.1", int(url.rpartition(":")[2]))
    head = b"GET /healthz HTTP/1.1\r\nX: "
    for sent, answer in ((b"", b""), (head, b""), (head.ljust((256 << 10) + 1, b"a"), b"HTTP/1.1 400")):
        with socket.create_connection(address, timeout=30) as connection:
            connection.sendall(sent)
            assert connection.recv(12) == answer


def test_no_memory_for_one_file_spoils_no_other(client, monkeypatch):
    predict, sizes = Classifier.predict, iter([1, 1 << 60, 1])
    monkeypatch.setattr(Classifier, "predict", lambda *given: bytes(next(sizes)) and predict(*given))
    first, second, third = client.post(TILES, files=[("file", TILE)] * 3).json()
    assert (first["label"], second["error"]["code"], third["label"]) == ("rock", "out_of_memory", "rock")


def test_a_full_disk_is_no_room_whatever_error_it_became(client, monkeypatch):
    def scan(*_):
        try:
            raise OSError(errno.ENOSPC, "No space left on device")
        except OSError:
            raise UsageError("/tmp/x/map.tif cannot be written") from None

    monkeypatch.setattr(MapScanner, "scan", scan)
    assert refusal(client.post("/v1/models/tiles/scan", content=TILE)) == (503, "no_room")


def test_a_trickle_counts_as_a_stall(live):
    with begun(live(upload_idle_seconds=0.5), CALLS, 10**6, b"RIFF") as slow:
        while not select.select([slow.sock], [], [], 0.05)[0]:
            slow.send(b"x")
        assert reply_on(slow)[0] == 408


def test_a_stalled_upload_gives_way_to_a_new_one(live):
    url = live(max_uploads=1)
    with client_of(url) as client, begun(url, CALLS, 10**7, Expect="100-continue") as stalled:
        assert stalled.sock.recv(100).startswith(b"HTTP/1.1 100")
        eventually(lambda: client.post(CALLS, content=CLIP).status_code == 200)
        assert reply_on(stalled)[0] == 408
