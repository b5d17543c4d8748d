"""Scans of long recordings and large rasters."""

import asyncio
import dataclasses
import re
from typing import Any

from fastapi import APIRouter, Request, Response

from fieldsense.detection.detections import RecordingReply
from fieldsense.errors import InputError, UsageError
from fieldsense.options import Options, declared, option
from fieldsense.scanning.dispatch import scanner_for
from fieldsense.scanning.options import SCAN_OPTIONS
from fieldsense.scanning.scanner import json_of
from fieldsense.service.replies import attachment
from fieldsense.service.routes.schemas import ERRORS, UPLOAD_CONTENT, described, query_options
from fieldsense.service.state import model_for, service_of
from fieldsense.service.uploads import Upload

router = APIRouter(tags=["answers"], responses=ERRORS)

_LONGEST_NAME = 255


@dataclasses.dataclass(frozen=True, kw_only=True)
class _ResultOptions(Options):
    format: str = option(
        "json", "json or csv; for recordings raven or audacity; for sonar geotiff, png or corrected"
    )
    name: str | None = option(None, "the file's name, for the result and the clock time")


_OPTIONS = declared(_ResultOptions, *SCAN_OPTIONS)


@router.post(
    "/v1/models/{name}/scan",
    response_model=RecordingReply | dict[str, Any],
    responses={200: {"description": "JSON, or a file.", "content": {"text/*": {}, "image/*": {}}}},
    openapi_extra=described(UPLOAD_CONTENT, _OPTIONS),
)
async def scan(name: str, request: Request) -> Response:
    """Timed detections in one recording, or the seabed map of one sonar file.

    Send it as the body or as the form part `file`; a `mosaic` takes several parts. Hanging up stops the scan.
    """
    service, model = service_of(request), await model_for(request, name)
    options = query_options(request, _OPTIONS)
    query = _ResultOptions.taken_from(options)
    if len(query.name or "") > _LONGEST_NAME:
        raise UsageError(f"the option name is longer than the limit of {_LONGEST_NAME} characters")
    # The first scan of each kind imports its decoders, which would hold up the event loop.
    scanner = await asyncio.to_thread(scanner_for, model, options, service.scan_limits)
    format = await asyncio.to_thread(scanner.format_named, query.format)
    async with Upload(request, service.scans, service.settings.max_scan_bytes) as files:
        if len(files) > 1 and not scanner.joins_inputs:
            remedy = "; mosaic=true joins XTF lines into one map" * ("geotiff" in scanner.formats)
            raise InputError(
                f"this scan takes one file, and the form has {len(files)}{remedy}", "too_many_files"
            )
        file_name = query.name or getattr(files[0], "filename", None)

        def work() -> bytes:
            result = scanner.scan_joined(files) if scanner.joins_inputs else scanner.scan(files[0], file_name)
            service.metrics.count_scan(model.name, model.card["labels"], reply := result.summary())
            return json_of(reply) if query.format == "json" else result.render(query.format)

        content = await service.scans.run(request, work)
    if query.format == "json":
        return Response(content, media_type=format.media_type)
    saved_as = format.result_name(re.split(r"[/\\]", file_name or "scan")[-1][:_LONGEST_NAME])
    return Response(content, headers=attachment(saved_as), media_type=format.media_type)
