"""JSON replies, and the one place where errors get their HTTP status."""

from collections.abc import Mapping
from typing import Any

import orjson
from starlette.responses import Response

from fieldsense.errors import (
    FieldsenseError,
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
    UnsupportedFormatError,
)

_STATUS_BY_CLASS = {
    LimitError: 413,
    UnsupportedFormatError: 415,
    InputError: 422,
    NotFoundError: 404,
    UnavailableError: 503,
    FieldsenseError: 400,
}
_STATUS_BY_CODE = {"malformed_request": 400, "unauthorized": 401, "upload_stalled": 408}
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "2"},
}


def json_reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def error_reply(
    path: str, error: FieldsenseError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or _STATUS_BY_CODE.get(error.code)
    status = status or next(code for kind, code in _STATUS_BY_CLASS.items() if isinstance(error, kind))
    content = error.reply()
    if f"{path}/".startswith("/v2/"):
        content = {"error": content["error"]["message"]}
    return json_reply(content, status, headers or _HEADERS_BY_STATUS.get(status))
