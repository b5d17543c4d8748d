"""A mosaic's texture against scikit-image, and a birdsong scan against BirdNET, on one thread."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import fieldsense
from benchmarks.speed import inputs
from benchmarks.speed.peers import features
from benchmarks.speed.peers.birdnet import Analyser
from benchmarks.speed.timing import OURS, Race, cpu, in_turn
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
