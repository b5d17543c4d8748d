"""JSON replies, and the one place where errors get their HTTP status."""

import errno
import logging
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import orjson
from starlette.responses import Response

from fieldsense.errors import (
    FieldsenseError,
    InputError,
    LimitError,
    NoRoomError,
    NotFoundError,
    UnavailableError,
    UnsupportedFormatError,
)
from fieldsense.service.logs import log

_STATUS_BY_CLASS = {
    LimitError: 413,
    UnsupportedFormatError: 415,
    InputError: 422,
    NotFoundError: 404,
    UnavailableError: 503,
    FieldsenseError: 400,
}
_STATUS_BY_CODE = {
    "malformed_request": 400,
    "unauthorized": 401,
    "upload_stalled": 408,
    **dict.fromkeys(("foreign_host", "foreign_origin", "projects_off", "downloads_off"), 403),
    **dict.fromkeys(("name_taken", "training", "published"), 409),
}
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "2"},
}

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE}
# The folders of an absolute path, but not of a URL, a route or a unit such as mg/L.
_FOLDERS = re.compile(
    r"""(?<![^\s'"`(=])(?!/v[12]/)(?:[A-Za-z]:|~|[/\\])?[/\\](?:[^/\\\n:;"`]{0,254}[^/\\\s:;"`][/\\]+)+"""
)


def without_folders(value: Any) -> Any:
    """JSON values in which each absolute path is cut to its file's name."""
    if isinstance(value, dict):
        return {key: without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(without_folders, value))
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def shortage_behind(error: BaseException | None) -> NoRoomError | None:
    """The refusal for a failure that began with a lack of memory or disk, whatever it was turned into."""
    while error is not None:
        if isinstance(error, MemoryError):
            log(logging.ERROR, "out of memory")
            return NoRoomError(
                "the service ran out of memory for this input; send a smaller one, or try again later",
                "out_of_memory",
            )
        if isinstance(error, OSError) and (error.errno in _NO_ROOM or "No usable temporary" in str(error)):
            log(logging.ERROR, "no room", reason=error.strerror)
            return NoRoomError("the service has no room on its disk; try again later")
        error = error.__context__
    return None


def error_content(error: FieldsenseError) -> dict[str, Any]:
    """The JSON of an error, which names no folder of the server's."""
    content = error.reply()
    content["error"]["message"] = without_folders(content["error"]["message"])
    return content


def json_reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def attachment(name: str) -> dict[str, str]:
    """The header that has a browser save a reply under this name."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, '', errors='replace')}"}


def error_reply(
    path: str, error: FieldsenseError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or _STATUS_BY_CODE.get(error.code)
    status = status or next(code for kind, code in _STATUS_BY_CLASS.items() if isinstance(error, kind))
    content = error_content(error)
    if f"{path}/".startswith("/v2/"):
        content = {"error": content["error"]["message"]}
    return json_reply(content, status, headers or _HEADERS_BY_STATUS.get(status))
