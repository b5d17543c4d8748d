"""Write a pre-norm transformer encoder as an ONNX graph. Serving never imports this module."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fieldsense.arrays import Floats

INPUT = "input"
_RUNTIME = "com.microsoft"
# Without VNNI, x86 adds two products of a byte and a weight in 16 bits. 2 * 255 * 64 still fits there.
WEIGHT_STEPS = 64
_TINY = np.array([1e-12], np.float32)


@dataclass(frozen=True)
class Affine:
    """`x @ weight.T + bias`, or `x * weight + bias` after a layer norm."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Block:
    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attention_out: Affine
    mlp_norm: Affine
    mlp_in: Affine
    mlp_out: Affine


class BlockOutputs(NamedTuple):
    neurons: str
    """The hidden units of the block's MLP, after their GELU."""
    state: str


class Graph:
    """Collects nodes. It takes one input at a time, so no answer can depend on a batch."""

    def __init__(self, *, quantised: bool) -> None:
        self._quantised = quantised
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], domain: str = "", **attributes: Any) -> str:
        """Append a node, whose inputs are earlier names or constants, and return its output's name."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, domain=_RUNTIME)

    def norm(self, x: str, scale: Affine, epsilon: float) -> str:
        return self.add("LayerNormalization", x, scale.weight, scale.bias, epsilon=epsilon)

    def transformer(
        self, x: str, blocks: Sequence[Block], *, heads: int, epsilon: float
    ) -> list[BlockOutputs]:
        """`x` has shape (1, tokens, width)."""
        outputs = []
        for block in blocks:
            normed = self.norm(x, block.attention_norm, epsilon)
            x = self.add("Add", x, self._attention(normed, block, heads))
            hidden = self.gelu(self.linear(self.norm(x, block.mlp_norm, epsilon), block.mlp_in))
            x = self.add("Add", x, self.linear(hidden, block.mlp_out))
            outputs.append(BlockOutputs(hidden, x))
        return outputs

    def linear(self, x: str, layer: Affine) -> str:
        if not self._quantised:
            return self.add("Add", self.add("MatMul", x, layer.weight.T), layer.bias)
        step = np.maximum(np.abs(layer.weight).max(axis=1), _TINY) / WEIGHT_STEPS
        weight = np.rint(layer.weight.T / step).astype(np.int8)
        # The runtime has one 8-bit scale for all tokens, and a few tokens are far larger than the rest.
        peak = self.add("Add", self.add("ReduceMax", self.add("Abs", x), axes=[-1]), _TINY)
        product = self.add("DynamicQuantizeMatMul", self.add("Div", x, peak), weight, step, domain=_RUNTIME)
        return self.add("Add", self.add("Mul", product, peak), layer.bias)

    def serialised(self, input_shape: Sequence[int | str], outputs: Sequence[str]) -> bytes:
        """The model, with only the nodes and weights that lead to `outputs`."""
        needed = set(outputs)
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        graph = helper.make_graph(
            [node for node in self._nodes if node.output[0] in needed],
            "encoder",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [constant for constant in self._constants if constant.name in needed],
        )
        # Stated, because a new onnx defaults to versions that an older onnxruntime refuses.
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString())

    def _attention(self, x: str, block: Block, heads: int) -> str:
        projections = (self.linear(x, layer) for layer in (block.query, block.key, block.value))
        mixed = self.add("MultiHeadAttention", *projections, domain=_RUNTIME, num_heads=heads)
        return self.linear(mixed, block.attention_out)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
