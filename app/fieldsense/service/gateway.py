"""What every request passes through: its id, its errors, its log line and its metrics."""

import asyncio
import logging
import random
import re
import time
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fieldsense.errors import FieldsenseError
from fieldsense.service.logs import log, logger, request_id
from fieldsense.service.replies import error_reply
from fieldsense.service.state import SERVICE, Service

BODY_READ = "body_read"
"""The scope's key that is true once the whole body has been received."""

_LINGER_S = 10
_ID_HEADER = b"x-request-id"
_PLAIN_ID = re.compile(rb"[\w.:-]{1,64}")
_HUNG_UP = 499
_POLLED = ("/healthz", "/readyz", "/metrics", "/v2/health/live", "/v2/health/ready")


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        scope[SERVICE] = self._service
        started = time.perf_counter()
        identifier = header(scope, _ID_HEADER)
        if not _PLAIN_ID.fullmatch(identifier):
            identifier = b"%016x" % random.getrandbits(64)
        token = request_id.set(identifier.decode())
        status = _HUNG_UP

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = ((_ID_HEADER, identifier), (b"x-content-type-options", b"nosniff"))
                message["headers"] = [*message["headers"], *marks]
            elif status >= 400 and _would_be_reset(scope) and not message.get("more_body"):
                await send({**message, "more_body": True})
                await _discard_body(receive)
                message = {"type": "http.response.body"}
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception:
            logger.exception("request failed")
            if status == _HUNG_UP:
                fault = FieldsenseError(
                    f"the service failed; its log has request {identifier.decode()}", "internal"
                )
                await error_reply(scope["path"], fault, 500)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - started)
            request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, not the path: a caller's text stays out of labels and logs.
        route = getattr(scope.get("route"), "path", "other")
        self._service.metrics.count_request(route, status, seconds)
        log(
            logging.DEBUG if route in _POLLED else logging.INFO,
            "request",
            method=scope["method"],
            route=route,
            model=scope.get("model"),
            status=status,
            ms=round(seconds * 1000, 2),
        )


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return bytes(value)
    return b""


def _would_be_reset(scope: Scope) -> bool:
    """Closing on a client that is still sending resets the connection, and it never reads the refusal."""
    closes = scope["http_version"] == "1.0" or header(scope, b"connection").lower() == b"close"
    return closes and not scope.get(BODY_READ)


async def _discard_body(receive: Receive) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_S):
            while (await receive()).get("more_body"):
                pass
