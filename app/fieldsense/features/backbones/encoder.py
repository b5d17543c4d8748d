"""A pretrained encoder cut to a depth: its cached ONNX file, and this process's session on that file."""

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldsense.arrays import Floats
from fieldsense.errors import UnavailableError
from fieldsense.features.backbones.cache import converted, encoder_folder
from fieldsense.features.backbones.checkpoints import Checkpoint, weights_file

GRAPH_VERSION = 3
"""Part of a converted file's name. Raise it when the graphs change, so that older ones are not used."""

# By process id, since a session's threads do not survive a fork.
_sessions: dict[tuple[Hashable, int], Any] = {}
_opening: dict[tuple[Hashable, int], threading.Lock] = {}


@dataclass(frozen=True)
class Encoder:
    """The first `layers` of a checkpoint, with linear layers in 8 bits if `quantised`."""

    checkpoint: Checkpoint
    layers: int
    quantised: bool = True

    @property
    def path(self) -> Path:
        weights = f"{self.checkpoint.name}-{self.checkpoint.sha256[:8]}"
        precision = "int8" if self.quantised else "float32"
        return encoder_folder() / f"{weights}-{self.layers}-{precision}-v{GRAPH_VERSION}.onnx"

    def run(self, inputs: Floats) -> list[Floats]:
        """For one input, without a batch axis: each layer's output, of shape (tokens, units)."""
        return [output[0] for output in self.session().run(None, {"input": inputs[None]})]

    def session(self) -> Any:
        return shared_session(self, self.fetch, threads=_thread_count())

    def fetch(self) -> Path:
        """Download and convert, unless a sound converted file is in place."""
        try:
            return converted(self.checkpoint.name, self.path, self._graph)
        except OSError as error:
            raise UnavailableError(
                f"the {self.checkpoint.name} encoder cannot be stored in {self.path.parent}: "
                f"{error.strerror}. Set FIELDSENSE_CACHE to a folder that can be written"
            ) from None

    def _graph(self) -> bytes:
        from safetensors.numpy import load_file

        from fieldsense.features.backbones.architectures import dinov2_graph, whisper_graph

        build = {"whisper": whisper_graph, "dinov2": dinov2_graph}[self.checkpoint.name]
        return build(load_file(weights_file(self.checkpoint)), layers=self.layers, quantised=self.quantised)


def shared_session(network: Hashable, graph: Callable[[], Path | bytes], *, threads: int) -> Any:
    """This process's one onnxruntime session for `network`, opened from `graph()` on first use."""
    key = (network, os.getpid())
    # One lock a network, so that one download does not hold up the other models.
    with _opening.setdefault(key, threading.Lock()):
        if key not in _sessions:
            # Its official builds report to Microsoft unless this is set before they load.
            os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            # Inputs differ in length, and a memory plan would be kept for each length.
            options.enable_mem_pattern = False
            _sessions[key] = onnxruntime.InferenceSession(graph(), options, ["CPUExecutionProvider"])
        return _sessions[key]


def _thread_count() -> int:
    """OMP_NUM_THREADS, which may be a list by nesting level. 0 leaves the choice to onnxruntime."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() else 0
