"""Call the prediction route directly. FastAPI's routing costs more than the answer to one reading."""

from typing import cast

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from fieldsense.errors import FieldsenseError
from fieldsense.service.replies import error_reply
from fieldsense.service.routes.predict import predict, router

_ROUTE = cast(Route, router.routes[0])


class Shortcut:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("method") == "POST" and (match := _ROUTE.path_regex.fullmatch(scope["path"])):
            scope["route"] = _ROUTE
            try:
                app = await predict(match["name"], Request(scope, receive))
            except FieldsenseError as error:
                app = error_reply(scope["path"], error)
        await app(scope, receive, send)
