"""Scans that were made earlier, in another format or as a summary."""

import json
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO, Literal

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from fieldsense.detection.detections import RecordingReply
from fieldsense.detection.summary import summarise
from fieldsense.detection.writers import FORMATS, export
from fieldsense.errors import InputError
from fieldsense.options import Options, option
from fieldsense.service.routes.schemas import ERRORS, described, first_fault, query_options
from fieldsense.service.state import service_of
from fieldsense.service.uploads import Upload

router = APIRouter(tags=["answers"], responses=ERRORS)

_MAX_BYTES = 64 << 20
# A summary has a row for each day, so its work grows with the time that the scans claim to cover.
_MAX_DAYS = 100_000


@dataclass(frozen=True, kw_only=True)
class _ExportOptions(Options):
    format: Literal["csv", "raven", "audacity", "jsonl", "summary", "summary-json"] = option(
        "csv", "a format of detections, or their summary by folder, day and label as CSV or JSON"
    )


@with_config(ConfigDict(allow_inf_nan=False))
class _Scans(TypedDict):
    scans: list[RecordingReply]


@router.post(
    "/v1/scans/export",
    responses={200: {"description": "A file.", "content": {"text/*": {}}}},
    openapi_extra=described({"application/json": {"schema": {"type": "object"}}}, _ExportOptions.declared()),
)
async def export_scans(request: Request) -> Response:
    """Write `{"scans": [...]}`, the JSON replies of scans of recordings, without scanning again.

    Their detections are written as they are sent, so a caller may filter or correct them first.
    """
    service = service_of(request)
    format = _ExportOptions.taken_from(query_options(request, _ExportOptions.declared())).format
    async with Upload(request, service.predictions, _MAX_BYTES) as files:
        content = await service.predictions.run(request, lambda: _exported(files[0], format))
    kind = {"summary": "csv", "summary-json": "json"}.get(format, format)
    return Response(content, media_type=FORMATS[kind].media_type)


@cache
def _adapter() -> TypeAdapter[_Scans]:
    return TypeAdapter(_Scans)


def _exported(body: BinaryIO, format: str) -> bytes:
    body.seek(0)
    try:
        scans = _adapter().validate_json(body.read())["scans"]
    except ValidationError as error:
        raise InputError(f"these are not the replies of scans: {first_fault(error)}") from error
    if sum(abs(scan["duration"]) for scan in scans) > _MAX_DAYS * 86_400:
        raise InputError(f"the scans last longer than the limit of {_MAX_DAYS:,} days")
    try:
        if format == "summary-json":
            return json.dumps({"summary": summarise(scans)}).encode()
        return export(scans, format)
    except (ValueError, OverflowError) as error:
        raise InputError("a scan's recorded_at or silences is not as a scan gives it") from error
