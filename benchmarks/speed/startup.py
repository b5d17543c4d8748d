"""From the command to the first birdsong answer, and the memory held afterwards."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.speed import environments, inputs
from benchmarks.speed.paper_models import MODELS, paper_model
from benchmarks.speed.servers import Call, Server, as_form, fastapi_server, fieldsense_server, resident_bytes
from benchmarks.speed.timing import OURS, Measure, Race, in_turn

_PEER = "FastAPI with librosa"


def run(rounds: int) -> Iterator[Race]:
    """We serve every shipped model. The peer serves one, and has numba's cache filled by an earlier start."""
    paper_model("birdsong")
    environments.program("fastapi")
    recording, memory = inputs.bird(20, 0, 5), defaultdict(list)

    def starting(name: str, server: Callable[[], AbstractContextManager[Server]], call: Call) -> Measure:
        def measure() -> float:
            began = time.perf_counter()
            with server() as running:
                running.first_answer(call)
                seconds = time.perf_counter() - began
                memory[name].append(resident_bytes(running.process))
            return seconds

        return measure

    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "birdsong.joblib").symlink_to(MODELS / "birdsong.joblib")
        sides = {
            OURS: (fieldsense_server, as_form("/v1/models/birdsong/predict", recording)),
            _PEER: (
                lambda: fastapi_server("upload_fastapi", MODELS=folder),
                as_form("/loop/birdsong", recording),
            ),
        }
        measures = {name: starting(name, *side) for name, side in sides.items()}
        in_turn(measures, 1)
        yield Race("start to first birdsong answer; wall", in_turn(measures, rounds), 2)
    held = {name: statistics.median(sizes[1:]) for name, sizes in memory.items()}
    yield Race("idle memory after that answer", held, 1, unit="bytes")
