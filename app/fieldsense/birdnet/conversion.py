"""BirdNET's TFLite network as an ONNX graph, laid out for onnxruntime's fastest convolutions.

The file is pinned by its hash, and with it the indices of the tensors and operators that are named here.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Floats
from fieldsense.birdnet.network import CHANNEL_BLOCK, FRAMES, HIGH_SHAPE, LOW_HOP, LOW_SHAPE
from fieldsense.birdnet.tflite_file import Operator, read_tflite
from fieldsense.features.backbones.graph import RUNTIME, Graph

Constants: TypeAlias = dict[int, NDArray[Any]]

# Each spectrogram's window, mel matrix and exponent, and the scale and offset that the two share.
_LOW, _HIGH, _SCALE, _OFFSET = (129, 166, 165), (126, 168, 167), 163, 162
_SPECTROGRAMS, _EMBEDDING, _LOGITS = 265, 545, 546
_FIRST_CONVOLUTION = 95
# A hop of samples holds this many dimensions below 3 kHz. The rest weigh under 1e-5 of the first.
_LOW_RANK = 48


def birdnet_graph(content: bytes) -> bytes:
    """From the inputs of `network.framed`, the embeddings (n, 1024) and the logits (n, 6522)."""
    operators, constants = read_tflite(content)
    graph = Graph()
    names = {_SPECTROGRAMS: _spectrograms(graph, constants)}
    producers = {operator.output: operator for operator in operators}
    for operator in operators[_FIRST_CONVOLUTION:]:
        # These only work out the shape for a reshape that channels-first tensors do not need.
        if operator.name not in ("SHAPE", "STRIDED_SLICE", "PACK"):
            output = _layer(graph, operator, names, constants, producers)
            names[operator.output] = graph.add("Relu", output) if operator.ends_in_relu else output
    outputs = [graph.add("Flatten", names[_EMBEDDING]), names[_LOGITS]]
    return graph.serialised({"low": ["n", *LOW_SHAPE], "high": ["n", *HIGH_SHAPE]}, outputs)


def output_layer(content: bytes) -> tuple[Floats, Floats]:
    """The weights (6522, 1024) and the bias (6522,) that turn an embedding into logits."""
    operators, constants = read_tflite(content)
    _, weights, bias = operators[-1].inputs
    return constants[weights], constants[bias]


def _spectrograms(graph: Graph, constants: Constants) -> str:
    """Both mel spectrograms, shape (n, 2, bands, frames)."""

    def filters(window: int, mel: int, _: int) -> Floats:
        # The network keeps only the real part of its FFT, so window, FFT and mel bands are one matrix.
        return (np.fft.fft(constants[mel].astype(float), len(constants[window])).real * constants[window])[
            ::-1
        ]

    def convolve(x: str, weight: Floats) -> str:
        return graph.add("Conv", x, weight.astype(np.float32))

    low_input, high_input = (graph.add("Transpose", name, perm=[0, 3, 1, 2]) for name in ("low", "high"))
    # The low bands: each hop is reduced to the few dimensions that they see, and a frame spans eight hops.
    taps = filters(*_LOW)
    taps = np.pad(taps, ((0, 0), (0, -taps.shape[1] % LOW_HOP))).reshape(len(taps), -1, LOW_HOP)
    basis = np.linalg.svd(taps.reshape(-1, LOW_HOP), full_matrices=False).Vh[:_LOW_RANK]
    reduced = convolve(low_input, np.pad(basis, ((0, 0), (0, LOW_SHAPE[-1] - LOW_HOP)))[:, :, None, None])
    low = convolve(reduced, (taps @ basis.T).transpose(0, 2, 1)[:, :, None])
    # The high bands: the filters are symmetric, so frames come folded. The middle sample is in both halves.
    taps = filters(*_HIGH)[:, 1 : 1 + HIGH_SHAPE[-1]]
    taps[:, -1] /= 2
    high = convolve(high_input, taps[:, :, None, None])
    channels = []
    for channel, (x, (_, _, exponent)) in enumerate(((low, _LOW), (high, _HIGH))):
        x = graph.add("Reshape", x, np.array([0, 1, len(taps), FRAMES], np.int64))
        # A power of the square, by way of the logarithm, which is the faster operator.
        x = graph.add(
            "Exp", graph.add("Mul", graph.add("Log", graph.add("Abs", x)), 2 * constants[exponent][None])
        )
        scale, offset = (constants[index].ravel()[[channel]] for index in (_SCALE, _OFFSET))
        channels.append(graph.add("Add", graph.add("Mul", x, scale), offset))
    return graph.add("Concat", *channels, axis=1)


def _layer(
    graph: Graph,
    operator: Operator,
    names: dict[int, str],
    constants: Constants,
    producers: dict[int, Operator],
) -> str:
    x, others = names[operator.inputs[0]], operator.inputs[1:]
    match operator.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D":
            return _convolution(graph, x, operator, constants, producers[operator.inputs[0]])
        case "PAD" | "RESHAPE":
            return x
        case "MAX_POOL_2D" | "AVERAGE_POOL_2D":
            pool = "MaxPool" if operator.name == "MAX_POOL_2D" else "AveragePool"
            return graph.add(pool, x, kernel_shape=[1, 2], strides=[1, 2])
        case "CONCATENATION":
            return graph.add("Concat", x, names[others[0]], axis=1)
        case "LOGISTIC":
            return graph.add("Sigmoid", x)
        case "MUL" if others[0] in names and producers[others[0]].inputs == operator.inputs[:1]:
            # x * sigmoid(x) in one pass.
            return graph.add("QuickGelu", x, domain=RUNTIME, alpha=1.0)
        case "MUL" | "ADD":
            return graph.add(
                operator.name.title(), x, names.get(others[0]) or constants[others[0]][:, None, None]
            )
        case "MEAN":
            return graph.add("GlobalAveragePool", x)
    assert operator.name == "FULLY_CONNECTED"
    return graph.add("Gemm", graph.add("Flatten", x), *(constants[index] for index in others), transB=1)


def _convolution(graph: Graph, x: str, operator: Operator, constants: Constants, source: Operator) -> str:
    weight, bias = (constants[index] for index in operator.inputs[1:])
    depthwise = operator.name == "DEPTHWISE_CONV_2D"
    weight = _in_blocks(weight.transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2)), axis=0)
    height, width = weight.shape[2:]
    # The schema's 0 is SAME, and 1 is VALID.
    pads = [height // 2] * 4 if source.name == "PAD" or operator.options.Padding() == 0 else [0] * 4
    if operator.inputs[0] == _SPECTROGRAMS:
        pads = [height // 2 - 1, width // 2 - 1, height // 2 - 1, width // 2]
    elif not depthwise:
        parts = np.split(weight, 2 if source.name == "CONCATENATION" else 1, axis=1)
        weight = np.concatenate([_in_blocks(part, axis=1) for part in parts], axis=1)
    strides, groups = (
        [operator.options.StrideH(), operator.options.StrideW()],
        len(weight) if depthwise else 1,
    )
    return graph.add("Conv", x, weight, _in_blocks(bias, axis=0), strides=strides, pads=pads, group=groups)


def _in_blocks(array: Floats, *, axis: int) -> Floats:
    """With channels of zeros added to fill the last block."""
    return np.pad(array, [(0, -size % CHANNEL_BLOCK * (at == axis)) for at, size in enumerate(array.shape)])
