"""Answers a second from one worker and from two, with the clients on the same machine."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from benchmarks.speed import inputs
from benchmarks.speed.servers import Call, Server, as_form, as_json, fieldsense_server
from benchmarks.speed.timing import in_turn, table_head, table_line

_CLIENTS, _SECONDS, _ROUNDS = 16, 1.5, 3
_SETUPS = {
    "one worker, one thread": (1, {"FIELDSENSE_THREADS": "1"}),
    "one worker": (1, {}),
    "two workers": (2, {}),
}


def lines() -> Iterator[str]:
    calls = {
        "birdsong, 5 s of WAV": as_form("/v1/models/birdsong/predict", inputs.bird(20, 0, 5)),
        "emotion, 3.5 s of WAV": as_form("/v1/models/emotion/predict", inputs.speech(2, 0, 3.5)),
        "a JSON reading": as_json("/v1/models/wastewater/predict", inputs.SENSORS),
    }
    yield table_head("answers a second", *_SETUPS)
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(fieldsense_server("--workers", count, **variables))
            for name, (count, variables) in _SETUPS.items()
        }
        for work, call in calls.items():
            for server in servers.values():
                server.first_answer(call)
                _throughput(server, call)
            rates = in_turn(
                {name: partial(_throughput, each, call) for name, each in servers.items()}, _ROUNDS
            )
            yield table_line(work, *(f"{rate:,.0f}" for rate in rates.values()))


def _throughput(server: Server, call: Call) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(_CLIENTS) as clients:
        answers = sum(clients.map(lambda _: server.repeat([call], _SECONDS), range(_CLIENTS)))
    return answers / (time.perf_counter() - began)
