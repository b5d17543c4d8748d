"""What the routes of projects share: access, threads, JSON bodies and the reply for a project."""

import asyncio
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

from fastapi import Request
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from fieldsense.errors import FieldsenseError, InputError, NotFoundError
from fieldsense.options import Options
from fieldsense.projects.annotations import label_counts
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    LabelCount,
    TrainingProgress,
    Version,
)
from fieldsense.projects.trainer import training_state
from fieldsense.projects.versions import versions_of
from fieldsense.projects.workspace import Workspace
from fieldsense.service.access import is_trusted
from fieldsense.service.replies import without_folders
from fieldsense.service.routes.models import Presentation, presentation
from fieldsense.service.routes.schemas import (
    described,
    first_fault,
    query_options,
)
from fieldsense.service.state import service_of
from fieldsense.service.uploads import Upload

Value = TypeVar("Value")
Chosen = TypeVar("Chosen", bound=Options)
_MAX_JSON_BYTES = 1 << 20
_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
_Origin = TypedDict("_Origin", {"from": str | None})


class ProjectReply(_Origin):
    name: str
    domain: str
    input: str
    files: int
    bytes: int
    labels: list[LabelCount]
    training: bool
    progress: TrainingProgress | None
    error: str | None
    versions: list[Version]
    published: str | None
    page: Presentation | None


def describe(project: Project) -> ProjectReply:
    # In this order, so that a training that has ended always shows its version.
    (progress, error), (files, annotations) = training_state(project), project.contents()
    return {
        "name": project.name,
        "domain": project.domain,
        "input": project.input,
        "from": project.base,
        "files": len(files),
        "bytes": sum(each["bytes"] for each in files),
        "labels": label_counts(annotations),
        "training": progress is not None,
        "progress": progress,
        "error": without_folders(error),
        "versions": [
            {**each, "warnings": without_folders(each["warnings"])} for each in versions_of(project)
        ],
        "published": project.state()["published"],
        "page": presentation(project.domain),
    }


def workspace_of(request: Request) -> Workspace:
    service = service_of(request)
    if not service.settings.projects:
        raise FieldsenseError("projects are switched off by FIELDSENSE_PROJECTS", "projects_off")
    if not is_trusted(request):
        raise FieldsenseError(
            "except on the server's own loopback address, projects need FIELDSENSE_API_KEY to be set",
            "projects_off",
        )
    return service.workspace


async def project_of(request: Request, name: str) -> Project:
    return await asyncio.to_thread(Project.named, workspace_of(request), name)


async def on_a_thread(request: Request, name: str, work: Callable[[Project], Value]) -> Value:
    """For work on the database alone, which must not wait behind the decoding of files."""
    return await asyncio.to_thread(work, await project_of(request, name))


async def in_the_queue(request: Request, name: str, work: Callable[..., Value], *arguments: Any) -> Value:
    """`work(project, *arguments, limits)` in the projects' queue."""
    service, project = service_of(request), await project_of(request, name)
    return await service.projects.run(request, partial(work, project, *arguments, service.scan_limits))


def json_body(kind: type) -> dict[str, Any]:
    return described({"application/json": {"schema": _adapter(kind).json_schema()}})


async def read_json(request: Request, kind: type[Value]) -> Value:
    async with Upload(request, None, _MAX_JSON_BYTES) as [body, *_]:
        body.seek(0)
        try:
            return cast(Value, _adapter(cast(Any, kind)).validate_json(body.read() or b"{}"))
        except ValidationError as error:
            raise InputError(f"the JSON is invalid: {first_fault(error)}", "invalid_json") from None


def read_query(request: Request, kind: type[Chosen]) -> Chosen:
    return kind(**query_options(request, kind.declared()))


def id_in(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise NotFoundError(f"an id is a whole number, not {text[:40]!r}")
    return int(text)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    checked = type(kind)(kind.__name__, (kind,), {"__module__": __name__})
    return TypeAdapter(with_config(_STRICT)(checked))
