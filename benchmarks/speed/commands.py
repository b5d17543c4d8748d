"""How long the other commands take, and training, at three sizes of data."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.speed import environments, inputs
from benchmarks.speed.servers import resident_bytes
from benchmarks.speed.timing import duration, megabytes, table_head, table_line
from tests.synthetic import write_set

_FIT = """
import sys
from benchmarks.speed.inputs import labelled_rows
from fieldsense.learners import KernelELMClassifier
KernelELMClassifier().fit(*labelled_rows(int(sys.argv[1])))
"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def run_fieldsense(*arguments: object, **variables: str) -> Run:
    return _run_python("-m", "fieldsense", *arguments, **variables)


def lines() -> Iterator[str]:
    yield table_head("command", "sizes", "time", "peak memory")
    for arguments in (["--help"], ["inspect", "birdsong"], ["fetch"]):
        yield _line(f"`{' '.join(arguments)}`", "", [run_fieldsense(*arguments)])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        out = ("--out", folder / "model.safetensors")

        def over(name: str, data: list[Path], sizes: str, *arguments: object) -> str:
            words, runs = [out[1] if word == "MODEL" else word for word in name.split()], []
            for each in data:
                # Features that an earlier command left in the cache would flatter this one.
                with tempfile.TemporaryDirectory() as cache:
                    runs.append(run_fieldsense(*words, each, *arguments, FIELDSENSE_CACHE=cache))
            return _line(f"`{name}`", sizes, runs)

        clips = _sets(folder, "wav", lambda kind, seed: inputs.bird(10 * kind, seed, 5), (4, 20, 200))
        yield over("train birdsong", clips, "12 / 60 / 600 clips of 5 s", *out)
        yield over("evaluate MODEL", clips, "the same")
        tiles = _sets(folder, "png", lambda kind, seed: inputs.seabed(kind, seed, 64), (5, 50, 500))
        yield over("train sediment", tiles, "15 / 150 / 1,500 tiles", *out)
        yield over("compare sediment --row paper --row best --seeds 1", tiles, "the same")
        plants = [
            inputs.kept(f"plant-{rows}.csv", lambda n=rows: inputs.plant_csv(n))
            for rows in (100, 5000, 50_000)
        ]
        yield over("train wastewater", plants, "100 / 5,000 / 50,000 rows", *out)
        yield over("evaluate wastewater", plants, "the same")
    fits = [_run_python("-c", _FIT, rows) for rows in (50, 5000, 50_000)]
    yield _line("`KernelELMClassifier().fit`, with its imports", "50 / 5,000 / 50,000 rows", fits)


def _sets(folder: Path, suffix: str, make: Callable[[int, int], bytes], counts: Iterable[int]) -> list[Path]:
    """Of three labels, with these counts of files for each."""
    return [
        write_set(
            folder / f"{suffix}-{count}", "012", lambda label, seed: make(int(label), seed), suffix, count
        )
        for count in counts
    ]


def _line(command: str, sizes: str, runs: list[Run]) -> str:
    times = " / ".join(duration(run.seconds) for run in runs)
    return table_line(command, sizes, times, megabytes(max(run.peak_bytes for run in runs)))


def _run_python(*arguments: object, **variables: str) -> Run:
    """Memory is that of all its processes together, sampled twenty times a second, and oftener at first."""
    command, peak, began = [sys.executable, *map(str, arguments)], 0, time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=environments.ROOT,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        complaints = None
        while complaints is None:
            try:
                complaints = process.communicate(timeout=min(0.05, (time.perf_counter() - began) / 4))[1]
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    peak = max(peak, resident_bytes(process))
    if process.returncode:
        raise RuntimeError(f"{command} failed: {complaints.decode()}")
    return Run(time.perf_counter() - began, peak)
