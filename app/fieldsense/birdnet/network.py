"""The BirdNET V2.4 network (Kahl and others, 2021), converted once and run on onnxruntime."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.files import NAME, NETWORK_SHA256, birdnet_folder, read_labels, read_network
from fieldsense.features.backbones.cache import converted, encoder_folder
from fieldsense.features.backbones.encoder import GRAPH_VERSION, shared_session
from fieldsense.features.spectrum import frames

RATE = 48_000
WINDOW_S = 3
BATCH = 4
"""Fewer windows at a time wait for the weights to load, and more overflow the processor's cache."""

_SIMD = np.show_config("dicts").get("SIMD Extensions", {})
CHANNEL_BLOCK = 16 if re.search("AVX512|X86_V4", f"{_SIMD.get('baseline')} {_SIMD.get('found')}") else 8
"""onnxruntime keeps its fast layout only where channels come in whole blocks, of one vector each."""

# The network's two spectrograms: up to 3 kHz from frames of 2,048 samples, and up to 15 kHz from 1,024.
FRAMES = 511
LOW_HOP, _HIGH_HOP, _HIGH_FRAME = 278, 280, 1024
LOW_SHAPE, HIGH_SHAPE = (1, 518, 288), (1, FRAMES, _HIGH_FRAME // 2)


class Outputs(NamedTuple):
    embeddings: Floats
    """Shape (windows, 1024)."""
    logits: Floats
    """Shape (windows, 6522)."""


def run_network(windows: Sequence[Floats]) -> Outputs:
    """One pass over one or more windows of up to 3 s at 48 kHz. Shorter ones are padded with zeros."""
    batches = [session().run(None, framed(windows[at : at + BATCH])) for at in range(0, len(windows), BATCH)]
    return Outputs(*(np.concatenate(output) for output in zip(*batches, strict=True)))


def session() -> Any:
    """Opened once. Raises UnavailableError with the remedy, and never downloads."""
    folder = birdnet_folder()
    # One thread, since scans and training share their windows among threads or processes themselves.
    return shared_session(folder, lambda: _graph(folder), threads=1)


def framed(windows: Sequence[Floats]) -> dict[str, Floats]:
    """The graph's inputs: each window scaled to the range -1 to 1, as rows of hops and of folded frames."""
    low = np.zeros((len(windows), *LOW_SHAPE), np.float32)
    high = np.empty((len(windows), *HIGH_SHAPE), np.float32)
    padded = np.zeros(LOW_SHAPE[1] * LOW_HOP, np.float32)
    samples, half = padded[: WINDOW_S * RATE], _HIGH_FRAME // 2
    for window, hops, folded in zip(windows, low[:, 0], high[:, 0], strict=True):
        samples[: len(window)], samples[len(window) :] = window, 0
        samples -= samples.min()
        samples /= (samples.max() + np.float32(1e-6)) / 2
        samples -= 1
        hops[:, :LOW_HOP] = padded.reshape(-1, LOW_HOP)
        backwards = samples[(FRAMES - 1) * _HIGH_HOP + _HIGH_FRAME - 1 :: -1].copy()
        first_halves, second_halves = (
            frames(each, half, _HIGH_HOP)[:FRAMES] for each in (samples[1:], backwards)
        )
        np.add(first_halves, second_halves[::-1], out=folded)
    return {"low": low, "high": high}


def _graph(folder: Path) -> Path | bytes:
    def convert() -> bytes:
        from fieldsense.birdnet.conversion import birdnet_graph

        return birdnet_graph(read_network(folder))

    # A converted file does not stand in for files that were removed, since the licence goes with them.
    read_labels(folder)
    try:
        return converted(
            NAME,
            encoder_folder() / f"{NAME}-{NETWORK_SHA256[:8]}-{CHANNEL_BLOCK}-v{GRAPH_VERSION}.onnx",
            convert,
        )
    except OSError:
        # The makers' files may be mounted into a container whose cache is read-only.
        return convert()
