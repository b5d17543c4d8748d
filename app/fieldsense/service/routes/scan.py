"""Scans of long recordings and large rasters."""

import asyncio
import dataclasses
import re
from typing import Any, Literal, cast
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from pydantic import Field

from fieldsense.detection.detections import RecordingReply
from fieldsense.errors import InputError
from fieldsense.scanning.dispatch import scanner_for
from fieldsense.scanning.scanner import ScanOptions
from fieldsense.service.answers import model_for
from fieldsense.service.queries import Query, query_parameters, read_query
from fieldsense.service.schemas import ERRORS, UPLOAD_CONTENT
from fieldsense.service.state import service_of
from fieldsense.service.uploads import uploads

router = APIRouter(tags=["answers"], responses=ERRORS)

_LONGEST_NAME = 255


class ScanQuery(Query):
    format: Literal["json", "csv", "raven", "audacity", "geotiff", "png", "corrected"] = Field(
        "json", description="Recordings take the first four. Sonar takes json, csv and the last three."
    )
    name: str | None = Field(
        None, max_length=_LONGEST_NAME, description="The file's name, for the result and the clock time."
    )
    threshold: float | None = Field(None, description="The least confidence to report, from 0 to 1.")
    overlap: float | None = Field(None, description="Seconds that a window shares with the one before.")
    channel: int | None = Field(None, description="Counted from 1. The default is the mean of all.")
    merge: bool | None = Field(None, description="Join neighbouring windows of one label. On by default.")
    species: list[str] = Field([], description="For birdnet: report only these species.")
    tile: int | None = Field(None, description="Sonar: the side in pixels of the square that is judged.")
    step: int | None = Field(None, description="Sonar: pixels between tiles.")
    waterfall: Literal["two-sided", "one-sided", "port"] | None = Field(
        None, description="Sonar: the image is raw side-scan, laid out like this."
    )
    pings: Literal["rows", "columns"] | None = Field(None, description="Sonar: how a waterfall's pings lie.")
    channel_pair: int | None = Field(None, description="Sonar: which frequency of an XTF file, from 1.")
    preview: bool | None = Field(None, description="Sonar: put small pictures into the JSON.")


@router.post(
    "/v1/models/{name}/scan",
    response_model=RecordingReply | dict[str, Any],
    responses={
        200: {
            "description": "JSON, or a file in the format asked for.",
            "content": {"text/*": {}, "image/*": {}},
        }
    },
    openapi_extra={
        "parameters": query_parameters(ScanQuery),
        "requestBody": {"required": True, "content": UPLOAD_CONTENT},
    },
)
async def scan(name: str, request: Request) -> Response:
    """Timed detections in one recording, or the seabed map of one sonar file.

    Send it as the body or as the form part `file`. Hanging up stops the scan.
    """
    service, model, query = (
        service_of(request),
        await model_for(request, name),
        read_query(request, ScanQuery),
    )
    options = cast(ScanOptions, query.model_dump(exclude_unset=True, exclude={"format", "name"}))
    limits = dataclasses.replace(service.limits, max_audio_seconds=service.settings.max_scan_seconds)
    # The first scan of each kind imports its decoders, which would hold up the event loop.
    scanner = await asyncio.to_thread(scanner_for, model, options, limits)
    format = await asyncio.to_thread(scanner.format_named, query.format)
    service.scans.check_room()
    async with uploads(request, service.settings, service.settings.max_scan_bytes) as files:
        if len(files) > 1:
            raise InputError(f"a scan takes one file, and the form has {len(files)}", "too_many_files")
        file_name = query.name or getattr(files[0], "filename", None)
        content = await service.scans.run(
            request, lambda: scanner.scan(files[0], file_name).render(query.format)
        )
    if query.format == "json":
        return Response(content, media_type=format.media_type)
    saved_as = format.result_name(re.split(r"[/\\]", file_name or "scan")[-1][:_LONGEST_NAME])
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(saved_as, '', errors='replace')}"}
    return Response(content, headers=headers, media_type=format.media_type)
