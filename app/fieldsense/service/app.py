"""Assemble the application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from fieldsense import __version__
from fieldsense.errors import FieldsenseError
from fieldsense.service.access import OPEN_PATHS, RequireKey
from fieldsense.service.gateway import Gateway
from fieldsense.service.memory import trim_after_work
from fieldsense.service.registry import Registry
from fieldsense.service.replies import error_reply
from fieldsense.service.routes import inference, models, page, predict, scan, status
from fieldsense.service.settings import Settings
from fieldsense.service.shortcut import Shortcut
from fieldsense.service.state import Service
from fieldsense.service.tensors import HEADER_LENGTH

_ROUTES = (predict, status, models, inference, scan, page)


def create_app(settings: Settings, registry: Registry | None = None) -> ASGIApp:
    """Without a `registry` it loads the models, and raises UsageError if there are none."""
    service = Service(settings, registry or Registry.opened(settings))
    # Around FastAPI and not within it, so that a prediction passes none of its layers. The last is outermost.
    app: ASGIApp = Shortcut(_api(service))
    if settings.api_key is not None:
        app = RequireKey(app, settings.api_key.get_secret_value())
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST"),
            allow_headers=("*",),
            expose_headers=("X-Request-ID", "Retry-After", "Content-Disposition", HEADER_LENGTH),
        )
    return Gateway(app, service)


def _api(service: Service) -> FastAPI:
    api = FastAPIOffline(
        title="fieldsense",
        version=__version__,
        summary="Answers for field recordings, sonar, photos and plant readings.",
        lifespan=lambda _: _running(service),
        redoc_url=None,
        redirect_slashes=False,
        # We keep our own logs and metrics, and the check for a collector costs every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={FieldsenseError: _refuse, HTTPException: _refuse_route, Exception: _fail},
        # Its validator badge would call another host.
        swagger_ui_parameters={"validatorUrl": None},
    )
    for module in _ROUTES:
        api.include_router(module.router)
    if service.settings.api_key is not None:
        plain_schema = api.openapi
        api.openapi = lambda: _with_key(plain_schema())  # type: ignore[method-assign]
    return api


@asynccontextmanager
async def _running(service: Service) -> AsyncIterator[None]:
    chores = (service.registry.watch(), trim_after_work([service.predictions, service.scans]))
    tasks = [asyncio.create_task(chore) for chore in chores]
    yield
    for task in tasks:
        task.cancel()
    service.close()


async def _fail(request: Request, error: Exception) -> Response:
    """Leave it to the gateway, which also sees the failures outside FastAPI."""
    raise error


async def _refuse(request: Request, error: FieldsenseError) -> Response:
    return error_reply(request.scope["path"], error)


async def _refuse_route(request: Request, error: HTTPException) -> Response:
    code = HTTPStatus(error.status_code).name.lower()
    refusal = FieldsenseError(f"{error.detail}; /docs lists the routes", code)
    return error_reply(request.scope["path"], refusal, error.status_code, error.headers)


def _with_key(schema: dict[str, Any]) -> dict[str, Any]:
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - OPEN_PATHS:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"key": []}]
    return schema
