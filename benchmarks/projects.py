"""Time a project over HTTP, on annotated recordings: python -m benchmarks.projects FOLDER...

It adds a tenth of the recordings and then all of them, with their tables. Time that no table covers is
answered as background, so that every window is judged but those of the last few recordings.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from benchmarks.speed.servers import HOST, Call, fieldsense_server
from fieldsense.media.folders import files_under, is_recording

_P = "/v1/projects/timed"
_PARTS = 50
_UNJUDGED_SHARE = 0.05


def main(folders: list[Path]) -> None:
    recordings = [path for folder in folders for path in files_under(folder) if is_recording(path)]
    with tempfile.TemporaryDirectory() as workspace, fieldsense_server("--workspace", workspace) as server:
        clip = Call("/v1/models/birdsong/predict", recordings[0].read_bytes())
        server.first_answer(clip)
        hooks = {"response": [httpx.Response.raise_for_status]}
        with httpx.Client(
            base_url=f"http://{HOST}:{server.port}", timeout=600, trust_env=False, event_hooks=hooks
        ) as client:
            for count in (len(recordings) // 10, len(recordings)):
                _time_project(client, recordings[:count])
                _show("a prediction", lambda: server.fetch(clip), 50)
                client.post(f"{_P}/train")
                while (progress := client.get(_P).json()["progress"]) and progress["stage"] == "waiting":
                    time.sleep(0.1)
                _show("a prediction while it trains", lambda: server.fetch(clip), 50)
                client.delete(_P, params={"confirm": "timed"})


def _time_project(client: httpx.Client, recordings: list[Path]) -> None:
    client.post("/v1/projects", json={"name": "timed", "domain": "birdsong"})
    judged = recordings[: round(len(recordings) * (1 - _UNJUDGED_SHARE))]
    tables = [table for path in judged for table in path.parent.glob(f"{path.stem}.*txt")]

    def add(paths: list[Path], **query: str) -> None:
        for at in range(0, len(paths), _PARTS):
            parts = [("file", (path.name, path.read_bytes())) for path in paths[at : at + _PARTS]]
            client.post(f"{_P}/files", files=parts, params=query)

    def answer_and_refit() -> None:
        [item] = client.get(f"{_P}/review", params={"top": 1}).json()["items"]
        client.post(f"{_P}/annotations", json={key: item[key] for key in ("file", "start", "end", "label")})

    print(f"\n{len(recordings)} recordings")
    _show("adding them", lambda: (add(judged, label="background"), add(recordings[len(judged) :])), 1)
    _show("importing their tables", lambda: add(tables), 1)
    files = client.get(f"{_P}/files").json()["files"]
    print(f"{sum(each['duration'] for each in files[: len(judged)]):.0f} s are judged")
    example = {"file": files[0]["id"], "start": 1, "end": 2}
    _show("the project", lambda: client.get(_P), 5)
    _show("a search", lambda: client.post(f"{_P}/search", json=example), 5)
    _show("an answer, and the next queue with its figures", answer_and_refit, 5)
    _show("the export", lambda: client.get(f"{_P}/export"), 1)


def _show(what: str, work: Callable[[], object], times: int) -> None:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    print(f"{what}: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s", flush=True)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
