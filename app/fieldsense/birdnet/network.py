"""The BirdNET V2.4 network (Kahl and others, 2021), run on LiteRT."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.files import birdnet_folder, read_birdnet
from fieldsense.errors import missing_extra

RATE = 48_000
WINDOW_S = 3

# The file is pinned by its hash, and with it these places: INPUT, model/GLOBAL_AVG_POOL/Mean and Identity.
_INPUT, _EMBEDDING, _LOGITS = 0, 545, 546


class Network:
    """Takes up to three seconds at 48 kHz, and pads a shorter piece with zeros as BirdNET-Analyzer does."""

    def __init__(self, folder: Path) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError:
            raise missing_extra("BirdNET", "birdnet") from None
        self._interpreter_class = Interpreter
        self._files = read_birdnet(folder)
        self.labels = self._files.labels
        # An interpreter holds one input at a time, so threads that overlap each take their own.
        self._idle: dict[int, list[Any]] = {_EMBEDDING: [], _LOGITS: []}

    def logits(self, samples: Floats) -> Floats:
        return self._run(samples, _LOGITS)

    def embedding(self, samples: Floats) -> Floats:
        return self._run(samples, _EMBEDDING)

    def _run(self, samples: Floats, output: int) -> Floats:
        window = np.zeros((1, WINDOW_S * RATE), np.float32)
        window[0, : len(samples)] = samples
        try:
            interpreter = self._idle[output].pop()
        except IndexError:
            interpreter = self._interpreter(output)
        interpreter.set_tensor(_INPUT, window)
        interpreter.invoke()
        values: Floats = interpreter.get_tensor(output)[0]
        self._idle[output].append(interpreter)
        return values

    def _interpreter(self, output: int) -> Any:
        # The embedding is not a declared output, and can be read only if every tensor is kept.
        warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")
        interpreter = self._interpreter_class(
            model_content=self._files.network,
            num_threads=1,
            experimental_preserve_all_tensors=output == _EMBEDDING,
        )
        interpreter.allocate_tensors()
        return interpreter


def network() -> Network:
    """Opened once. Raises UnavailableError with the remedy, and never downloads."""
    return _opened(birdnet_folder())


_opened = cache(Network)
