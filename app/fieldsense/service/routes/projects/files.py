"""Add a project's files, and give their sound and pictures."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO, cast

from fastapi import APIRouter, Request, Response

from fieldsense.errors import FieldsenseError, UsageError
from fieldsense.options import Options, option
from fieldsense.projects import files, media
from fieldsense.projects.annotations import annotate
from fieldsense.projects.exchange import LABEL_SUFFIXES, FilesByName, Imported, import_labels
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    File,
    checked_label,
)
from fieldsense.projects.windows import add_file
from fieldsense.service.replies import error_content, shortage_behind
from fieldsense.service.routes.projects.shared import (
    id_in,
    in_the_queue,
    on_a_thread,
    project_of,
    read_query,
)
from fieldsense.service.routes.schemas import (
    ERRORS,
    UPLOAD_CONTENT,
    ErrorReply,
    described,
    query_options,
)
from fieldsense.service.state import service_of
from fieldsense.service.uploads import Upload

router = APIRouter(prefix="/v1/projects", tags=["projects"], responses=ERRORS)
# Another site's page may not show them, even without reading them.
_MEDIA_HEADERS = {"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "private, no-cache"}


class Refused(ErrorReply):
    name: str


@dataclass(frozen=True, kw_only=True)
class _Addition(Options):
    label: str | None = option(None, "the label of each file as a whole")
    name: str | None = option(None, "the name of a file that is sent as the body")


@dataclass(frozen=True, kw_only=True)
class _Excerpt(Options):
    start: float | None = option(None, "in seconds (default: 0)", low=0, high=1e9)
    end: float | None = option(None, "in seconds (default: a minute later)", low=0, high=1e9)


def _box(texts: Sequence[str]) -> tuple[int, ...]:
    with suppress(ValueError, OverflowError):
        if len(edges := tuple(round(float(each)) for each in texts[-1].split(","))) == 4:
            return edges
    raise UsageError("box must be four numbers of pixels: left,top,right,bottom")


@dataclass(frozen=True, kw_only=True)
class _Picture(Options):
    side: int = option(1600, "the longest side in pixels, at most", low=16, high=4096)
    box: str | None = option(None, "only these pixels: left,top,right,bottom", parse=_box)


@router.post("/{name}/files", openapi_extra=described(UPLOAD_CONTENT, _Addition.declared()))
async def add_files(name: str, request: Request) -> list[File | Imported | Refused]:
    """Add recordings or images, and import the labels in tables or polygons. A bad part spoils no other."""
    service, project, query = (
        service_of(request),
        await project_of(request, name),
        read_query(request, _Addition),
    )
    label = None if query.label is None else checked_label(query.label)

    known_files = cache(lambda: FilesByName(project.files()))

    def add(content: BinaryIO, called: str) -> File | Imported | FieldsenseError:
        try:
            if called.lower().endswith(LABEL_SUFFIXES):
                return import_labels(project, called, {**by_name, called: content}, known_files())
            file = add_file(project, content, called, service.scan_limits)
            if label:
                file["labels"] = [annotate(project, [{"file": file["id"], "label": label}])[0]["label"]]
        except (FieldsenseError, MemoryError, OSError) as error:
            if not isinstance(refusal := shortage_behind(error) or copy.copy(error), FieldsenseError):
                raise
            return refusal
        return file

    async with Upload(request, service.projects, service.settings.max_scan_bytes) as parts:
        names = [getattr(part, "filename", None) or query.name or "upload" for part in parts]
        by_name = dict(zip(names, parts, strict=True))
        # Labels go last, since their files may be later parts.
        order = sorted(range(len(parts)), key=lambda place: names[place].lower().endswith(LABEL_SUFFIXES))
        done = await service.projects.run(request, lambda: {at: add(parts[at], names[at]) for at in order})
    outcomes = [done[place] for place in range(len(names))]
    if all(isinstance(each, FieldsenseError) for each in outcomes):
        raise cast(FieldsenseError, outcomes[0])
    return [
        cast(Refused, {"name": called, **error_content(each)}) if isinstance(each, FieldsenseError) else each
        for called, each in zip(names, outcomes, strict=True)
    ]


@router.get("/{name}/files")
async def list_files(name: str, request: Request) -> dict[str, list[File]]:
    return {"files": (await on_a_thread(request, name, Project.contents))[0]}


@router.delete("/{name}/files/{file}", status_code=204)
async def delete_file(name: str, file: str, request: Request) -> Response:
    """Its annotations go with it."""
    await on_a_thread(request, name, lambda project: files.delete_file(project, id_in(file)))
    return Response(status_code=204)


@router.get(
    "/{name}/files/{file}/audio", response_class=Response, openapi_extra=described(None, _Excerpt.declared())
)
async def file_audio(name: str, file: str, request: Request) -> Response:
    """Up to a minute of a recording, as a mono WAV."""
    region: Any = {"file": id_in(file), **query_options(request, _Excerpt.declared())}
    content = await in_the_queue(request, name, media.excerpt_wav, region)
    return Response(content, headers=_MEDIA_HEADERS, media_type="audio/wav")


@router.get(
    "/{name}/files/{file}/image", response_class=Response, openapi_extra=described(None, _Picture.declared())
)
async def file_image(name: str, file: str, request: Request) -> Response:
    """A photo or mosaic, or a box of it, as a JPEG."""
    query = read_query(request, _Picture)
    region = {"file": id_in(file), **({"box": query.box} if query.box else {})}
    content = await in_the_queue(request, name, media.picture_jpeg, region, query.side)
    return Response(content, headers=_MEDIA_HEADERS, media_type="image/jpeg")
