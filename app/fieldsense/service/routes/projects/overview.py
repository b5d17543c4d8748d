"""Make, show, export and delete projects."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NotRequired

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse
from typing_extensions import TypedDict

from fieldsense.birdnet.predictor import NAME as BIRDNET
from fieldsense.domains import DOMAIN_NAMES, domain_named
from fieldsense.errors import FieldsenseError, NotFoundError, UsageError
from fieldsense.model.loading import load
from fieldsense.options import Options, option
from fieldsense.projects.exchange import zipped_export
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    checked_name,
)
from fieldsense.service.replies import attachment, json_reply
from fieldsense.service.routes.projects.shared import (
    ProjectReply,
    describe,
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
from fieldsense.service.state import service_of

router = APIRouter(prefix="/v1/projects", tags=["projects"], responses=ERRORS)
NewProject = TypedDict(
    "NewProject", {"name": str, "domain": NotRequired[str], "from": NotRequired[str | None]}
)


@dataclass(frozen=True, kw_only=True)
class _Deletion(Options):
    confirm: str | None = option(None, "the project's name again")


@router.get("")
async def list_projects(request: Request) -> dict[str, list[ProjectReply]]:
    workspace = workspace_of(request)

    def describe_all() -> Iterator[ProjectReply]:
        for project in Project.all_in(workspace):
            # Another tab may delete it meanwhile.
            with suppress(NotFoundError):
                yield describe(project)

    return {"projects": await asyncio.to_thread(list, describe_all())}


@router.post("", status_code=201, response_model=ProjectReply, openapi_extra=json_body(NewProject))
async def create_project(request: Request) -> Response:
    """Make a project for a `domain`, or one that adds to the served model that `from` names."""
    workspace, registry = workspace_of(request), service_of(request).registry
    asked = await read_json(request, NewProject)
    name = checked_name(asked["name"])
    base = registry.get(origin) if (origin := asked.get("from")) else None
    domain = asked.get("domain") or (base.card["domain"] if base else "")
    if base and base.card["domain"] != domain:
        raise UsageError(f"the model {base.name} is of the domain {base.card['domain']}, not {domain[:80]}")
    if name.casefold() in {
        each.casefold() for each in (*registry.models, *registry.failures, *DOMAIN_NAMES, BIRDNET)
    }:
        raise FieldsenseError(f"a model has the name {name!r}: choose another", "name_taken")

    def create() -> ProjectReply:
        if domain_named(domain).job == "forecasting":
            raise UsageError(
                f"{domain} learns from a table and needs no labels: use `fieldsense train {domain}`"
            )
        return describe(
            Project.create(workspace, name, domain, (base or load(domain)).predictor.input_kind, base)
        )

    return json_reply(await asyncio.to_thread(create), 201)


@router.get("/{name}")
async def show_project(name: str, request: Request) -> ProjectReply:
    """Its labels and versions, and how a training is getting on."""
    return await on_a_thread(request, name, describe)


@router.delete("/{name}", status_code=204, openapi_extra=described(None, _Deletion.declared()))
async def delete_project(name: str, request: Request) -> Response:
    """Delete its files, labels and versions for good, and stop serving its model."""
    project = await project_of(request, name)
    if read_query(request, _Deletion).confirm != name:
        raise UsageError(f"this deletes all of the project for good: add ?confirm={name}", "confirm_needed")
    await asyncio.to_thread(project.delete)
    await service_of(request).registry.catch_up()
    return Response(status_code=204)


@router.get("/{name}/export", response_class=Response)
async def export(name: str, request: Request) -> Response:
    """A zip of the labelled files and their labels, which `fieldsense train` reads once it is unpacked."""
    project = await project_of(request, name)
    pieces = await asyncio.to_thread(zipped_export, project)
    return StreamingResponse(pieces, headers=attachment(f"{name}.zip"), media_type="application/zip")
