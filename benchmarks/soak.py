"""Mixed load on a server of our own: failed requests, health checks' latency and memory over time.

Meanwhile a model file is overwritten in place, and some clients hang up.
"""

import argparse
import json
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image

from benchmarks.fuzz import Call, call_for, connection_to, status_of
from benchmarks.fuzz_uploads import tables
from fieldsense.model.loading import shipped_folder
from tests.serving import running_server
from tests.sonar import mosaic
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed

_STRETCHES = 10


def mixture(heavy: bool) -> list[tuple[Call, float]]:
    """Each request, and how often it is sent."""
    clip, readings, minute = call(1700, seconds=4), tables(500), audio_bytes(call(2900, seconds=60))
    photo = Image.fromarray(leaf("upright", side=300)).resize((4000, 3000))
    mixed = [
        (call_for("predict", "wastewater", readings["reading.json"]), 40),
        (call_for("predict", "wastewater", readings["history.json"]), 4),
        (call_for("form", "wastewater", readings["xlsx"]), 2),
        (call_for("predict", "birdsong", audio_bytes(clip)), 10),
        (call_for("v2", "birdsong", audio_bytes(clip, "mp3")), 10),
        (call_for("form", "emotion", audio_bytes(clip, "m4a")), 4),
        (call_for("predict", "targets", audio_bytes(clip, "flac")), 4),
        (call_for("predict", "sediment", image_bytes(seabed("rock", side=200))), 20),
        (call_for("form", "mangrove", image_bytes(np.asarray(photo), "JPEG")), 4),
        (call_for("scan", "birdsong", minute), 1),
        (call_for("scan", "sediment", image_bytes(mosaic(side=256), "TIFF"), "?format=geotiff"), 1),
    ]
    if heavy:
        year = tables(52_560)
        huge = np.tile(leaf("lying"), (100, 100, 1))
        mixed += [
            (call_for("predict", "wastewater", year[kind]), 2) for kind in ("csv", "history.json", "xlsx")
        ]
        mixed += [(call_for("predict", "sediment", image_bytes(huge, compress_level=1)), 1)]
    return mixed


def _ask(url: str, mixed: list[tuple[Call, float]], pause_s: float, until: float, seed: int) -> Counter[str]:
    rng, statuses = random.Random(seed), Counter[str]()
    with closing(connection_to(url)) as connection:
        while time.monotonic() < until:
            [chosen] = rng.choices(*zip(*mixed, strict=True))
            if rng.random() < 0.01:
                connection.request("POST", chosen.path, chosen.body, chosen.headers)
                connection.close()
                statuses["hung up"] += 1
                continue
            statuses[str(status := status_of(connection, chosen))] += 1
            time.sleep(0.5 if status == 503 else rng.uniform(0, 2 * pause_s))
    return statuses


def _every(seconds: float, until: float, measure: Callable[[], float]) -> list[float]:
    values = []
    while time.monotonic() < until:
        values.append(measure())
        time.sleep(max(0, min(seconds, until - time.monotonic())))
    return values


def _health_ms(url: str) -> float:
    with closing(connection_to(url)) as connection:
        started = time.perf_counter()
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        assert (response.status, response.read()) == (200, b'{"status":"ok"}')
        return 1000 * (time.perf_counter() - started)


def _resident_mb(server: psutil.Process) -> float:
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def _overwrite(folder: Path) -> float:
    shutil.copy(shipped_folder() / "sediment.safetensors", folder)
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--full", action="store_true", help="overfill the queue, with huge inputs too")
    arguments = parser.parse_args()
    clients, pause_s = (80 * arguments.workers, 0) if arguments.full else (8, 0.5)
    mixed = mixture(arguments.full)
    with (
        TemporaryDirectory() as folder,
        running_server("--models", folder, "--with-shipped", workers=arguments.workers) as server,
        ThreadPoolExecutor(clients + 2) as pool,
        # Among the clients' threads, the health checks would also time their wait for Python's lock.
        ProcessPoolExecutor(1, get_context("spawn")) as prober,
    ):
        prober.submit(_health_ms, server.url).result()
        with closing(connection_to(server.url)) as connection:
            for each, _ in mixed:
                assert (status := status_of(connection, each)) == 200, f"{each.path} got {status}"
        process, until = psutil.Process(server.process.pid), time.monotonic() + arguments.seconds
        health = prober.submit(_every, 0.02, until, partial(_health_ms, server.url))
        asking = [pool.submit(_ask, server.url, mixed, pause_s, until, seed) for seed in range(clients)]
        memory = pool.submit(
            _every, min(1, arguments.seconds / 2 / _STRETCHES), until, lambda: _resident_mb(process)
        )
        overwrites = pool.submit(_every, 20, until, lambda: _overwrite(Path(folder)))
        statuses = sum((each.result() for each in asking), Counter[str]())
        percentiles = np.percentile(health.result(), (50, 99, 100)).round(1).tolist()
        result = {
            "statuses": statuses,
            "overwrites": len(overwrites.result()),
            "health_checks": len(health.result()),
            "health_ms": dict(zip(("median", "p99", "worst"), percentiles, strict=True)),
            "median_mb_by_tenth": [
                round(np.median(each)) for each in np.array_split(memory.result(), _STRETCHES)
            ],
            "peak_mb": round(max(memory.result())),
            "errors_logged": Counter(line["event"] for line in server.log() if line["level"] == "error"),
        }
    print(json.dumps(result))
    return int(not statuses.keys() <= {"200", "hung up", *(["503"] if arguments.full else [])})


if __name__ == "__main__":
    sys.exit(main())
