"""Nothing is lost, and nothing is open that should not be."""

import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.projects.calling import P, annotations, answer, create, tiles, upload
from tests.service.calling import client_of, refusal
from tests.serving import eventually, running_server

KEY = {"Authorization": "Bearer key"}


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {"Host": "localhost:8000"}, 200),
        ({"host": "0.0.0.0"}, {"Host": "localhost:8000"}, 403),
        ({"allowed_hosts": "lab.example"}, {"Host": "lab.example"}, 403),
        ({}, {"X-Forwarded-For": "192.0.2.7"}, 403),
        ({"host": "0.0.0.0", "api_key": "key"}, KEY, 200),
        ({"api_key": "key"}, {}, 401),
        ({"api_key": "key", "projects": False}, KEY, 403),
    ],
)
def test_projects_need_loopback_or_the_key(client_with, workspace, settings, headers, status):
    client = client_with(**settings)
    assert client.get("/v1/projects", headers=headers).status_code == status
    assert client.post(f"{P}/train", headers=headers).status_code == (404 if status == 200 else status)
    assert not workspace.exists()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        *(
            (name, "invalid_name")
            for name in ("", "..", "../x", "a/b", "a\\b", "a\n", "NUL", "a.b", "x" * 61)
        ),
        *((name, "name_taken") for name in ("Marsh", "harbour", "birdsong", "birdnet")),
    ],
)
def test_a_name_is_plain_and_free(client, name, code):
    create(client)
    assert refusal(client.post("/v1/projects", json={"name": name, "domain": "sediment"}))[1] == code


def test_a_name_may_be_in_any_script(client):
    assert (
        client.post("/v1/projects", json={"name": "पक्षी 2", "domain": "sediment"}).json()["name"] == "पक्षी 2"
    )


def test_names_of_files_and_labels_never_reach_the_disk(client, workspace):
    create(client)
    [content] = tiles("rock", [0]).values()
    [file] = upload(client, {"../../Vögel/up.png": content}, label="../=rock")
    assert (file["name"], file["labels"]) == ("../../Vögel/up.png", ["../=rock"])
    assert not [
        path for path in workspace.parent.rglob("*") if path.stem in ("up", "=rock", "Vögel", "marsh")
    ]
    assert upload(client, {"again.png": content})[0]["id"] == file["id"]


@pytest.mark.parametrize(
    ("limit", "code"),
    [({"max_project_files": 1}, "project_full"), ({"max_workspace_bytes": 0}, "workspace_full")],
)
def test_a_limit_refuses_only_what_passes_it(client_with, limit, code):
    files = tiles("rock", [0, 1])
    client = client_with(max_projects=1, **{name: n or len(files["rock/0.png"]) for name, n in limit.items()})
    create(client)
    first, second, broken = upload(client, {**files, "broken.png": b"no picture"})
    assert (first["id"], second["error"]["code"], broken["error"]["code"]) == (1, code, "unsupported_format")
    assert refusal(client.post("/v1/projects", json={"name": "b", "domain": "sediment"}))[0] == 413


def test_deleting_asks_first_and_leaves_nothing(client, workspace):
    create(client)
    upload(client, tiles("rock", [0]))
    assert refusal(client.delete(P)) == (400, "confirm_needed")
    assert client.get(P).json()["files"] == 1
    assert client.delete(P, params={"confirm": "marsh"}).status_code == 204
    assert refusal(client.get(P)) == (404, "project_not_found")
    assert not list((workspace / "projects").iterdir())


def test_two_workers_lose_none_of_each_other_s_answers(client_with):
    clients = [client_with(), client_with()]
    create(clients[0])
    upload(clients[1], tiles("rock", [0]))
    with ThreadPoolExecutor(4) as pool:
        added = list(
            pool.map(lambda n: answer(clients[n % 2], file=1, box=[n, 0, 40, 40], label="a"), range(20))
        )
    assert annotations(clients[0]) == sorted(added, key=lambda each: each["id"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_answers_survive_a_full_disk_and_a_kill(one_model, workspace, client):
    with (
        running_server("--models", one_model, "--workspace", workspace) as server,
        client_of(server.url) as live,
    ):
        create(live)
        upload(live, tiles("rock", [0]), label="rock")
        upload(live, tiles("sand", [0]), label="sand")
        process, saved = psutil.Process(server.process.pid), annotations(live)
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, psutil.RLIM_INFINITY))
        assert refusal(live.post(f"{P}/annotations", json={"file": 1, "label": "mud"})) == (503, "no_room")
        assert refusal(live.post(f"{P}/files", content=tiles("sand", [1])["sand/1.png"])) == (503, "no_room")
        assert annotations(live) == saved
        assert live.get(f"{P}/export").status_code == 200
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        assert live.post(f"{P}/train").status_code == 202
        [trainer] = eventually(process.children)
        saved[1] = answer(live, file=2, label="gravel")
        process.kill()
        eventually(lambda: not trainer.is_running() or trainer.status() == psutil.STATUS_ZOMBIE)
    project = client.get(P).json()
    assert (annotations(client), project["files"], project["training"]) == (saved, 2, False)
    assert "cut short" in project["error"]


def test_the_first_format_still_opens_and_a_later_one_is_refused(workspace, client):
    sample = Path(__file__).parent / "released" / "format-1"
    shutil.copytree(sample, workspace)
    project = client.get(P).json()
    assert [(each["label"], each["count"]) for each in project["labels"]] == [("rock", 3), ("sand", 3)]
    assert client.get(f"{P}/figures").json()["held_out"]["labels"].keys() == {"rock", "sand"}
    assert client.post(f"{P}/publish").json()["published"] == project["versions"][0]["version"]
    reply = client.post(
        "/v1/models/marsh/predict", content=(sample / "projects/1/files/1").read_bytes()
    ).json()
    assert max(reply["scores"], key=reply["scores"].get) == "rock"
    with closing(sqlite3.connect(workspace / "workspace.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "later release" in client.get(P).json()["error"]["message"]
