"""How long an answer takes at three sizes of input: by command, in the library and over HTTP."""

import base64
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import fieldsense
from benchmarks.speed import inputs
from benchmarks.speed.commands import run_fieldsense
from benchmarks.speed.servers import Call, Server, as_form, as_json, fieldsense_server
from benchmarks.speed.timing import duration, megabytes, table_head, table_line, wall

_PLAIN_ROUTES = ("/", "/docs", "/healthz", "/readyz", "/metrics", "/v1/models", "/v1/models/birdsong", "/v2")
_QUICK_S = 0.2


class Case(NamedTuple):
    action: str
    model: str
    suffix: str
    make: Callable[[int], bytes]
    sizes: tuple[int, int, int]
    unit: str

    def files(self) -> list[Path]:
        return [
            inputs.kept(f"{self.model}-{size}.{self.suffix}", partial(self.make, size)) for size in self.sizes
        ]


_MP3 = partial(inputs.bird, 30, 7, suffix="mp3")
_CASES = (
    Case("predict", "birdsong", "mp3", _MP3, (1, 60, 600), "s"),
    Case("scan", "birdsong", "mp3", _MP3, (1, 60, 600), "s"),
    Case("predict", "targets", "wav", partial(inputs.engine, 3, 7), (1, 5, 50), "s"),
    Case("predict", "emotion", "wav", partial(inputs.speech, 3, 7), (1, 4, 40), "s"),
    Case("predict", "sediment", "png", partial(inputs.seabed, 1, 7), (64, 200, 632), "pixels square"),
    Case("scan", "sediment", "png", partial(inputs.seabed, 1, 7), (64, 1000, 3162), "pixels square"),
    Case("predict", "mangrove", "jpg", partial(inputs.photo, 3, 7), (160, 1550, 4900), "pixels wide"),
    Case("predict", "wastewater", "csv", inputs.plant_csv, (50, 52_560, 525_600), "rows"),
    Case("predict", "wastewater", "xlsx", inputs.plant_workbook, (50, 52_560, 525_600), "rows"),
)


def lines() -> Iterator[str]:
    yield table_head("work", "sizes", "command", "library", "HTTP", "command's peak memory")
    with fieldsense_server() as server:
        server.first_answer(Call("/readyz"))
        for case in _CASES:
            yield _line(case, server)
        yield table_head("route", "time")
        tensor = {"name": "file", "shape": [1], "datatype": "BYTES"}
        infer = [
            as_json("/v2/models/birdsong/infer", {"inputs": [tensor | {"data": [_base64(path)]}]})
            for path in _CASES[0].files()
        ]
        yield table_line("`POST /v2/models/birdsong/infer`, the same MP3s", _warm_times(server.ask, infer))
        for path in _PLAIN_ROUTES:
            yield table_line(f"`GET {path}`", _warm_times(server.fetch, [Call(path)]))


def _line(case: Case, server: Server) -> str:
    files, model = case.files(), fieldsense.load(case.model)
    library = _warm_times(
        model.predict if case.action == "predict" else partial(fieldsense.scan, model), files
    )
    calls = [as_form(f"/v1/models/{case.model}/{case.action}", file.read_bytes()) for file in files]
    runs = [run_fieldsense(case.action, case.model, file, "--json") for file in files]
    return table_line(
        f"{case.action} `{case.model}`, {case.suffix}",
        f"{' / '.join(f'{size:,}' for size in case.sizes)} {case.unit}",
        " / ".join(duration(run.seconds) for run in runs),
        library,
        _warm_times(server.fetch, calls),
        megabytes(runs[-1].peak_bytes),
    )


def _warm_times(work: Callable[..., object], arguments: list) -> str:
    work(arguments[0])
    return " / ".join(duration(_typical(wall(partial(work, argument)))) for argument in arguments)


def _typical(measure: Callable[[], float]) -> float:
    first = measure()
    return first if first > _QUICK_S else statistics.median(measure() for _ in range(5))


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
