"""The operators and constants of a TFLite file, which is the form that BirdNET's makers publish."""

from dataclasses import dataclass
from typing import Any

import tflite
from numpy.typing import NDArray
from tflite.utils import opcode2name

_TYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
_OPTIONS = {number: name for name, number in vars(tflite.BuiltinOptions).items() if name.endswith("Options")}


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: list[int]
    output: int
    options: Any
    """The schema's table of options for this kind of operator, or None."""

    @property
    def ends_in_relu(self) -> bool:
        activation = getattr(self.options, "FusedActivationFunction", lambda: None)()
        return bool(activation == tflite.ActivationFunctionType.RELU)


def read_tflite(content: bytes) -> tuple[list[Operator], dict[int, NDArray[Any]]]:
    """The operators in the order in which they run, and the constant tensors by their index."""
    model = tflite.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    operators, constants = [], {}
    for index in range(graph.TensorsLength()):
        tensor = graph.Tensors(index)
        if (buffer := model.Buffers(tensor.Buffer())).DataLength():
            shape = [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]
            constants[index] = buffer.DataAsNumpy().view(_TYPES[tensor.Type()]).reshape(shape)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        options = None
        if table := operator.BuiltinOptions():
            options = getattr(tflite, _OPTIONS[operator.BuiltinOptionsType()])()
            options.Init(table.Bytes, table.Pos)
        name = opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        operators.append(Operator(name, operator.InputsAsNumpy().tolist(), operator.Outputs(0), options))
    return operators, constants
