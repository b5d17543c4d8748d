"""What the routes share: the options of a query, and the shapes that the OpenAPI page shows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired

from pydantic import ValidationError
from starlette.datastructures import QueryParams
from starlette.requests import Request
from typing_extensions import TypedDict

from fieldsense.errors import Doubt
from fieldsense.options import Option, read_options

HEADER_LENGTH = "Inference-Header-Content-Length"

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


class Fault(TypedDict):
    code: str
    message: str
    doubt: NotRequired[Doubt]


class ErrorReply(TypedDict):
    error: Fault


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "The request cannot be used; the message says why."},
    503: {"model": ErrorReply, "description": "Busy, or the model is unavailable. See Retry-After."},
}

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
UPLOAD_CONTENT = {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _FILE}}

_QUANTITIES = ("do", "ph", "influent_cod", "influent_tp", "influent_nh3", "effluent_tp", "effluent_nh3")
_TIME = {"type": "string", "description": "Such as 2026-03-01T08:00:00."}
_VALUES = {name: {"type": ["number", "null"]} for name in _QUANTITIES}
_READING = {"title": "Reading", "type": "object", "properties": {"time": _TIME, **_VALUES}}
_READINGS = {"readings": {"type": "array", "items": _READING}}
_HISTORY = {"title": "History", "type": "object", "properties": _READINGS, "required": ["readings"]}
READINGS_CONTENT = {
    "application/json": {
        "schema": {"anyOf": [_READING, _HISTORY]},
        "example": {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28},
    }
}


def query_options(
    request: Request, options: Sequence[Option], others: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The library's keywords. Options may also be among `others`, whose further keys are passed over."""
    if not request.scope["query_string"] and not others:
        return {}
    names = {each.name for each in options}
    more = [(name, str(value)) for name, value in (others or {}).items() if name in names]
    given = QueryParams([*more, *request.query_params.multi_items()])
    return read_options(options, {name: given.getlist(name) for name in given})


def described(body: dict[str, Any] | None = None, options: Sequence[Option] = ()) -> dict[str, Any]:
    """A route's `openapi_extra`, from its body's schemas by media type and the options of its query."""
    query = [
        {"name": each.name, "in": "query", "description": each.help, "schema": _schema(each)}
        for each in options
    ]
    return {"parameters": query} | ({"requestBody": {"required": True, "content": body}} if body else {})


def _schema(option: Option) -> dict[str, Any]:
    kinds = (str,) if option.parse else option.kinds
    bounds = {"minimum": option.low, "maximum": option.high}
    finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
    types = [{"type": _JSON_TYPES.get(kind, "string"), **finite} for kind in kinds]
    if option.choices:
        types.append({"type": "string", "enum": list(option.choices)})
    one = types[0] if len(types) == 1 else {"anyOf": types}
    return {"type": "array", "items": one} if option.repeatable else one


def first_fault(error: ValidationError) -> str:
    """The place and the cause, without the value, which may be long."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))[:100] or 'the body'}: {fault['msg']}"
