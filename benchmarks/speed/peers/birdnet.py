"""BirdNET V2.4 by the bare steps of BirdNET-Analyzer and, as a program, by its makers' own package."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from ai_edge_litert.interpreter import Interpreter

_WINDOW = 144_000
# A confidence of 0.25.
_LEAST_LOGIT = -np.log(3)


class Analyser:
    def __init__(self, network: Path, batch: int) -> None:
        self._interpreter, self._batch = Interpreter(str(network), num_threads=1), batch
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._interpreter.resize_tensor_input(self._input, (batch, _WINDOW))
        self._interpreter.allocate_tensors()

    def scan(self, path: Path) -> list[np.ndarray]:
        return self.run(self.read(path))

    def read(self, path: Path) -> Iterator[np.ndarray]:
        """The recording must be at 48 kHz, so that it needs no resampling."""
        for block in soundfile.blocks(path, self._batch * _WINDOW, dtype="float32", fill_value=0):
            yield block.reshape(self._batch, _WINDOW)

    def run(self, batches: Iterable[np.ndarray]) -> list[np.ndarray]:
        detections = []
        for batch in batches:
            self._interpreter.set_tensor(self._input, batch)
            self._interpreter.invoke()
            detections.append(np.argwhere(self._interpreter.get_tensor(self._output) >= _LEAST_LOGIT))
        return detections


def scan_folder(network: str, labels: str, folder: str, out: str, batch: str) -> None:
    # The makers' package, which has this file's name: run it with `python -P`.
    import birdnet

    model = birdnet.load_custom(
        "acoustic", "2.4", "tf", network, labels, check_validity=False, library="litert"
    )
    found = model.predict(
        folder, n_workers=os.cpu_count(), batch_size=int(batch), default_confidence_threshold=0.25
    )
    found.to_csv(out, silent=True)


if __name__ == "__main__":
    scan_folder(*sys.argv[1:])
