"""Projects: a user's files, labels and model versions."""

import asyncio
import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, BinaryIO, NotRequired, TypeVar, cast

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from starlette.responses import StreamingResponse
from typing_extensions import TypedDict

from fieldsense.birdnet.predictor import NAME as BIRDNET
from fieldsense.domains import DOMAIN_NAMES, domain_named
from fieldsense.errors import FieldsenseError, InputError, NotFoundError, UsageError
from fieldsense.model.loading import load
from fieldsense.options import Options, option
from fieldsense.projects import media, review
from fieldsense.projects.exchange import LABEL_SUFFIXES, FilesByName, Imported, import_labels, zipped_export
from fieldsense.projects.project import Project, label_counts
from fieldsense.projects.records import (
    Annotation,
    Answer,
    File,
    LabelCount,
    Region,
    TrainingProgress,
    Version,
    checked_label,
    checked_name,
)
from fieldsense.projects.trainer import cancel_training, start_training, training_state
from fieldsense.projects.workspace import Workspace
from fieldsense.service.access import is_trusted
from fieldsense.service.replies import attachment, error_content, json_reply, shortage_behind, without_folders
from fieldsense.service.routes.models import Presentation, presentation
from fieldsense.service.routes.schemas import (
    ERRORS,
    UPLOAD_CONTENT,
    ErrorReply,
    described,
    first_fault,
    query_options,
)
from fieldsense.service.state import service_of
from fieldsense.service.uploads import Upload

Value = TypeVar("Value")
Chosen = TypeVar("Chosen", bound=Options)

router = APIRouter(prefix="/v1/projects", tags=["projects"], responses=ERRORS)

