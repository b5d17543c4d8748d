"""Health, readiness and metrics."""

import asyncio
from typing import NotRequired

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse
from typing_extensions import TypedDict

from fieldsense.errors import UnavailableError
from fieldsense.service.access import HAS_KEY
from fieldsense.service.routes.schemas import ERRORS
from fieldsense.service.state import service_of

router = APIRouter(tags=["status"])


class Status(TypedDict):
    status: str
    models: NotRequired[list[str]]
    failed: NotRequired[list[str]]


@router.get("/healthz")
async def health() -> Status:
    """Whether the process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=ERRORS)
async def readiness(request: Request) -> Status:
    """Whether any model is loaded. `failed` names the models whose latest file was refused.

    This route needs no key, so where one is set it names models only to callers who send it.
    """
    service = service_of(request)
    if not service.registry.models:
        raise UnavailableError("no model is loaded", "not_ready")
    if service.settings.api_key is not None and not request.scope[HAS_KEY]:
        return {"status": "ready"}
    return {
        "status": "ready",
        "models": list(service.registry.models),
        "failed": list(service.registry.failures),
    }


@router.get("/metrics", response_class=PlainTextResponse, responses=ERRORS)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(
        await asyncio.to_thread(service_of(request).metrics.exposition), media_type=CONTENT_TYPE_LATEST
    )
