"""A pretrained encoder cut to a depth: its cached ONNX file, and this process's session on that file."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldsense.arrays import Floats
from fieldsense.errors import UnavailableError
from fieldsense.features.backbones.checkpoints import Checkpoint, weights_file
from fieldsense.storage import cache_folder, replacing

# Part of the file name. Raise it when the graphs change, so that older cached ones are not used.
_GRAPH_VERSION = 2

# By process id, since a session's threads do not survive a fork.
_sessions: dict[tuple["Encoder", int], Any] = {}
_opening: dict[tuple["Encoder", int], threading.Lock] = {}


@dataclass(frozen=True)
class Encoder:
    checkpoint: Checkpoint
    layers: int
    quantised: bool = True

    @property
    def path(self) -> Path:
        weights = f"{self.checkpoint.name}-{self.checkpoint.sha256[:8]}"
        precision = "int8" if self.quantised else "float32"
        return cache_folder() / "encoders" / f"{weights}-{self.layers}-{precision}-v{_GRAPH_VERSION}.onnx"

    def run(self, inputs: Floats) -> list[Floats]:
        """For one input, without a batch axis: each layer's output, of shape (tokens, units)."""
        return [output[0] for output in self.session().run(None, {"input": inputs[None]})]

    def session(self) -> Any:
        key = (self, os.getpid())
        # One lock an encoder, so that one download does not hold up the other models.
        with _opening.setdefault(key, threading.Lock()):
            if key not in _sessions:
                _sessions[key] = self._open()
            return _sessions[key]

    def fetch(self) -> Path:
        """Download and convert, unless that is done. With the file in place, nothing is written."""
        try:
            if not self.path.exists():
                self._convert_once()
        except OSError as error:
            raise UnavailableError(
                f"the {self.checkpoint.name} encoder cannot be stored in {self.path.parent}: "
                f"{error.strerror}. Set FIELDSENSE_CACHE to a folder that can be written"
            ) from None
        return self.path

    def _convert_once(self) -> None:
        from filelock import FileLock
        from safetensors.numpy import load_file

        from fieldsense.features.backbones.architectures import dinov2_graph, whisper_graph

        build = {"whisper": whisper_graph, "dinov2": dinov2_graph}[self.checkpoint.name]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            if not self.path.exists():
                tensors = load_file(weights_file(self.checkpoint))
                with replacing(self.path) as temporary:
                    temporary.write_bytes(build(tensors, layers=self.layers, quantised=self.quantised))

    def _open(self) -> Any:
        path = self.fetch()
        # Its official builds report to Microsoft unless this is set before they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _thread_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Inputs differ in length, and a memory plan would be kept for each length.
        options.enable_mem_pattern = False
        try:
            return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise UnavailableError(
                f"{path} cannot be opened. Delete it, and run `fieldsense fetch {self.checkpoint.name}`"
            ) from error


def _thread_count() -> int:
    """OMP_NUM_THREADS, which may be a list by nesting level. 0 leaves the choice to onnxruntime."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() else 0
