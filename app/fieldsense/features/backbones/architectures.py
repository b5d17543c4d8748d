"""Whisper's encoder and DINOv2 as ONNX graphs, from tensors named as in their makers' checkpoints.

A graph takes one input at a time, so that no answer can depend on a batch.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones.graph import RUNTIME, Graph

_HEAD_WIDTH = 64
# Without VNNI, x86 adds two products of a byte and a weight in 16 bits. 2 * 255 * 64 still fits there.
_WEIGHT_STEPS = 64
_TINY = np.array([1e-12], np.float32)


class _Transformer(Graph):
    """The layers of a pre-norm transformer, each found by its name in `tensors`."""

    def __init__(self, tensors: Mapping[str, Floats], *, quantised: bool, epsilon: float) -> None:
        super().__init__()
        self._tensors, self._quantised, self._epsilon = tensors, quantised, epsilon

    def weights(self, name: str) -> tuple[Floats, Floats]:
        weight = self._tensors[f"{name}.weight"]
        return weight, self._tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32))

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, domain=RUNTIME)

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self.weights(name), epsilon=self._epsilon)

    def attention(self, x: str, projections: Sequence[str]) -> str:
        heads = len(self.weights(projections[0])[0]) // _HEAD_WIDTH
        inputs = (self.linear(x, name) for name in projections)
        return self.add("MultiHeadAttention", *inputs, domain=RUNTIME, num_heads=heads)

    def linear(self, x: str, name: str, layer_scale: str | None = None) -> str:
        weight, bias = self.weights(name)
        if layer_scale:
            weight, bias = weight * self._tensors[layer_scale][:, None], bias * self._tensors[layer_scale]
        if not self._quantised:
            return self.add("Add", self.add("MatMul", x, weight.T), bias)
        step = np.maximum(np.abs(weight).max(axis=1), _TINY) / _WEIGHT_STEPS
        rounded = np.rint(weight.T / step).astype(np.int8)
        # The runtime has one 8-bit scale for all tokens, and a few tokens are far larger than the rest.
        peak = self.add("Add", self.add("ReduceMax", self.add("Abs", x), axes=[-1]), _TINY)
        product = self.add("DynamicQuantizeMatMul", self.add("Div", x, peak), rounded, step, domain=RUNTIME)
        return self.add("Add", self.add("Mul", product, peak), bias)


def whisper_graph(tensors: Mapping[str, Floats], *, layers: int, quantised: bool) -> bytes:
    """From log-mel of shape (1, bands, frames), each layer's MLP neurons, (1, frames / 2, 4 * width)."""
    graph = _Transformer(tensors, quantised=quantised, epsilon=1e-5)
    x, outputs = "input", []
    for name, stride in (("model.encoder.conv1", 1), ("model.encoder.conv2", 2)):
        x = graph.gelu(graph.add("Conv", x, *graph.weights(name), pads=[1, 1], strides=[stride]))
    x = graph.add("Transpose", x, perm=[0, 2, 1])
    positions, length = tensors["model.encoder.embed_positions.weight"], graph.add("Shape", x, start=1, end=2)
    x = graph.add("Add", x, graph.add("Slice", positions, np.zeros(1, np.int64), length))
    for layer in (f"model.encoder.layers.{index}" for index in range(layers)):
        projections = [f"{layer}.self_attn.{name}_proj" for name in "qkv"]
        mixed = graph.attention(graph.norm(x, f"{layer}.self_attn_layer_norm"), projections)
        x = graph.add("Add", x, graph.linear(mixed, f"{layer}.self_attn.out_proj"))
        outputs.append(graph.gelu(graph.linear(graph.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")))
        x = graph.add("Add", x, graph.linear(outputs[-1], f"{layer}.fc2"))
    return graph.serialised({"input": [1, "bands", "frames"]}, outputs)


def dinov2_graph(tensors: Mapping[str, Floats], *, layers: int, quantised: bool) -> bytes:
    """From pixels of shape (1, 3, height, width), each layer's state after the model's last norm.

    A state has the class token first, then the patches row by row.
    """
    graph = _Transformer(tensors, quantised=quantised, epsilon=1e-6)
    stem = graph.weights("embeddings.patch_embeddings.projection")
    width, _, patch, _ = stem[0].shape
    positions, outputs = tensors["embeddings.position_embeddings"], []
    x = graph.add("Transpose", graph.add("Conv", "input", *stem, strides=[patch, patch]), perm=[0, 2, 3, 1])
    x = graph.add("Add", x, _resized_positions(graph, positions[0, 1:], like=x))
    x = graph.add("Reshape", x, np.array([1, -1, width], np.int64))
    x = graph.add("Concat", tensors["embeddings.cls_token"] + positions[:, :1], x, axis=1)
    for layer in (f"encoder.layer.{index}" for index in range(layers)):
        projections = [f"{layer}.attention.attention.{name}" for name in ("query", "key", "value")]
        mixed = graph.attention(graph.norm(x, f"{layer}.norm1"), projections)
        attended = graph.linear(mixed, f"{layer}.attention.output.dense", f"{layer}.layer_scale1.lambda1")
        x = graph.add("Add", x, attended)
        hidden = graph.gelu(graph.linear(graph.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        x = graph.add("Add", x, graph.linear(hidden, f"{layer}.mlp.fc2", f"{layer}.layer_scale2.lambda1"))
        outputs.append(graph.norm(x, "layernorm"))
    return graph.serialised({"input": [1, 3, "height", "width"]}, outputs)


def _resized_positions(graph: Graph, positions: Floats, *, like: str) -> str:
    """A square table of positions, stretched to the grid of `like`, which is (1, rows, columns, width).

    ONNX's cubic is torch's bicubic with corners not aligned, as transformers calls it. It is slow, so it
    only stretches an identity matrix, and two products do the rest.
    """
    side = round(len(positions) ** 0.5)

    def stretch(axis: int) -> str:
        length = graph.add("Shape", like, start=axis, end=axis + 1)
        size = graph.add("Concat", length, np.array([side], np.int64), axis=0)
        return graph.add("Resize", np.eye(side, dtype=np.float32), "", "", size, mode="cubic")

    rows = graph.add("MatMul", stretch(1), positions.reshape(side, -1))
    return graph.add("MatMul", stretch(2), graph.add("Reshape", rows, np.array([0, side, -1], np.int64)))
