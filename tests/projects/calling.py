"""Requests that the tests of projects share."""

import numpy as np

from tests.serving import eventually
from tests.synthetic import audio_bytes, call, image_bytes, seabed

P = "/v1/projects/marsh"
RATE = 16_000


def create(client, domain="sediment", **more):
    response = client.post("/v1/projects", json={"name": "marsh", "domain": domain, **more})
    assert response.status_code == 201, response.text


def upload(client, files, **query):
    response = client.post(f"{P}/files", files=[("file", each) for each in files.items()], params=query)
    assert response.status_code == 200, response.text
    return response.json()


def tiles(label, seeds):
    return {f"{label}/{seed}.png": image_bytes(seabed(label, seed)) for seed in seeds}


def recording(pitches, seed=0):
    """Five seconds of each pitch."""
    calls = [call(pitch, seed + place, seconds=5, rate=RATE) for place, pitch in enumerate(pitches)]
    return audio_bytes(np.concatenate(calls), rate=RATE)


def answer(client, **fields):
    response = client.post(f"{P}/annotations", json=fields)
    assert response.status_code == 201, response.text
    return response.json()


def annotations(client):
    return client.get(f"{P}/annotations").json()["annotations"]


def finished(client):
    return eventually(lambda: not (project := client.get(P).json())["training"] and project, 300)
