"""Logs as one JSON object a line, on standard error. They hold no keys, file names or uploaded content."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
logger = logging.getLogger("fieldsense")


def log(level: int, event: str, **fields: Any) -> None:
    if logger.isEnabledFor(level):
        # Built directly: finding the caller's line would cost a tenth of a small request.
        record = logging.LogRecord(logger.name, level, "", 0, event, None, None)
        record.fields = fields
        logger.handle(record)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("fieldsense", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())
    # These quote bytes of the uploads that they fail on.
    for name in ("python_multipart", "PIL", "tifffile", "rasterio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage().encode(errors="replace").decode(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if identifier := request_id.get():
            line["request_id"] = identifier
        if record.exc_info and (error := record.exc_info[1]):
            # The place and the class, but not the message, which may quote an upload.
            line["exception"] = type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return orjson.dumps(line).decode()
