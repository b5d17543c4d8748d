"""The API key."""

import hashlib
import hmac

from starlette.types import ASGIApp, Receive, Scope, Send

from fieldsense.errors import FieldsenseError
from fieldsense.service.gateway import header
from fieldsense.service.replies import error_reply

OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})
PAGE_FILES = "/static/"


class RequireKey:
    """Guards everything but the health checks and the web page."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._digest = hashlib.sha256(key.encode()).digest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not self._admits(scope):
            refusal = FieldsenseError("send the service's key as Authorization: Bearer KEY", "unauthorized")
            app = error_reply(scope["path"], refusal)
        await app(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"] in OPEN_PATHS or scope["path"].startswith(PAGE_FILES):
            return True
        scheme, _, key = header(scope, b"authorization").partition(b" ")
        # Digests have one length, so the comparison hides the key's length too.
        matches = hmac.compare_digest(hashlib.sha256(key.strip()).digest(), self._digest)
        return matches and scheme.lower() == b"bearer"
