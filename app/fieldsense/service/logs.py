"""Logs as one JSON object a line, on standard error. They hold no keys, uploads or names of uploads."""

import faulthandler
import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
logger = logging.getLogger("fieldsense")

_STANDARD_ERROR = 2


class _JsonLines(logging.Handler):
    descriptor = _STANDARD_ERROR

    def emit(self, record: logging.LogRecord) -> None:
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info and (error := record.exc_info[1]):
            # The place and the class, but not the message, which may quote an upload.
            frames = traceback.format_tb(error.__traceback__) + getattr(error, "earlier_frames", [])
            fields |= {"exception": type(error).__name__, "traceback": "".join(frames)}
        self.write(record.levelno, record.getMessage(), fields)

    def write(self, level: int, event: str, fields: dict[str, Any]) -> None:
        line = {
            "time": datetime.now(UTC),
            "level": logging.getLevelName(level).lower(),
            "event": event,
            "pid": os.getpid(),
            **fields,
        }
        if identifier := request_id.get():
            line["request_id"] = identifier
        try:
            text = orjson.dumps(line)
        except TypeError:
            # A file's name may hold bytes that are no text.
            text = json.dumps(line, default=datetime.isoformat, ensure_ascii=False).encode(errors="replace")
        if not text.isascii():
            # JSON leaves the control characters above ASCII as they are, and some terminals obey them.
            text = re.sub(rb"\xc2([\x80-\x9f])", lambda match: b"\\u%04x" % ord(match[1]), text)
        # One write, so that the lines of several workers do not mingle. A full disk must fail no request.
        with suppress(OSError):
            os.write(self.descriptor, text + b"\n")


_handler = _JsonLines()


def log(level: int, event: str, **fields: Any) -> None:
    """Straight to the handler: a log record would cost a tenth of a small request."""
    if logger.isEnabledFor(level):
        _handler.write(level, event, fields)


def configure_logs(level: str) -> None:
    logging.basicConfig(handlers=[_handler], level=logging.WARNING, force=True)
    for name in ("fieldsense", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())
    # These quote bytes of the uploads that they fail on.
    for name in ("python_multipart", "PIL", "tifffile", "rasterio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.showwarning = _log_warning


def keep_standard_error_for_logs() -> None:
    """Drop whatever else is written there. Native decoders print free text, and it may quote an upload."""
    if os.isatty(_STANDARD_ERROR):
        return
    _handler.descriptor = os.dup(_STANDARD_ERROR)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), _STANDARD_ERROR)
    # A crash must still leave its trace.
    faulthandler.enable(_handler.descriptor)
    sys.excepthook = lambda kind, error, frames: logger.critical("crashed", exc_info=error)
    threading.excepthook = lambda failure: logger.error("thread failed", exc_info=failure.exc_value)


def _log_warning(message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
    log(logging.WARNING, "warning", category=category.__name__, place=f"{filename}:{lineno}")
