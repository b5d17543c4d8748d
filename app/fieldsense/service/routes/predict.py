"""Predictions."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, Literal, TypeAlias, cast

from fastapi import APIRouter, Request, Response

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import FieldsenseError, InputError, NoRoomError, UsageError
from fieldsense.forecasting.forecaster import SENSORS
from fieldsense.forecasting.output import forecast_csv
from fieldsense.media.source import size_of
from fieldsense.media.tables.formats.workbooks import XLSX_SIGNATURE
from fieldsense.model.model import Model
from fieldsense.model.options import PREDICT_OPTIONS
from fieldsense.model.replies import Reply
from fieldsense.options import Options, declared, option
from fieldsense.parallel.isolated import call_in_subprocess
from fieldsense.service.replies import attachment, error_content, shortage_behind
from fieldsense.service.routes.schemas import (
    ERRORS,
    READINGS_CONTENT,
    UPLOAD_CONTENT,
    ErrorReply,
    described,
    query_options,
)
from fieldsense.service.state import Service, model_for, service_of
from fieldsense.service.uploads import Upload

Outcome: TypeAlias = Reply | FieldsenseError
_Input: TypeAlias = BinaryIO | list[tuple[str, BinaryIO]]
"""A file, or the named files that are to be joined."""

OPTIONS = declared(*PREDICT_OPTIONS)

_ONE_READING_BYTES = 512
_SENSOR_FIELDS = {name.encode() for name in (*SENSORS, "time")}
_FIELD = re.compile(rb'"([^"]*)"\s*:')
_LARGE_TABLE_BYTES, _HUGE_TABLE_BYTES = 4 << 20, 32 << 20
_XLSX_INFLATION = 16
_HUGE_PIXELS = 30_000_000


@dataclass(frozen=True, kw_only=True)
class _FormatOptions(Options):
    format: Literal["json", "csv"] = option("json", "csv gives forecasts as one table")


_QUERY = declared(*PREDICT_OPTIONS, _FormatOptions)

router = APIRouter(tags=["answers"], responses=ERRORS)


@router.post(
    "/v1/models/{name}/predict",
    response_model=Reply | list[Reply | ErrorReply],
    openapi_extra=described(UPLOAD_CONTENT | READINGS_CONTENT, _QUERY),
)
async def predict(name: str, request: Request) -> Any:
    """Answer for a file, sent as the body or as the form part `file`, or for JSON readings.

    Several `file` parts give a list, in which a bad file has an error in its place. With `join`, they get
    one reply.
    """
    service, model = service_of(request), await model_for(request, name)
    options = query_options(request, _QUERY)
    as_csv = options.pop("format", None) == "csv"
    if as_csv and model.predictor.input_kind != "table":
        raise UsageError(f"the format csv is for forecasts; for a table from {model.name}, use scan")
    async with Upload(request, service.predictions, service.settings.max_upload_bytes) as files:
        inputs: Sequence[_Input] = [_named(files)] if options.get("join") else files

        def work() -> list[Outcome]:
            return [outcome_of(service, model, each, options) for each in inputs]

        brief = _is_briefer_than_a_thread_hop(model, files, options)
        results = work() if brief else await service.predictions.run(request, work)
    if as_csv:
        return _csv_reply([name for name, _ in _named(files)], results)
    # An option that suits no file is the request's fault, and not theirs.
    if len(results) > 1 and not all(isinstance(each, UsageError) for each in results):
        return [error_content(each) if isinstance(each, FieldsenseError) else each for each in results]
    if isinstance(results[0], FieldsenseError):
        raise results[0]
    return results[0]


def outcome_of(service: Service, model: Model, given: _Input, options: dict[str, Any]) -> Outcome:
    """The reply for one file, or the error that says why it has none."""
    check_abandoned()
    try:
        reply = _predict(service, model, given, options)
    except (InputError, UsageError, NoRoomError, MemoryError, OSError) as error:
        # A copy, since the original's traceback and causes would keep the decoded input alive.
        if not isinstance(refusal := shortage_behind(error) or copy.copy(error), FieldsenseError):
            raise
        return refusal
    service.metrics.count_answer(model.name, reply)
    return reply


def _predict(service: Service, model: Model, given: _Input, options: dict[str, Any]) -> Reply:
    predict = partial(model.answer, cast(Any, given), options, service.limits)
    if model.predictor.input_kind == "table":
        size = (
            sum(_table_bytes(file) for _, file in given) if isinstance(given, list) else _table_bytes(given)
        )
        if size > _LARGE_TABLE_BYTES:
            # Table readers hold the GIL for seconds, which would stall the health checks.
            with _alone_if(size > _HUGE_TABLE_BYTES, service):
                return call_in_subprocess(predict)
    elif model.predictor.input_kind == "image" and not isinstance(given, list):
        from fieldsense.media.image.decoding import stated_pixels

        with _alone_if(_HUGE_PIXELS < stated_pixels(given) <= service.limits.max_pixels, service):
            return predict()
    return predict()


def _csv_reply(names: list[str], results: list[Outcome]) -> Response:
    """A table has no place for one file's error, so that fails the request."""
    replies: dict[str, Any] = {}
    for number, (name, result) in enumerate(zip(names, results, strict=False), 1):
        if isinstance(result, FieldsenseError):
            raise type(result)(f"{name}: {result}", result.code, result.doubt)
        replies[f"{name} ({number})" if name in replies else name] = result
    return Response(forecast_csv(replies), headers=attachment("forecasts.csv"), media_type="text/csv")


def _named(files: list[BinaryIO]) -> list[tuple[str, BinaryIO]]:
    return [
        (getattr(file, "filename", None) or f"file {number}", file) for number, file in enumerate(files, 1)
    ]


def _table_bytes(file: BinaryIO) -> int:
    return size_of(file) * (_XLSX_INFLATION if file.read(len(XLSX_SIGNATURE)) == XLSX_SIGNATURE else 1)


@contextmanager
def _alone_if(huge: bool, service: Service) -> Iterator[None]:
    while huge and not service.huge_input.acquire(timeout=0.1):
        check_abandoned()
    try:
        yield
    finally:
        if huge:
            service.huge_input.release()


def _is_briefer_than_a_thread_hop(model: Model, files: list[BinaryIO], options: dict[str, Any]) -> bool:
    """One JSON reading of the sensors alone. With an effluent value, a forecast takes milliseconds."""
    if model.predictor.input_kind != "table" or "steps" in options or "every" in options or len(files) > 1:
        return False
    content = files[0].read() if size_of(files[0]) <= _ONE_READING_BYTES else b""
    return content.lstrip()[:1] == b"{" and _SENSOR_FIELDS.issuperset(_FIELD.findall(content))
