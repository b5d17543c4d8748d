"""Which species BirdNET's range model expects at a place and time of year."""

import struct
from collections.abc import Callable
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.birdnet.files import LABEL_COUNT, read_range_model
from fieldsense.errors import UnavailableError

RANGE_THRESHOLD = 0.03
"""The least frequency of occurrence that BirdNET-Analyzer keeps by default."""
ALL_YEAR = -1

# The model is a small perceptron on sines of its inputs. It runs once for a place, so NumPy will do.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "SIN": np.sin,
    "GREATER": np.greater,
    "LESS": np.less,
    "SELECT_V2": np.where,
    "CAST": lambda x: x.astype(np.float32),
    "STRIDED_SLICE": lambda x, begin, _end, _strides: x[:, begin[1]],
    "EXPAND_DIMS": lambda x, axis: np.expand_dims(x, axis.item()),
    "RESHAPE": np.reshape,
    "CONCATENATION": lambda *parts: np.concatenate(parts, axis=-1),
    "FULLY_CONNECTED": lambda x, weight, bias: x @ weight.T + bias,
    "LOGISTIC": lambda x: (1 + np.tanh(x / 2)) / 2,
}


def week_of(day: date | None) -> int:
    """BirdNET's week, 1 to 48: every month has four."""
    return ALL_YEAR if day is None else 4 * (day.month - 1) + min(4, 1 + (day.day - 1) // 7)


@lru_cache(maxsize=256)
def expected_species(folder: Path, latitude: float, longitude: float, week: int) -> Booleans:
    """Which labels reach the makers' threshold, shape (6522,)."""
    return occurrence(folder, latitude, longitude, week) >= RANGE_THRESHOLD


def occurrence(folder: Path, latitude: float, longitude: float, week: int) -> Floats:
    """Each label's frequency of occurrence, from 0 to 1, by the range model in `folder`."""
    try:
        operators, constants = _range_model(folder)
        tensors = {0: np.array([[latitude, longitude, week]], np.float32), **constants}
        for operator in operators:
            output = _OPERATORS[operator.name](*(tensors[index] for index in operator.inputs))
            tensors[operator.output] = np.maximum(output, 0) if operator.ends_in_relu else output
        frequencies: Floats = tensors[operators[-1].output].reshape(LABEL_COUNT)
    except (struct.error, LookupError, TypeError, ValueError):
        raise UnavailableError(f"the range model in {folder} is damaged, or is not BirdNET V2.4's") from None
    return frequencies


@cache
def _range_model(folder: Path) -> tuple[list[Any], dict[int, Any]]:
    from fieldsense.birdnet.tflite_file import read_tflite

    operators, constants = read_tflite(read_range_model(folder))
    widened = {each.output: each.inputs[0] for each in operators if each.name == "DEQUANTIZE"}
    constants |= {output: constants.pop(source).astype(np.float32) for output, source in widened.items()}
    return [each for each in operators if each.output not in widened], constants
