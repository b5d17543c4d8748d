"""The Open Inference Protocol's messages, with its binary tensor extension."""

import base64
import math
import struct
from collections.abc import Iterator
from typing import Any, NotRequired, TypeAlias

import numpy as np
import orjson
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError
from starlette.responses import Response
from typing_extensions import TypedDict

from fieldsense.errors import InputError, LimitError
from fieldsense.media.nesting import check_nesting
from fieldsense.service.replies import json_reply

HEADER_LENGTH = "Inference-Header-Content-Length"
# A JSON parser's objects can take fifty times the text's size.
_MOST_JSON_ITEMS = 100_000
_NUMBER_TYPES = {"FP32": "<f4", "FP64": "<f8"}

Parameters: TypeAlias = dict[str, bool | int | float | str]


class InputTensor(BaseModel):
    name: str
    shape: list[NonNegativeInt] = Field(max_length=8)
    datatype: str
    parameters: Parameters = {}
    data: list[Any] | None = None


class WantedOutput(BaseModel):
    name: str
    parameters: Parameters = {}


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters = {}
    inputs: list[InputTensor]
    outputs: list[WantedOutput] | None = None


class TensorDescription(TypedDict):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorDescription):
    data: NotRequired[list[Any]]
    parameters: NotRequired[Parameters]


class InferenceReply(TypedDict):
    model_name: str
    model_version: str
    id: str
    outputs: list[OutputTensor]


def read_request(
    body: bytes, header_length: str | None, max_files: int
) -> tuple[InferenceRequest, list[bytes]]:
    """The request, and the elements of its one input, `file`."""
    if header_length is not None and not (header_length.isdecimal() and int(header_length[:20]) <= len(body)):
        raise _malformed(f"{HEADER_LENGTH} must be the length of the JSON at the start of the body")
    split = len(body) if header_length is None else int(header_length[:20])
    request = _parsed(body[:split])
    if [(each.name, each.datatype) for each in request.inputs] != [("file", "BYTES")]:
        raise _malformed("the model takes one input, named file, of datatype BYTES")
    tensor = request.inputs[0]
    if (count := math.prod(tensor.shape)) > max_files:
        raise LimitError(f"the input has more than the limit of {max_files} files", "too_many_parts")
    if "binary_data_size" not in tensor.parameters:
        files = [_from_text(element) for element in _flattened(tensor.data or [])]
    elif tensor.parameters["binary_data_size"] == len(body) - split:
        files = _from_binary(body, split, count)
    else:
        raise _malformed("binary_data_size is not the number of bytes after the JSON")
    if len(files) != count or not count:
        raise _malformed(f"the input's shape promises {count} files, and it holds {len(files)}")
    return request, files


def write_reply(request: InferenceRequest, reply: InferenceReply) -> Response:
    """Keep the outputs that were asked for, each as JSON or binary as asked."""
    tensors = {tensor["name"]: tensor for tensor in reply["outputs"]}
    outputs, tails = [], []
    for wanted in request.outputs or [WantedOutput(name=name) for name in tensors]:
        if wanted.name not in tensors:
            raise _malformed(f"there is no output {wanted.name!r}; choose from {', '.join(tensors)}")
        tensor = tensors[wanted.name].copy()
        if wanted.parameters.get("binary_data", request.parameters.get("binary_data_output")):
            tails.append(_to_binary(tensor["datatype"], tensor.pop("data")))
            tensor["parameters"] = {"binary_data_size": len(tails[-1])}
        outputs.append(tensor)
    content = {**reply, "outputs": outputs}
    if not tails:
        return json_reply(content)
    head = orjson.dumps(content)
    return Response(
        b"".join([head, *tails]), 200, {HEADER_LENGTH: str(len(head))}, "application/octet-stream"
    )


def _parsed(text: bytes) -> InferenceRequest:
    if text.count(b",") > _MOST_JSON_ITEMS:
        raise LimitError(f"the JSON has more than the limit of {_MOST_JSON_ITEMS:,} items")
    check_nesting(text)
    try:
        return InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the body"
        raise _malformed(f"{place}: {fault['msg']}") from None


def _flattened(data: list[Any]) -> Iterator[Any]:
    for element in data:
        yield from _flattened(element) if isinstance(element, list) else (element,)


def _from_text(element: Any) -> bytes:
    """Files come as base64, as other servers have it. JSON readings may come as they are."""
    try:
        return (
            element.encode()
            if element.lstrip().startswith("{")
            else base64.b64decode("".join(element.split()), validate=True)
        )
    except (ValueError, AttributeError):
        raise _malformed("in JSON, each element of file must be a base64 string") from None


def _from_binary(body: bytes, start: int, count: int) -> list[bytes]:
    files: list[bytes] = []
    while start < len(body) and len(files) < count:
        end = start + 4 + int.from_bytes(body[start : start + 4], "little")
        files.append(body[start + 4 : end])
        start = end
    if start != len(body):
        raise _malformed("the binary data does not match the input's shape and its elements' lengths")
    return files


def _to_binary(datatype: str, data: list[Any]) -> bytes:
    if datatype in _NUMBER_TYPES:
        return np.array(data, _NUMBER_TYPES[datatype]).tobytes()
    return b"".join(struct.pack("<I", len(element)) + element for element in map(str.encode, data))


def _malformed(cause: str) -> InputError:
    return InputError(f"the inference request is invalid: {cause}", "malformed_request")
