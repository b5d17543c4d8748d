"""The pretrained networks that are downloaded on demand."""

import asyncio

from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from fieldsense import downloads
from fieldsense.birdnet.predictor import NAME as BIRDNET
from fieldsense.errors import FieldsenseError, NotFoundError
from fieldsense.service.access import is_trusted
from fieldsense.service.replies import json_reply, without_folders
from fieldsense.service.routes.schemas import ERRORS
from fieldsense.service.state import service_of

router = APIRouter(tags=["models"], responses=ERRORS)


class Download(downloads.DownloadStatus):
    models: list[str]


class DownloadList(TypedDict):
    allowed: bool
    downloads: list[Download]


@router.get("/v1/downloads")
async def list_downloads(request: Request) -> DownloadList:
    """Each network's licence and progress, and the served models that need it."""
    found = [await _download(request, name) for name in _names(request)]
    return {"allowed": is_trusted(request), "downloads": found}


@router.post("/v1/downloads/{name}", status_code=202, response_model=Download)
async def start_download(name: str, request: Request) -> Response:
    """Start a download, and so accept its licence. It needs the key or, if none is set, loopback."""
    if not is_trusted(request):
        raise FieldsenseError(
            "from here a download needs FIELDSENSE_API_KEY; or run `fieldsense fetch` on the server",
            "downloads_off",
        )
    if name not in _names(request):
        raise NotFoundError(f"this service downloads only {', '.join(_names(request))}")
    await asyncio.to_thread(downloads.start, name)
    return json_reply(await _download(request, name), 202)


def _names(request: Request) -> list[str]:
    """A service of the user's own models alone would not serve BirdNET."""
    return [name for name in downloads.NAMES if name != BIRDNET or service_of(request).registry.with_birdnet]


async def _download(request: Request, name: str) -> Download:
    status, registry = await asyncio.to_thread(downloads.status, name), service_of(request).registry
    if name == BIRDNET and status["state"] == "ready" and name not in registry.models:
        await registry.catch_up()
    models = [called for called, model in registry.models.items() if name in downloads.needed_by(model.card)]
    return {**status, "error": without_folders(status["error"]), "models": models}