_MAX_JSON_BYTES = 1 << 20
_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
# Another site's page may not show them, even without reading them.
_MEDIA_HEADERS = {"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "private, no-cache"}

NewProject = TypedDict(
    "NewProject", {"name": str, "domain": NotRequired[str], "from": NotRequired[str | None]}
)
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


class Refused(ErrorReply):
    name: str


class Search(Region):
    top: NotRequired[Annotated[int, Field(ge=1, le=1000)]]


class Publication(TypedDict):
    version: NotRequired[str | None]


@dataclass(frozen=True, kw_only=True)
class _Deletion(Options):
    confirm: str | None = option(None, "the project's name again")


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


@dataclass(frozen=True, kw_only=True)
class _OfFile(Options):
    file: int | None = option(None, "only those of the file with this id")


@dataclass(frozen=True, kw_only=True)
class _Review(Options):
    top: int = option(10, "how many items", low=1, high=200)
    label: str | None = option(None, "only items that may be this label")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    checked = type(kind)(kind.__name__, (kind,), {"__module__": __name__})
    return TypeAdapter(with_config(_STRICT)(checked))


def _json_body(kind: type) -> dict[str, Any]:
    return described({"application/json": {"schema": _adapter(kind).json_schema()}})


@router.get("")
async def list_projects(request: Request) -> dict[str, list[ProjectReply]]:
    workspace = _workspace(request)

    def describe_all() -> Iterator[ProjectReply]:
        for project in Project.all_in(workspace):
            # Another tab may delete it meanwhile.
            with suppress(NotFoundError):
                yield _describe(project)

    return {"projects": await asyncio.to_thread(list, describe_all())}


@router.post("", status_code=201, response_model=ProjectReply, openapi_extra=_json_body(NewProject))
async def create_project(request: Request) -> Response:
    """Make a project for a `domain`, or one that adds to the served model that `from` names."""
    workspace, registry = _workspace(request), service_of(request).registry
    asked = await _read_json(request, NewProject)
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
        return _describe(
            Project.create(workspace, name, domain, (base or load(domain)).predictor.input_kind, base)
        )

    return json_reply(await asyncio.to_thread(create), 201)


@router.get("/{name}")
async def show_project(name: str, request: Request) -> ProjectReply:
    """Its labels and versions, and how a training is getting on."""
    return await _briefly(request, name, _describe)


@router.delete("/{name}", status_code=204, openapi_extra=described(None, _Deletion.declared()))
async def delete_project(name: str, request: Request) -> Response:
    """Delete its files, labels and versions for good, and stop serving its model."""
    project = await _project(request, name)
    if _query(request, _Deletion).confirm != name:
        raise UsageError(f"this deletes all of the project for good: add ?confirm={name}", "confirm_needed")
    await asyncio.to_thread(project.delete)
    await service_of(request).registry.catch_up()
    return Response(status_code=204)


@router.post("/{name}/files", openapi_extra=described(UPLOAD_CONTENT, _Addition.declared()))
async def add_files(name: str, request: Request) -> list[File | Imported | Refused]:
    """Add recordings or images, and import the labels in tables or polygons. A bad part spoils no other."""
    service, project, query = service_of(request), await _project(request, name), _query(request, _Addition)
    label = None if query.label is None else checked_label(query.label)

    known_files = cache(lambda: FilesByName(project.contents()[0]))

    def add(content: BinaryIO, called: str) -> File | Imported | FieldsenseError:
        try:
            if called.lower().endswith(LABEL_SUFFIXES):
                return import_labels(project, called, {**by_name, called: content}, known_files())
            file = review.add_file(project, content, called, service.scan_limits)
            if label:
                file["labels"] = [project.annotate([{"file": file["id"], "label": label}])[0]["label"]]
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
    return {"files": (await _briefly(request, name, Project.contents))[0]}


@router.delete("/{name}/files/{file}", status_code=204)
async def delete_file(name: str, file: str, request: Request) -> Response:
    """Its annotations go with it."""
    await _briefly(request, name, lambda project: project.delete_file(_id(file)))
    return Response(status_code=204)


@router.get(
    "/{name}/files/{file}/audio", response_class=Response, openapi_extra=described(None, _Excerpt.declared())
)
async def file_audio(name: str, file: str, request: Request) -> Response:
    """Up to a minute of a recording, as a mono WAV."""
    region: Any = {"file": _id(file), **query_options(request, _Excerpt.declared())}
    content = await _at_length(request, name, media.excerpt_wav, region)
    return Response(content, headers=_MEDIA_HEADERS, media_type="audio/wav")


@router.get(
    "/{name}/files/{file}/image", response_class=Response, openapi_extra=described(None, _Picture.declared())
)
async def file_image(name: str, file: str, request: Request) -> Response:
    """A photo or mosaic, or a box of it, as a JPEG."""
    query = _query(request, _Picture)
    region = {"file": _id(file), **({"box": query.box} if query.box else {})}
    content = await _at_length(request, name, media.picture_jpeg, region, query.side)
    return Response(content, headers=_MEDIA_HEADERS, media_type="image/jpeg")


@router.get("/{name}/annotations", openapi_extra=described(None, _OfFile.declared()))
async def list_annotations(name: str, request: Request) -> dict[str, list[Annotation]]:
    """Those in force: the newest about each region and label."""
    (_, annotations), file = await _briefly(request, name, Project.contents), _query(request, _OfFile).file
    return {"annotations": [each for each in annotations if file in (None, each["file"])]}


@router.post(
    "/{name}/annotations", status_code=201, response_model=Annotation, openapi_extra=_json_body(Answer)
)
async def annotate(name: str, request: Request) -> Response:
    """Say that a label is in a region or, with `present` false, that it is not. A 201 means it is saved."""
    project, answer = await _project(request, name), await _read_json(request, Answer)
    return json_reply((await asyncio.to_thread(project.annotate, [answer]))[0], 201)


@router.delete("/{name}/annotations/{annotation}", status_code=204)
async def delete_annotation(name: str, annotation: str, request: Request) -> Response:
    """Undo an answer. An older one about the same region comes back."""
    await _briefly(request, name, lambda project: project.delete_annotation(_id(annotation)))
    return Response(status_code=204)


@router.post("/{name}/search", openapi_extra=_json_body(Search))
async def search(name: str, request: Request) -> dict[str, list[review.Match]]:
    """The project's windows, tiles or photos that are most like a region. It needs no labels."""
    _workspace(request)
    asked = await _read_json(request, Search)
    return {"matches": await _at_length(request, name, review.search, asked, asked.get("top", 20))}


@router.get("/{name}/review", openapi_extra=described(None, _Review.declared()))
async def review_queue(name: str, request: Request) -> review.Queue:
    """What to label next, and the figures of a quick fit to all answers so far."""
    query = _query(request, _Review)
    return await _at_length(request, name, review.review_queue, query.top, query.label)


@router.get("/{name}/figures")
async def figures(name: str, request: Request) -> review.Figures:
    """The held-out figures of a quick fit to all answers so far, and which label needs more."""
    queue = await _at_length(request, name, review.review_queue, 0, None)
    return {"held_out": queue["held_out"], "advice": queue["advice"], "needs_more": queue["needs_more"]}


@router.post("/{name}/train", status_code=202, response_model=ProjectReply)
async def train(name: str, request: Request) -> Response:
    """Start to train a new version. The project's `training` is true until it ends."""
    await _briefly(request, name, start_training)
    return json_reply(await show_project(name, request), 202)


@router.delete("/{name}/train", status_code=204)
async def cancel(name: str, request: Request) -> Response:
    await _briefly(request, name, cancel_training)
    return Response(status_code=204)


@router.post("/{name}/publish", openapi_extra=_json_body(Publication))
async def publish(name: str, request: Request) -> ProjectReply:
    """Serve a version, or else the newest, as the model of the project's name."""
    project, asked = await _project(request, name), await _read_json(request, Publication)
    registry = service_of(request).registry
    if registry.hides_published(project.name):
        raise FieldsenseError(
            f"a file in the folder of models has the name {name!r}: rename it", "name_taken"
        )
    await asyncio.to_thread(project.publish, asked.get("version"))
    await registry.catch_up()
    return await asyncio.to_thread(_describe, project)


@router.delete("/{name}/publish", status_code=204)
async def unpublish(name: str, request: Request) -> Response:
    await _briefly(request, name, Project.unpublish)
    await service_of(request).registry.catch_up()
    return Response(status_code=204)


@router.get("/{name}/versions/{version}", response_class=Response)
async def download_version(name: str, version: str, request: Request) -> Response:
    """An ordinary model file."""
    content = await _briefly(request, name, lambda project: project.version_path(version).read_bytes())
    return Response(content, headers=attachment(f"{name}.safetensors"), media_type="application/octet-stream")


@router.delete("/{name}/versions/{version}", status_code=204)
async def delete_version(name: str, version: str, request: Request) -> Response:
    await _briefly(request, name, lambda project: project.delete_version(version))
    return Response(status_code=204)


@router.get("/{name}/export", response_class=Response)
async def export(name: str, request: Request) -> Response:
    """A zip of the labelled files and their labels, which `fieldsense train` reads once it is unpacked."""
    project = await _project(request, name)
    pieces = await asyncio.to_thread(zipped_export, project)
    return StreamingResponse(pieces, headers=attachment(f"{name}.zip"), media_type="application/zip")


def _describe(project: Project) -> ProjectReply:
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
        "versions": [{**each, "warnings": without_folders(each["warnings"])} for each in project.versions()],
        "published": project.state()["published"],
        "page": presentation(project.domain),
    }


