"""The Open Inference Protocol, under /v2."""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, cast

import orjson
from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from fieldsense import __version__
from fieldsense.errors import FieldsenseError, LimitError, NotFoundError, UnavailableError
from fieldsense.model.model import Model
from fieldsense.service.logs import request_id
from fieldsense.service.routes.predict import OPTIONS, outcome_of
from fieldsense.service.routes.schemas import HEADER_LENGTH, described, query_options
from fieldsense.service.routes.tensors import (
    InferenceReply,
    OutputTensor,
    TensorDescription,
    read_request,
    write_reply,
)
from fieldsense.service.state import model_for, service_of
from fieldsense.service.uploads import Upload


class ProtocolError(TypedDict):
    error: str


class ServerDescription(TypedDict):
    name: str
    version: str
    extensions: list[str]


class ModelDescription(TypedDict):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorDescription]
    outputs: list[TensorDescription]
    parameters: dict[str, str]


class ModelReadiness(TypedDict):
    name: str
    ready: bool


_ERROR = {"model": ProtocolError}
router = APIRouter(tags=["Open Inference Protocol"], responses={"4XX": _ERROR, 503: _ERROR})

_MODEL = "/v2/models/{name}"
_VERSION = _MODEL + "/versions/{version}"
_CLASSIFIER_OUTPUTS = {"label": "BYTES", "confidence": "FP32", "scores": "FP32", "reason": "BYTES"}
_FORECAST_OUTPUTS = {"target": "BYTES", "time": "BYTES", "value": "FP64", "low": "FP64", "high": "FP64"}
_EXAMPLE = {"inputs": [{"name": "file", "shape": [1], "datatype": "BYTES", "data": ['{"ph": 7.2}']}]}
_CONTENT = {"application/json": {"schema": {"type": "object", "required": ["inputs"]}, "example": _EXAMPLE}}


@router.get("/v2")
async def describe_server() -> ServerDescription:
    return {"name": "fieldsense", "version": __version__, "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready")
async def server_ready(request: Request) -> dict[str, bool]:
    if not service_of(request).registry.models:
        raise UnavailableError("no model is loaded")
    return {"live": True, "ready": True}


@router.get(_VERSION + "/ready", include_in_schema=False)
@router.get(_MODEL + "/ready")
async def model_ready(name: str, request: Request) -> ModelReadiness:
    _check_version(request, await model_for(request, name))
    return {"name": name, "ready": True}


@router.get(_VERSION, include_in_schema=False)
@router.get(_MODEL)
async def describe_model(name: str, request: Request) -> ModelDescription:
    """`parameters.labels` is a JSON list that names the columns of `scores`."""
    model = service_of(request).registry.get(name)
    _check_version(request, model)
    labels = model.card.get("labels", [])
    return {
        "name": name,
        "versions": [model.version],
        "platform": "fieldsense",
        "inputs": [{"name": "file", "datatype": "BYTES", "shape": [-1]}],
        "outputs": _outputs(model, -1, -1),
        "parameters": {"labels": orjson.dumps(labels).decode()} if labels else {},
    }


@router.post(_VERSION + "/infer", include_in_schema=False)
@router.post(_MODEL + "/infer", response_model=InferenceReply, openapi_extra=described(_CONTENT))
async def infer(name: str, request: Request) -> Response:
    """Answer for each element of the BYTES input `file`. An unknown `label` is empty."""
    service, model = service_of(request), await model_for(request, name)
    _check_version(request, model)
    async with Upload(request, service.predictions, service.settings.max_upload_bytes) as [body, *_]:
        return await service.predictions.run(request, lambda: _infer(request, model, body))


def _infer(request: Request, model: Model, body: BinaryIO) -> Response:
    service = service_of(request)
    asked, files = read_request(body, request.headers.get(HEADER_LENGTH), service.settings.max_parts)
    options = query_options(request, OPTIONS, asked.parameters)
    replies = []
    for index, file in enumerate(files):
        outcome = outcome_of(service, model, file, options)
        if isinstance(outcome, FieldsenseError):
            # The protocol has no place for one element's error, and 400 is its usual status.
            kind = type(outcome) if isinstance(outcome, LimitError | UnavailableError) else FieldsenseError
            raise kind(f"element {index} of file: {outcome}")
        replies.append(outcome)
    identifier = asked.id if asked.id is not None else request_id.get() or ""
    outputs = _tensors(model, replies)
    return write_reply(
        asked,
        {"model_name": model.name, "model_version": model.version, "id": identifier, "outputs": outputs},
    )


def _check_version(request: Request, model: Model) -> None:
    if request.path_params.get("version", model.version) != model.version:
        raise NotFoundError(
            f"the model {model.name} is served only at version {model.version}", "model_not_found"
        )


def _outputs(model: Model, files: int, forecasts: int) -> list[TensorDescription]:
    """The fields of a /v1 reply as tensors, and `reply`, which is all of it as JSON."""
    labels = model.card.get("labels")
    outputs: list[TensorDescription] = []
    for name, datatype in (_CLASSIFIER_OUTPUTS if labels else _FORECAST_OUTPUTS).items():
        shape = [forecasts] if not labels else [files, len(labels)] if name == "scores" else [files]
        outputs.append({"name": name, "datatype": datatype, "shape": shape})
    return [*outputs, {"name": "reply", "datatype": "BYTES", "shape": [files]}]


def _tensors(model: Model, replies: Sequence[Mapping[str, Any]]) -> list[OutputTensor]:
    rows = [row for reply in replies for row in reply.get("forecasts", [reply])]

    def data(name: str) -> list[Any]:
        if name == "reply":
            return [orjson.dumps(reply).decode() for reply in replies]
        if name == "scores":
            return [row["scores"].get(label, 0.0) for row in rows for label in model.card["labels"]]
        return ["" if row[name] is None else row[name] for row in rows]

    outputs = _outputs(model, len(replies), len(rows))
    return [cast(OutputTensor, {**each, "data": data(each["name"])}) for each in outputs]
