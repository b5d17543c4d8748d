"""The Open Inference Protocol's messages, with its binary tensor extension."""

import base64
import io
import math
import re
import struct
from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO, NotRequired, TypeAlias

import numpy as np
import orjson
from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, ValidationError
from starlette.responses import Response
from typing_extensions import TypedDict

from fieldsense.errors import InputError, LimitError
from fieldsense.media.nesting import check_nesting
from fieldsense.media.source import size_of
from fieldsense.service.forms import file_within
from fieldsense.service.replies import json_reply
from fieldsense.service.routes.schemas import HEADER_LENGTH, first_fault

MAX_JSON_BYTES = 64 << 20
# A JSON parser's objects can take fifty times the text's size.
_MOST_JSON_ITEMS = 100_000
_BASE64_STEP = 1 << 18
_NOT_BASE64 = "in JSON, each element of file must be a base64 string"
_NUMBER_TYPES = {"FP32": "<f4", "FP64": "<f8"}

# Some clients send null for whatever they leave out.
Parameters: TypeAlias = Annotated[
    dict[str, Any], BeforeValidator(lambda given: {} if given is None else given)
]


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
    outputs: list[WantedOutput] | None = Field(None, max_length=16)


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
    body: BinaryIO, header_length: str | None, max_files: int
) -> tuple[InferenceRequest, list[BinaryIO]]:
    """The request, and the elements of its one input, `file`. Binary ones stay where they are."""
    size = split = size_of(body)
    if header_length is not None and (
        not re.fullmatch(r"[0-9]{1,18}", header_length) or (split := int(header_length)) > size
    ):
        raise _malformed(f"{HEADER_LENGTH} must be the length of the JSON at the start of the body")
    if split > MAX_JSON_BYTES:
        raise LimitError(
            f"the JSON is larger than the limit of {MAX_JSON_BYTES:,} bytes; send the files as binary data"
        )
    request = _parsed(body.read(split))
    if [(each.name, each.datatype) for each in request.inputs] != [("file", "BYTES")]:
        raise _malformed("the model takes one input, named file, of datatype BYTES")
    tensor = request.inputs.pop()
    if (count := math.prod(tensor.shape)) > max_files:
        raise LimitError(f"the input has more than the limit of {max_files} files", "too_many_parts")
    if "binary_data_size" not in tensor.parameters:
        files = [_from_text(element) for element in _flattened(tensor.data or [])]
    elif tensor.parameters["binary_data_size"] == size - split:
        files = _from_binary(body, split, size, count)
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
    if check_nesting(text).commas > _MOST_JSON_ITEMS:
        raise LimitError(f"the JSON has more than the limit of {_MOST_JSON_ITEMS:,} items")
    try:
        return InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        raise _malformed(first_fault(error)) from None


def _flattened(data: list[Any]) -> Iterator[Any]:
    for element in data:
        yield from _flattened(element) if isinstance(element, list) else (element,)


def _from_text(element: Any) -> BinaryIO:
    """Files come as base64, as other servers have it. JSON readings may come as they are."""
    if not isinstance(element, str):
        raise _malformed(_NOT_BASE64)
    if re.match(r"\s*[{[]", element):
        return io.BytesIO(element.encode())
    file, rest = io.BytesIO(), ""
    # In pieces, since one call would hold Python's lock for the whole file.
    for start in range(0, len(element), _BASE64_STEP):
        text = rest + "".join(element[start : start + _BASE64_STEP].split())
        whole = len(text) - len(text) % 4
        try:
            file.write(base64.b64decode(text[:whole], validate=True))
        except ValueError:
            raise _malformed(_NOT_BASE64) from None
        rest = text[whole:]
    if rest:
        raise _malformed(_NOT_BASE64)
    return file


def _from_binary(body: BinaryIO, start: int, size: int, count: int) -> list[BinaryIO]:
    files: list[BinaryIO] = []
    while start < size and len(files) < count:
        body.seek(start)
        end = start + 4 + int.from_bytes(body.read(4), "little")
        files.append(file_within(body, start + 4, end))
        start = end
    if start != size:
        raise _malformed("the binary data does not match the input's shape and its elements' lengths")
    return files


def _to_binary(datatype: str, data: list[Any]) -> bytes:
    if datatype in _NUMBER_TYPES:
        return np.array(data, _NUMBER_TYPES[datatype]).tobytes()
    return b"".join(struct.pack("<I", len(element)) + element for element in map(str.encode, data))


def _malformed(cause: str) -> InputError:
    return InputError(f"the inference request is invalid: {cause}", "malformed_request")
