"""Bounds that uvicorn lacks: on connections, a request's head, idle time, and slow uploads at shutdown."""

import asyncio
import sys
from contextlib import suppress
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fieldsense.service.settings import Settings

MAX_HEAD_BYTES = 256 << 10
SLOWEST_BYTES_PER_S = 1024
_SHUTDOWN_PATIENCE_S = 5
_OWN_DESCRIPTORS = 100


def connection_limit(settings: Settings) -> int:
    """How many connections a worker can hold, once this process may open as many files as it needs."""
    if sys.platform == "win32":
        return settings.max_connections
    import resource

    # Each upload that is arriving or queued may have a temporary file.
    reserved = _OWN_DESCRIPTORS + settings.max_uploads + 2 * settings.queue
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = settings.max_connections + reserved
    if 0 <= allowed < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, ceiling) if ceiling > 0 else wanted, ceiling)
            )
        allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return min(settings.max_connections, max(allowed - reserved, allowed // 2))
    return settings.max_connections


class _JoiningTransport:
    """Sends a reply's head together with its body. A packet of its own costs a tenth of a small request."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._head = transport, loop, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200"):
            self._head = data
            self._loop.call_soon(self._flush)
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class BoundedProtocol(HttpToolsProtocol):
    """With `limit` connections open, a new one takes the place of the one that has been idle longest."""

    _head_bytes: int | None = None
    _open_requests = _received = 0
    _receiving = False
    _idle_since = 0.0

    def __init__(self, *arguments: Any, limit: int = 4096, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._limit = limit

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoiningTransport(transport, self.loop)))
        self._idle_since = self.loop.time()
        self._close_if_idle()
        if len(self.connections) > self._limit:
            others = (each for each in self.connections if isinstance(each, BoundedProtocol))
            idle = (each for each in others if not each._open_requests and not each.transport.is_closing())
            min(idle, key=lambda each: each._idle_since, default=self).transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The address and headers exceed the limit of {MAX_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes, self._receiving = None, True
        self._open_requests += 1
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._receiving = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._open_requests -= 1
        self._idle_since = self.loop.time()
        super().on_response_complete()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(_SHUTDOWN_PATIENCE_S, self._abort_if_slow, self._received)

    def _abort_if_slow(self, received_before: int) -> None:
        if self._receiving and not self.transport.is_closing():
            slow = self._received - received_before < SLOWEST_BYTES_PER_S * _SHUTDOWN_PATIENCE_S
            if slow and self.transport.is_reading():
                self.transport.abort()
            self.loop.call_later(_SHUTDOWN_PATIENCE_S, self._abort_if_slow, self._received)

    def _close_if_idle(self) -> None:
        """uvicorn's own timer starts only after a reply, and stops at the first byte of a head."""
        idle_s = 0 if self._open_requests else self.loop.time() - self._idle_since
        if idle_s >= self.config.timeout_keep_alive:
            self.transport.close()
        else:
            self._timer = self.loop.call_later(self.config.timeout_keep_alive - idle_s, self._close_if_idle)