def _workspace(request: Request) -> Workspace:
    service = service_of(request)
    if not service.settings.projects:
        raise FieldsenseError("projects are switched off by FIELDSENSE_PROJECTS", "projects_off")
    if not is_trusted(request):
        raise FieldsenseError(
            "except on the server's own loopback address, projects need FIELDSENSE_API_KEY to be set",
            "projects_off",
        )
    return service.workspace


async def _project(request: Request, name: str) -> Project:
    return await asyncio.to_thread(Project.named, _workspace(request), name)


async def _briefly(request: Request, name: str, work: Callable[[Project], Value]) -> Value:
    """For work on the database alone, which must not wait behind the decoding of files."""
    return await asyncio.to_thread(work, await _project(request, name))


async def _at_length(request: Request, name: str, work: Callable[..., Value], *arguments: Any) -> Value:
    """`work(project, *arguments, limits)` in the projects' queue."""
    service, project = service_of(request), await _project(request, name)
    return await service.projects.run(request, partial(work, project, *arguments, service.scan_limits))


async def _read_json(request: Request, kind: type[Value]) -> Value:
    async with Upload(request, None, _MAX_JSON_BYTES) as [body, *_]:
        body.seek(0)
        try:
            return cast(Value, _adapter(cast(Any, kind)).validate_json(body.read() or b"{}"))
        except ValidationError as error:
            raise InputError(f"the JSON is invalid: {first_fault(error)}", "invalid_json") from None


def _query(request: Request, kind: type[Chosen]) -> Chosen:
    return kind(**query_options(request, kind.declared()))


def _id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise NotFoundError(f"an id is a whole number, not {text[:40]!r}")
    return int(text)
