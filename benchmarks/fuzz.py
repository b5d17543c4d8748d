"""Send damaged copies of valid uploads to a server of our own, and count 5xx replies, crashes and hangs."""

import argparse
import http.client
import json
import random
import struct
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.fuzz_uploads import damaged, pictures, pings, recordings, tables
from tests.serving import running_server

HANG_S = 60
# The first of each kind gets most of the copies, since all of a kind share their decoders.
_MODELS = {
    "audio": ("birdsong", "emotion", "targets"),
    "image": ("sediment", "mangrove"),
    "table": ("wastewater",),
}
_SCAN_FORMATS = {
    "audio": ("json", "jsonl", "csv", "raven", "audacity"),
    "image": ("json", "csv", "geotiff", "png"),
}
_OPTIONS = {
    "audio": ("name", "threshold", "floor", "overlap", "channel", "merge", "species"),
    "image": ("name", "tile", "step", "waterfall", "pings", "channel_pair", "preview"),
    "table": ("steps", "limit", "column", "date_order", "decimal", "year", "side", "sheet"),
}
_VALUES = (
    *(
        "",
        "0",
        "1",
        "2",
        "-1",
        "0.5",
        "4.9999",
        "13",
        "336",
        "9999",
        "1e308",
        "1e-320",
        "9" * 30,
        "true",
        "%00",
    ),
    *(
        "each",
        "port",
        "two-sided",
        "columns",
        "dmy",
        ",",
        "influent",
        "ph:time",
        "time:ph",
        "effluent_tp:1e308",
    ),
)


class Call(NamedTuple):
    route: str
    path: str
    body: bytes
    headers: dict[str, str]


def call_for(route: str, model: str, content: bytes, query: str = "") -> Call:
    if route == "v2":
        size = {"binary_data_size": 4 + len(content)}
        tensor = {"name": "file", "shape": [1], "datatype": "BYTES", "parameters": size}
        head = json.dumps({"inputs": [tensor]}).encode()
        body = head + struct.pack("<I", len(content)) + content
        return Call(
            route, f"/v2/models/{model}/infer", body, {"Inference-Header-Content-Length": str(len(head))}
        )
    if route == "form":
        part = (
            b'--edge\r\nContent-Disposition: form-data; name="file"; filename="20260302_053000.WAV"\r\n\r\n'
        )
        form = {"Content-Type": "multipart/form-data; boundary=edge"}
        return Call(route, f"/v1/models/{model}/predict", part + content + b"\r\n--edge--\r\n", form)
    return Call(route, f"/v1/models/{model}/{route}{query}", content, {})


def connection_to(url: str) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(url.removeprefix("http://"), timeout=HANG_S)


def status_of(connection: http.client.HTTPConnection, call: Call) -> int | str:
    """The status, or what went wrong instead."""
    try:
        connection.request("POST", call.path, call.body, call.headers)
        response = connection.getresponse()
        content = response.read()
        if response.getheader("Content-Type") == "application/json":
            json.loads(content, parse_constant=int)
    except (OSError, http.client.HTTPException, ValueError) as error:
        connection.close()
        return type(error).__name__
    return response.status


def _originals() -> list[tuple[str, str, bytes, tuple[str, ...]]]:
    """The name, kind, content and routes of each."""
    usual = ("predict", "form", "v2")
    groups = (
        ("audio", recordings(), (*usual, "scan")),
        ("image", pictures(), (*usual, "scan")),
        ("image", pings(), ("scan",)),
        ("table", tables(), usual),
    )
    return [
        (name, kind, content, routes) for kind, files, routes in groups for name, content in files.items()
    ]


def _damaged_calls(count: int, seed: int, served: list[str]) -> Iterator[tuple[str, Call]]:
    originals = _originals()
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        name, kind, content, routes = originals[number % len(originals)]
        models = [model for model in _MODELS[kind] if model in served]
        route = rng.choice(routes)
        model = rng.choice(models) if rng.random() < 0.1 else models[0]
        query = f"?format={rng.choice(_SCAN_FORMATS[kind])}" if route == "scan" else ""
        call = call_for(route, model, damaged(content, rng), query)
        if (route == "scan" or kind == "table") and rng.random() < 0.3:
            option = f"{rng.choice(_OPTIONS[kind])}={rng.choice(_VALUES)}"
            call = call._replace(path=f"{call.path}{'&' if query else '?'}{option}")
        if route in ("form", "v2") and rng.random() < 0.1:
            call = call._replace(body=damaged(call.body, rng))
        yield f"{number}-{route}-{model}.{name}", call


def _served(url: str) -> list[str]:
    connection = connection_to(url)
    connection.request("GET", "/readyz")
    return list(json.load(connection.getresponse())["models"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("fuzz-failures"), help="where failing bodies go")
    parser.add_argument("serve", nargs="*", help="after --, arguments for fieldsense serve")
    arguments = parser.parse_args()
    statuses: Counter[int | str] = Counter()
    routes: Counter[str] = Counter()
    failures, slowest = 0, (0.0, "")
    with running_server(*arguments.serve) as server:
        connection, served = connection_to(server.url), _served(server.url)
        for name, kind, content, its_routes in _originals():
            for route in its_routes:
                status = status_of(connection, call_for(route, _MODELS[kind][0], content))
                assert status == 200, f"the undamaged {name} got {status} from {route}"
        for name, call in _damaged_calls(arguments.count, arguments.seed, served):
            started = time.monotonic()
            status = status_of(connection, call)
            slowest = max(slowest, (round(time.monotonic() - started, 2), name))
            statuses[status] += 1
            routes[call.route] += 1
            if isinstance(status, str) or status >= 500:
                failures += 1
                arguments.keep.mkdir(exist_ok=True)
                (arguments.keep / name).write_bytes(call.body)
                print(status, name, call.path, file=sys.stderr)
            if server.process.poll() is not None:
                print(f"the server crashed:\n{server.log_file.read_text()[-4000:]}", file=sys.stderr)
                return 1
        for line in server.log():
            if "traceback" in line:
                print(line["exception"], line["traceback"][-700:], sep="\n", file=sys.stderr)
    result = {
        "models": served,
        "routes": routes,
        "statuses": statuses,
        "slowest": slowest,
        "failures": failures,
    }
    print(json.dumps(result))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
