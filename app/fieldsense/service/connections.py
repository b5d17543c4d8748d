"""Two bounds that uvicorn lacks: on the size of a request's head, and on the time outside a request."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 256 << 10


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes: int | None = None
    _open_requests = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_since = self.loop.time()
        self._close_if_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The address and headers exceed the limit of {MAX_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._open_requests += 1
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        self._open_requests -= 1
        self._idle_since = self.loop.time()
        super().on_response_complete()

    def _close_if_idle(self) -> None:
        """uvicorn's own timer starts only after a reply, and stops at the first byte of a head."""
        idle_s = 0 if self._open_requests else self.loop.time() - self._idle_since
        if idle_s >= self.config.timeout_keep_alive:
            self.transport.close()
        else:
            self._timer = self.loop.call_later(self.config.timeout_keep_alive - idle_s, self._close_if_idle)
