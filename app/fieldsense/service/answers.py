"""Answer a request's files with one model, on whichever thread or process suits their size."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any, BinaryIO, TypeAlias

from starlette.requests import Request

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.forecaster import SENSORS
from fieldsense.media.source import size_of
from fieldsense.media.tables.formats.workbooks import XLSX_SIGNATURE
from fieldsense.model.model import Model
from fieldsense.model.replies import Reply
from fieldsense.service.apart import predict_apart
from fieldsense.service.gateway import header
from fieldsense.service.state import Service, service_of

Outcome: TypeAlias = Reply | InputError | UsageError

_ONE_READING_BYTES = 512
# No effluent value: with one, a forecast takes milliseconds.
_QUICK_FIELDS = {name.encode() for name in (*SENSORS, "time")}
_FIELD = re.compile(rb'"([^"]*)"\s*:')
_LARGE_TABLE_BYTES, _HUGE_TABLE_BYTES = 4 << 20, 32 << 20
_XLSX_INFLATION = 16
_HUGE_PIXELS = 30_000_000


async def model_for(request: Request, name: str) -> Model:
    """The model that the path names, ready to answer."""
    model = await service_of(request).registry.prepared(name)
    request.scope["model"] = model.name
    return model


def may_be_quick(request: Request, model: Model) -> bool:
    """Whether the head leaves it open that the body is one reading, which needs no place in the queue."""
    length = int(header(request.scope, b"content-length") or 0)
    return model.predictor.input_kind == "table" and length <= _ONE_READING_BYTES


async def answer(
    request: Request, model: Model, files: Sequence[BinaryIO], options: dict[str, Any]
) -> list[Outcome]:
    """For each file its reply, or why it has none."""
    service = service_of(request)
    # A hop to a thread takes longer than the answer to one reading.
    one_step = model.predictor.input_kind == "table" and "steps" not in options
    if one_step and len(files) == 1 and _is_quick_reading(files[0]):
        return [outcome_of(service, model, files[0], options)]
    return await service.predictions.run(
        request, lambda: [outcome_of(service, model, file, options) for file in files]
    )


def outcome_of(service: Service, model: Model, file: BinaryIO, options: dict[str, Any]) -> Outcome:
    check_abandoned()
    try:
        reply = _predict(service, model, file, options)
    except (InputError, UsageError) as error:
        # A copy, since the original's traceback and causes would keep the decoded input alive.
        return copy.copy(error)
    service.metrics.count_answer(model.name, unknown=reply.get("reason") is not None)
    return reply


def _predict(service: Service, model: Model, file: BinaryIO, options: dict[str, Any]) -> Reply:
    kind, limits = model.predictor.input_kind, service.limits
    if kind == "table" and (size := _table_bytes(file)) > _LARGE_TABLE_BYTES:
        with _holding(service.huge_input if size > _HUGE_TABLE_BYTES else Lock()):
            return predict_apart(model, file, options, limits)
    if kind == "image":
        from fieldsense.media.image.decoding import stated_pixels

        if _HUGE_PIXELS < stated_pixels(file) <= limits.max_pixels:
            with _holding(service.huge_input):
                return model.answer(file, options, limits)
    return model.answer(file, options, limits)


@contextmanager
def _holding(lock: Lock) -> Iterator[None]:
    while not lock.acquire(timeout=0.1):
        check_abandoned()
    try:
        yield
    finally:
        lock.release()


def _table_bytes(file: BinaryIO) -> int:
    size = size_of(file)
    return size * _XLSX_INFLATION if file.read(len(XLSX_SIGNATURE)) == XLSX_SIGNATURE else size


def _is_quick_reading(file: BinaryIO) -> bool:
    if size_of(file) > _ONE_READING_BYTES:
        return False
    content = file.read()
    return content.lstrip()[:1] == b"{" and _QUICK_FIELDS.issuperset(_FIELD.findall(content))
