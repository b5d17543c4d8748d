"""A mosaic's texture against scikit-image, and scans for birds against BirdNET's own tools."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import fieldsense
from benchmarks.speed import environments, inputs
from benchmarks.speed.peers import features
from benchmarks.speed.peers.birdnet import Analyser
from benchmarks.speed.timing import OURS, Race, cpu, in_turn, wall
from fieldsense.features.texture import Texture
from tests import birdnet_copy, synthetic

_BLOCK, _BLOCKS_ACROSS = 96, 10


def texture(rounds: int) -> Iterator[Race]:
    blocks = [synthetic.seabed(inputs.SEDIMENTS[seed % 3], seed, _BLOCK) for seed in range(_BLOCKS_ACROSS**2)]
    mosaic = np.vstack([np.hstack(row) for row in np.split(np.array(blocks), _BLOCKS_ACROSS)]) / np.float32(
        255
    )
    side, across = features.TILE, len(mosaic) // features.TILE

    def ours() -> np.ndarray:
        tiles = mosaic.reshape(across, side, across, side).swapaxes(1, 2).reshape(-1, side, side)
        return Texture().extract_tiles(tiles)[:, 0]

    with threadpool_limits(1):
        np.testing.assert_allclose(ours(), features.texture_map(mosaic), rtol=1e-3, atol=1e-4)
        measures = {OURS: cpu(ours), "scikit-image": cpu(lambda: features.texture_map(mosaic))}
        seconds = in_turn(measures, rounds)
    yield Race(f"a texture map of {across**2:,} tiles of {side} x {side}; CPU", seconds, 30)


def birdsong(rounds: int) -> Iterator[Race]:
    path = inputs.kept("minute.wav", lambda: inputs.bird(20, 0, 60, rate=48_000))
    model, network = fieldsense.load("birdsong"), birdnet_copy.birdnet_copy() / birdnet_copy.NETWORK
    single, batched = Analyser(network, 1), Analyser(network, 10)
    measures = {
        OURS: cpu(lambda: fieldsense.scan(model, path, jobs=1)),
        "BirdNET": cpu(lambda: single.scan(path)),
        "BirdNET in batches of 10": cpu(lambda: batched.scan(path)),
    }
    in_turn(measures, 1)
    yield Race("a birdsong scan, a minute of WAV; CPU", in_turn(measures, rounds), 3)


def birdnet(rounds: int) -> Iterator[Race]:
    """The same 6,522 labels on both sides."""
    folder = birdnet_copy.birdnet_copy()
    os.environ["FIELDSENSE_BIRDNET"] = str(folder)
    path = inputs.kept("minute.wav", lambda: inputs.bird(20, 0, 60, rate=48_000))
    model, measures = fieldsense.load("birdnet"), {}
    for batch in (1, 10):
        analyser = Analyser(folder / birdnet_copy.NETWORK, batch)
        measures[f"LiteRT's network alone, in batches of {batch}"] = cpu(
            partial(analyser.run, list(analyser.read(path)))
        )
    measures[OURS] = cpu(lambda: fieldsense.scan(model, path, jobs=1))
    in_turn(measures, 1)
    yield Race("a birdnet scan, a minute of WAV; CPU", in_turn(measures, rounds), 3)


def birdnet_folder(
    rounds: int, files: int = 4, minutes: int = 10, batches: tuple[int, ...] = (1, 8)
) -> Iterator[Race]:
    """Whole programs, from their start to a CSV, on every core."""
    folder = birdnet_copy.birdnet_copy()
    recording = inputs.kept(f"{minutes}-minutes.wav", lambda: inputs.bird(20, 0, 60 * minutes, rate=48_000))
    variables = {**os.environ, "FIELDSENSE_BIRDNET": str(folder)}
    run = partial(subprocess.run, check=True, capture_output=True, env=variables)
    with tempfile.TemporaryDirectory() as work:
        (archive := Path(work, "archive")).mkdir()
        for number in range(files):
            shutil.copy(recording, archive / f"{number}.wav")

        def ours() -> None:
            out = Path(tempfile.mkdtemp(dir=work), "ours.csv")
            run([sys.executable, "-m", "fieldsense", "scan", "birdnet", archive, "--out", out])

        script = Path(__file__).parent / "peers" / "birdnet.py"
        theirs = [
            environments.program("birdnet"),
            "-P",
            script,
            folder / birdnet_copy.NETWORK,
            folder / birdnet_copy.LABELS,
        ]
        measures = {
            f"birdnet 1.3 in batches of {batch}": wall(
                partial(run, [*theirs, archive, Path(work, "theirs.csv"), str(batch)])
            )
            for batch in batches
        }
        seconds = in_turn({OURS: wall(ours), **measures}, min(rounds, 3))
    yield Race(f"a birdnet scan of {files} recordings of {minutes} minutes, on every core", seconds, 3)
