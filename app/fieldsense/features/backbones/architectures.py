"""Whisper's encoder and DINOv2 as ONNX graphs, from tensors named as in their makers' checkpoints."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones.graph import INPUT, Affine, Block, Graph

Tensors: TypeAlias = Callable[[str], Floats]

_HEAD_WIDTH = 64


def whisper_graph(tensors: Tensors, *, layers: int, quantised: bool) -> bytes:
    """From log-mel of shape (1, bands, frames), each layer's MLP neurons, (1, frames / 2, 4 * width)."""
    graph = Graph(quantised=quantised)
    x = INPUT
    for name, stride in (("conv1", 1), ("conv2", 2)):
        layer = _affine(tensors, f"model.encoder.{name}")
        x = graph.gelu(graph.add("Conv", x, layer.weight, layer.bias, pads=[1, 1], strides=[stride]))
    x = graph.add("Transpose", x, perm=[0, 2, 1])
    positions = tensors("model.encoder.embed_positions.weight")
    length = graph.add("Shape", x, start=1, end=2)
    x = graph.add("Add", x, graph.add("Slice", positions, np.zeros(1, np.int64), length))
    blocks = [_whisper_block(tensors, f"model.encoder.layers.{index}") for index in range(layers)]
    outputs = graph.transformer(x, blocks, heads=positions.shape[1] // _HEAD_WIDTH, epsilon=1e-5)
    return graph.serialised([1, "bands", "frames"], [output.neurons for output in outputs])


def dinov2_graph(tensors: Tensors, *, layers: int, quantised: bool) -> bytes:
    """From pixels of shape (1, 3, height, width), each layer's state after the model's last norm.

    A state has the class token first, then the patches row by row.
    """
    graph = Graph(quantised=quantised)
    stem = _affine(tensors, "embeddings.patch_embeddings.projection")
    width, _, patch, _ = stem.weight.shape
    positions = tensors("embeddings.position_embeddings")
    x = graph.add("Conv", INPUT, stem.weight, stem.bias, strides=[patch, patch])
    x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
    x = graph.add("Add", x, _resized_positions(graph, positions[0, 1:], like=x))
    x = graph.add("Reshape", x, np.array([1, -1, width], np.int64))
    x = graph.add("Concat", tensors("embeddings.cls_token") + positions[:, :1], x, axis=1)
    blocks = [_dinov2_block(tensors, f"encoder.layer.{index}") for index in range(layers)]
    outputs = graph.transformer(x, blocks, heads=width // _HEAD_WIDTH, epsilon=1e-6)
    normed = [graph.norm(output.state, _affine(tensors, "layernorm"), 1e-6) for output in outputs]
    return graph.serialised([1, 3, "height", "width"], normed)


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


def _whisper_block(tensors: Tensors, prefix: str) -> Block:
    key = tensors(f"{prefix}.self_attn.k_proj.weight")
    return Block(
        attention_norm=_affine(tensors, f"{prefix}.self_attn_layer_norm"),
        query=_affine(tensors, f"{prefix}.self_attn.q_proj"),
        key=Affine(key, np.zeros(len(key), np.float32)),
        value=_affine(tensors, f"{prefix}.self_attn.v_proj"),
        attention_out=_affine(tensors, f"{prefix}.self_attn.out_proj"),
        mlp_norm=_affine(tensors, f"{prefix}.final_layer_norm"),
        mlp_in=_affine(tensors, f"{prefix}.fc1"),
        mlp_out=_affine(tensors, f"{prefix}.fc2"),
    )


def _dinov2_block(tensors: Tensors, prefix: str) -> Block:
    def with_layer_scale(name: str, scale_name: str) -> Affine:
        layer, scale = _affine(tensors, f"{prefix}.{name}"), tensors(f"{prefix}.{scale_name}.lambda1")
        return Affine(layer.weight * scale[:, None], layer.bias * scale)

    return Block(
        attention_norm=_affine(tensors, f"{prefix}.norm1"),
        query=_affine(tensors, f"{prefix}.attention.attention.query"),
        key=_affine(tensors, f"{prefix}.attention.attention.key"),
        value=_affine(tensors, f"{prefix}.attention.attention.value"),
        attention_out=with_layer_scale("attention.output.dense", "layer_scale1"),
        mlp_norm=_affine(tensors, f"{prefix}.norm2"),
        mlp_in=_affine(tensors, f"{prefix}.mlp.fc1"),
        mlp_out=with_layer_scale("mlp.fc2", "layer_scale2"),
    )


def _affine(tensors: Tensors, name: str) -> Affine:
    return Affine(tensors(f"{name}.weight"), tensors(f"{name}.bias"))
