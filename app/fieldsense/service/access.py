"""Who may use the service: the holders of its key or, without a key, anyone but another site's web page."""

import hashlib
import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from fieldsense.errors import FieldsenseError
from fieldsense.service.gateway import header
from fieldsense.service.replies import error_reply
from fieldsense.service.settings import Settings, is_loopback
from fieldsense.service.state import service_of

OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})
PAGE_FILES = "/static/"
HAS_KEY = "has_key"
"""The scope's key that is true if the request carries the service's key."""


class Access:
    """Middleware that refuses a request before any of its body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._key = settings.api_key and hashlib.sha256(settings.api_key.get_secret_value().encode()).digest()
        self._foreign_site = lru_cache(64)(self._judge_site)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = error_reply(scope["path"], refusal)
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> FieldsenseError | None:
        if not self._key:
            origin = header(scope, b"origin")
            same_origin = bool(origin) and header(scope, b"sec-fetch-site") == b"same-origin"
            return self._foreign_site(_host_of(scope), origin, same_origin)
        scheme, _, key = header(scope, b"authorization").partition(b" ")
        # Digests have one length, so the comparison hides the key's length too.
        matches = hmac.compare_digest(hashlib.sha256(key.strip()).digest(), self._key)
        scope[HAS_KEY] = matches and scheme.lower() == b"bearer"
        if scope[HAS_KEY] or scope["path"] in OPEN_PATHS or scope["path"].startswith(PAGE_FILES):
            return None
        return FieldsenseError("send the service's key as Authorization: Bearer KEY", "unauthorized")

    def _judge_site(self, host: bytes, origin: bytes, same_origin: bool) -> FieldsenseError | None:
        """A page may post to any address, and its owner may point the page's own name at this machine."""
        settings, name, site = self._settings, _name_in(host), origin.decode("latin-1").lower()
        # Off loopback, programs may call it by any name, and browsers by those that no stranger can register.
        open_to_it = not is_loopback(settings.host) and (not origin or "." not in name)
        if not (open_to_it or is_loopback(name) or _is_address(name) or self._is_allowed(name)):
            return FieldsenseError(
                f"the service is not called {name[:100]!r}; add it to FIELDSENSE_ALLOWED_HOSTS, or set a key",
                "foreign_host",
            )
        address = origin.partition(b"://")[2]
        own = same_origin or address.lower() == host.lower() or _name_in(address) in settings.allowed_hosts
        if origin and not own and not {site, "*"} & {each.lower() for each in settings.cors_origins}:
            return FieldsenseError(
                f"a page at {site[:100]!r} may not use the service; add it to FIELDSENSE_CORS_ORIGINS",
                "foreign_origin",
            )
        return None

    def _is_allowed(self, name: str) -> bool:
        return not name or not {name, "*"}.isdisjoint(self._settings.allowed_hosts)


def is_trusted(request: Request) -> bool:
    """Whether the caller may change what the server keeps: it has the key, or it is on this machine."""
    settings = service_of(request).settings
    if settings.api_key is not None:
        return bool(request.scope.get(HAS_KEY))
    # A proxy on this machine also calls by loopback, but it gives another host, or says whom it forwards.
    proxied = any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
    name = _name_in(_host_of(request.scope))
    return is_loopback(settings.host) and not proxied and (not name or is_loopback(name))


def _host_of(scope: Scope) -> bytes:
    """Empty if it is the bare name that the server gives for itself, as an in-process client's is."""
    host = header(scope, b"host")
    return b"" if host.isalpha() and host.decode() == (scope.get("server") or [""])[0] else host


def _name_in(address: bytes) -> str:
    try:
        return (urlsplit(f"//{address.decode()}").hostname or address.decode()).rstrip(
            "."
        ) or address.decode()
    except ValueError:
        return address.decode("latin-1")


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
