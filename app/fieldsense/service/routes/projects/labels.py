"""Annotations, search by example, and the review queue."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, NotRequired

from fastapi import APIRouter, Request, Response
from pydantic import Field

from fieldsense.options import Options, option
from fieldsense.projects import annotations, review
from fieldsense.projects.annotations import annotate
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    Annotation,
    Answer,
    Region,
)
from fieldsense.service.replies import json_reply
from fieldsense.service.routes.projects.shared import (
    id_in,
    in_the_queue,
    json_body,
    on_a_thread,
    project_of,
    read_json,
    read_query,
    workspace_of,
)
from fieldsense.service.routes.schemas import (
    ERRORS,
    described,
)

router = APIRouter(prefix="/v1/projects", tags=["projects"], responses=ERRORS)


class Search(Region):
    top: NotRequired[Annotated[int, Field(ge=1, le=1000)]]


@dataclass(frozen=True, kw_only=True)
class _OfFile(Options):
    file: int | None = option(None, "only those of the file with this id")


@dataclass(frozen=True, kw_only=True)
class _Review(Options):
    top: int = option(10, "how many items", low=1, high=200)
    label: str | None = option(None, "only items that may be this label")


@router.get("/{name}/annotations", openapi_extra=described(None, _OfFile.declared()))
async def list_annotations(name: str, request: Request) -> dict[str, list[Annotation]]:
    """Those in force: the newest about each region and label."""
    (_, in_force), file = (
        await on_a_thread(request, name, Project.contents),
        read_query(request, _OfFile).file,
    )
    return {"annotations": [each for each in in_force if file in (None, each["file"])]}


@router.post(
    "/{name}/annotations", status_code=201, response_model=Annotation, openapi_extra=json_body(Answer)
)
async def add_annotation(name: str, request: Request) -> Response:
    """Say that a label is in a region or, with `present` false, that it is not. A 201 means it is saved."""
    project, answer = await project_of(request, name), await read_json(request, Answer)
    return json_reply((await asyncio.to_thread(annotate, project, [answer]))[0], 201)


@router.delete("/{name}/annotations/{annotation}", status_code=204)
async def delete_annotation(name: str, annotation: str, request: Request) -> Response:
    """Undo an answer. An older one about the same region comes back."""
    await on_a_thread(
        request, name, lambda project: annotations.delete_annotation(project, id_in(annotation))
    )
    return Response(status_code=204)


@router.post("/{name}/search", openapi_extra=json_body(Search))
async def search(name: str, request: Request) -> dict[str, list[review.Match]]:
    """The project's windows, tiles or photos that are most like a region. It needs no labels."""
    workspace_of(request)
    asked = await read_json(request, Search)
    return {"matches": await in_the_queue(request, name, review.search, asked, asked.get("top", 20))}


@router.get("/{name}/review", openapi_extra=described(None, _Review.declared()))
async def review_queue(name: str, request: Request) -> review.Queue:
    """What to label next, and the figures of a quick fit to all answers so far."""
    query = read_query(request, _Review)
    return await in_the_queue(request, name, review.review_queue, query.top, query.label)


@router.get("/{name}/figures")
async def figures(name: str, request: Request) -> review.Figures:
    """The held-out figures of a quick fit to all answers so far, and which label needs more."""
    queue = await in_the_queue(request, name, review.review_queue, 0, None)
    return {"held_out": queue["held_out"], "advice": queue["advice"], "needs_more": queue["needs_more"]}
