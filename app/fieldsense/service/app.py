"""Assemble the application."""

import asyncio
import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib import import_module
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from fieldsense import __version__
from fieldsense.errors import FieldsenseError
from fieldsense.service.access import OPEN_PATHS, Access
from fieldsense.service.executor import trim_memory_after_work
from fieldsense.service.gateway import Gateway
from fieldsense.service.registry import Registry
from fieldsense.service.replies import error_reply, json_reply, shortage_behind
from fieldsense.service.routes import predict, status
from fieldsense.service.routes.schemas import HEADER_LENGTH
from fieldsense.service.settings import Settings
from fieldsense.service.state import Service
from fieldsense.service.uploads import end_stalled_uploads

# Loaded by the first request that is no prediction or health check, so that the start is quick.
_LATER_ROUTES = (
    *("models", "scan", "convert", "inference", "downloads", "page"),
    *("projects.overview", "projects.files", "projects.labels", "projects.versions"),
)


def create_app(settings: Settings, registry: Registry | None = None) -> ASGIApp:
    """The ASGI application. Without a `registry` it loads the models, or raises UsageError."""
    service = Service(settings, registry or Registry.opened(settings))
    app: ASGIApp = Access(Dispatcher(_documented(service)), settings)
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("X-Request-ID", "Retry-After", "Content-Disposition", HEADER_LENGTH),
        )
    return Gateway(app, service)


class Dispatcher:
    """Calls every endpoint directly, since FastAPI's dependency injection costs more than a small prediction.

    An endpoint is an `async def` of `request` and its path's parameters. It returns a Response or JSON.
    What matches no endpoint goes to `api`, which serves the web and OpenAPI pages, or words the 404.
    """

    def __init__(self, api: FastAPI) -> None:
        self._api, self._later, self._loading = api, list(_LATER_ROUTES), asyncio.Lock()
        self._routes: list[tuple[APIRoute, tuple[str, ...]]] = []
        for module in (predict, status):
            self._add(module.router)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app: ASGIApp = self._api
        found = self._match(scope)
        if not found and self._later and scope["type"] == "http":
            async with self._loading:
                while self._later:
                    module = await asyncio.to_thread(import_module, f"{__package__}.routes.{self._later[0]}")
                    self._add(module.router)
                    self._later.pop(0)
            found = self._match(scope)
        if found:
            given = {"request": Request(scope, receive), **scope["path_params"]}
            try:
                reply = await scope["route"].endpoint(*[given[name] for name in found[1]])
                app = reply if isinstance(reply, Response) else json_reply(reply)
            except Exception as error:
                if not isinstance(refusal := shortage_behind(error) or error, FieldsenseError):
                    raise
                app = error_reply(scope["path"], refusal)
                # Its traceback holds this frame, and the cycle would keep the input in memory.
                del refusal
        await app(scope, receive, send)

    def _add(self, router: APIRouter) -> None:
        self._api.include_router(router)
        for route in router.routes:
            if router.include_in_schema and isinstance(route, APIRoute):
                self._routes.append((route, tuple(inspect.signature(route.endpoint).parameters)))

    def _match(self, scope: Scope) -> tuple[APIRoute, tuple[str, ...]] | None:
        for route, names in self._routes:
            if scope.get("method") in (route.methods or ()) and (
                match := route.path_regex.fullmatch(scope["path"])
            ):
                scope["route"], scope["path_params"] = route, match.groupdict()
                return route, names
        return None


def _documented(service: Service) -> FastAPI:
    api = FastAPIOffline(
        title="fieldsense",
        version=__version__,
        summary="Answers for field recordings, sonar, photos and plant readings.",
        lifespan=lambda _: _running(service),
        redoc_url=None,
        redirect_slashes=False,
        # We keep our own logs and metrics.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _refuse_route},
        # Its validator badge would call another host.
        swagger_ui_parameters={"validatorUrl": None},
    )
    if service.settings.api_key is not None:
        plain_schema = api.openapi
        api.openapi = lambda: _with_key(plain_schema())  # type: ignore[method-assign]
    return api


@asynccontextmanager
async def _running(service: Service) -> AsyncIterator[None]:
    chores = service.registry.watch(), trim_memory_after_work(service.executors), end_stalled_uploads(service)
    tasks = [asyncio.create_task(chore) for chore in chores]
    yield
    for task in tasks:
        task.cancel()
    for executor in service.executors:
        executor.close()


async def _refuse_route(request: Request, error: HTTPException) -> Response:
    refusal = FieldsenseError(
        f"{error.detail}; /docs lists the routes", HTTPStatus(error.status_code).name.lower()
    )
    return error_reply(request.scope["path"], refusal, error.status_code, error.headers)


def _with_key(schema: dict[str, Any]) -> dict[str, Any]:
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - OPEN_PATHS:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"key": []}]
    return schema
