"""Requests that the service's tests share."""

import http.client
import json
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from tests.synthetic import audio_bytes, call, image_bytes, seabed

READING = {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28}
CLIP, CLIP_LABEL = audio_bytes(call(2900, 1)), "画眉"
TILE, TILE_LABEL = image_bytes(seabed("rock", 3)), "rock"
CALLS, TILES, WASTEWATER = (f"/v1/models/{name}/predict" for name in ("calls", "tiles", "wastewater"))


def client_of(url, **options):
    """Each request takes a new connection, so any worker may get it."""
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=url, timeout=60, verify=False, trust_env=False, limits=limits, **options)


def begun(url, path, length, sent=b"", **headers):
    """The connection of a POST that promises `length` bytes, and has sent only `sent` so far."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.request("POST", path, sent, {"Content-Length": str(length), **headers})
    return closing(connection)


def reply_on(connection):
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def metric(client, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"fieldsense_{name}" and labels.items() <= sample.labels.items()
    )


def open_temporary_files(folder):
    """How many of this process's files are in `folder`, with or without a name."""
    links = (link.resolve() for link in Path("/proc/self/fd").iterdir())
    return sum(link.is_relative_to(folder) for link in links)


def history(rows):
    """A CSV of readings, a minute apart."""
    times = (np.datetime64("2026-01-01T00:00") + np.arange(rows, dtype="timedelta64[m]")).astype(str)
    return (
        "time,effluent_tp\n" + "".join(f"{time},0.2{row % 7}\n" for row, time in enumerate(times))
    ).encode()
