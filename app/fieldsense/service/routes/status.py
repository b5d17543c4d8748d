"""Health, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from fieldsense.errors import UnavailableError
from fieldsense.service.replies import json_reply
from fieldsense.service.schemas import ERRORS, Health, Readiness
from fieldsense.service.state import service_of

router = APIRouter(tags=["status"])


@router.get("/healthz", response_model=Health)
async def health() -> Response:
    """Whether the process is alive."""
    return json_reply({"status": "ok"})


@router.get("/readyz", response_model=Readiness, responses=ERRORS)
async def readiness(request: Request) -> Response:
    """Whether any model is loaded. `failed` names the models whose latest file was refused.

    This route needs no key, so with one set it names no models.
    """
    service = service_of(request)
    registry = service.registry
    if not registry.models:
        raise UnavailableError("no model is loaded", "not_ready")
    if service.settings.api_key is not None:
        return json_reply({"status": "ready"})
    return json_reply({"status": "ready", "models": list(registry.models), "failed": list(registry.failures)})


@router.get("/metrics", response_class=PlainTextResponse, responses=ERRORS)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(
        await asyncio.to_thread(service_of(request).metrics.exposition), media_type=CONTENT_TYPE_LATEST
    )
