import json

import numpy as np
import pytest

from fieldsense.classification.classifier import Classifier
from fieldsense.detection.scanner import RecordingScanner
from fieldsense.service import logs
from tests.service.calling import CALLS, CLIP, READING, WASTEWATER, history, metric, refusal
from tests.synthetic import audio_bytes, call, image_bytes, seabed


def test_metrics_count_requests_and_each_model_s_unknown_answers(client):
    client.post(CALLS, files=[("file", CLIP)] * 3 + [("file", audio_bytes(np.zeros(48_000))), ("file", b"x")])
    client.post(CALLS, content=b"x")
    client.get("/made-up")
    route = "/v1/models/{name}/predict"
    assert [metric(client, "requests_total", route=route, status=code) for code in ("200", "415")] == [1, 1]
    assert metric(client, "request_seconds_count", route=route) == 2
    assert metric(client, "answers_total", model="calls") == 4
    assert metric(client, "unknown_share", model="calls") == 0.25
    assert "made-up" not in client.get("/metrics").text


@pytest.mark.parametrize("path", ["/healthz", "/nowhere", "/v2/models/whales"])
def test_every_reply_has_an_id_which_is_the_caller_s_if_that_is_plain(client, path):
    def identifier(sent):
        return client.get(path, headers={"X-Request-ID": sent}).headers["x-request-id"]

    assert identifier("trace-7") == "trace-7"
    made = {identifier(sent) for sent in ("", "", '"quoted"', "x" * 65)}
    assert [len(each) for each in made] == [16] * 4


@pytest.mark.parametrize("path", [CALLS, CALLS.replace("predict", "scan")])
def test_a_failure_is_logged_by_its_place_and_id_but_not_its_message(client, monkeypatch, capfd, path):
    def failing(self, file, *_, **__):
        file.seek(0)
        raise ValueError(file.read())

    monkeypatch.setattr(Classifier, "predict", failing)
    monkeypatch.setattr(RecordingScanner, "scan", failing)
    monkeypatch.setattr(logs.logger, "handlers", [logs._handler])
    response = client.post(path, content=b"private words")
    assert refusal(response) == (500, "internal")
    log = capfd.readouterr().err
    [line] = [line for line in map(json.loads, log.splitlines()) if line["event"] == "request failed"]
    assert (line["request_id"], line["exception"]) == (response.headers["x-request-id"], "ValueError")
    assert "in failing" in line["traceback"]
    assert "private" not in log + response.text


def test_metrics_show_drift_in_scans_and_forecasts(client):
    sound = np.concatenate([call(2900, seconds=20), np.zeros(48_000 * 20)])
    windows = client.post("/v1/models/calls/scan", content=audio_bytes(sound)).json()["windows"]
    assert metric(client, "scan_windows_total", model="calls") == windows["total"]
    assert metric(client, "scan_windows_total", verdict="silent") == windows["silent"] > 0
    client.post(
        "/v1/models/tiles/scan?format=csv", content=image_bytes(mosaic := np.tile(seabed("rock"), (2, 2)))
    )
    assert metric(client, "scan_pixels_total", model="tiles") == mosaic.size
    client.post(WASTEWATER, json=READING)
    [score] = client.post(WASTEWATER, content=history(200)).json()["backtest"]
    assert [metric(client, "forecasts_total", basis=basis) for basis in ("typical", "history")] == [1, 1]
    assert metric(client, "backtest_ratio_sum") == score["ratio"]
