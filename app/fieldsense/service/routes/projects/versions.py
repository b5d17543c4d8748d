"""Train, publish and download a project's models."""

import asyncio
from typing import NotRequired

from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from fieldsense.errors import FieldsenseError
from fieldsense.projects import versions
from fieldsense.projects.trainer import cancel_training, start_training
from fieldsense.service.replies import attachment, json_reply
from fieldsense.service.routes.projects.shared import (
    ProjectReply,
    describe,
    json_body,
    on_a_thread,
    project_of,
    read_json,
)
from fieldsense.service.routes.schemas import (
    ERRORS,
)
from fieldsense.service.state import service_of

router = APIRouter(prefix="/v1/projects", tags=["projects"], responses=ERRORS)


class Publication(TypedDict):
    version: NotRequired[str | None]


@router.post("/{name}/train", status_code=202, response_model=ProjectReply)
async def train(name: str, request: Request) -> Response:
    """Start to train a new version. The project's `training` is true until it ends."""
    await on_a_thread(request, name, start_training)
    return json_reply(await on_a_thread(request, name, describe), 202)


@router.delete("/{name}/train", status_code=204)
async def cancel(name: str, request: Request) -> Response:
    await on_a_thread(request, name, cancel_training)
    return Response(status_code=204)


@router.post("/{name}/publish", openapi_extra=json_body(Publication))
async def publish(name: str, request: Request) -> ProjectReply:
    """Serve a version, or else the newest, as the model of the project's name."""
    project, asked = await project_of(request, name), await read_json(request, Publication)
    registry = service_of(request).registry
    if registry.hides_published(project.name):
        raise FieldsenseError(
            f"a file in the folder of models has the name {name!r}: rename it", "name_taken"
        )
    await asyncio.to_thread(versions.publish, project, asked.get("version"))
    await registry.catch_up()
    return await asyncio.to_thread(describe, project)


@router.delete("/{name}/publish", status_code=204)
async def unpublish(name: str, request: Request) -> Response:
    await on_a_thread(request, name, versions.unpublish)
    await service_of(request).registry.catch_up()
    return Response(status_code=204)


@router.get("/{name}/versions/{version}", response_class=Response)
async def download_version(name: str, version: str, request: Request) -> Response:
    """An ordinary model file."""
    content = await on_a_thread(
        request, name, lambda project: versions.version_path(project, version).read_bytes()
    )
    return Response(content, headers=attachment(f"{name}.safetensors"), media_type="application/octet-stream")


@router.delete("/{name}/versions/{version}", status_code=204)
async def delete_version(name: str, version: str, request: Request) -> Response:
    await on_a_thread(request, name, lambda project: versions.delete_version(project, version))
    return Response(status_code=204)
