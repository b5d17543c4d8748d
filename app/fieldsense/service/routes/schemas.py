"""The shapes of requests and replies, for the OpenAPI page."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from fieldsense.errors import Doubt
from fieldsense.model.replies import Reply


class Fault(TypedDict):
    code: str
    message: str
    doubt: NotRequired[Doubt]


class ErrorReply(TypedDict):
    error: Fault


PredictReply = Reply | list[Reply | ErrorReply]

ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "The request cannot be used; the message says why."},
    503: {"model": ErrorReply, "description": "Busy, or the model is unavailable. See Retry-After."},
}

_FILE = {"type": "string", "format": "binary"}
UPLOAD_CONTENT = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _FILE},
}

_QUANTITIES = ("do", "ph", "influent_cod", "influent_tp", "influent_nh3", "effluent_tp", "effluent_nh3")
_READING = {
    "title": "Reading",
    "type": "object",
    "properties": {
        "time": {"type": "string", "description": "Such as 2026-03-01T08:00:00."},
        **{name: {"type": ["number", "null"]} for name in _QUANTITIES},
    },
}
_HISTORY = {
    "title": "History",
    "type": "object",
    "properties": {"readings": {"type": "array", "items": _READING}},
    "required": ["readings"],
}
READINGS_CONTENT = {
    "application/json": {
        "schema": {"anyOf": [_READING, _HISTORY]},
        "example": {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28},
    }
}
