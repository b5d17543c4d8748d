"""Read a request's files within the limits: a multipart form, or the body itself."""

import asyncio
import io
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from fieldsense.errors import InputError, LimitError, UnavailableError, UnsupportedFormatError
from fieldsense.service.connections import BODY_ARRIVED
from fieldsense.service.forms import Form
from fieldsense.service.gateway import BODY_READ, header
from fieldsense.service.settings import Settings
from fieldsense.service.spans import file_within
from fieldsense.service.state import service_of

_IN_MEMORY_BYTES = 1 << 20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


@asynccontextmanager
async def uploads(request: Request, settings: Settings, max_bytes: int) -> AsyncIterator[list[BinaryIO]]:
    """One file or more. A large upload waits in a nameless temporary file, which goes when the block ends."""
    body = _Body(request, max_bytes, settings.upload_idle_seconds)
    batch = await body.next_batch()
    # Anything else is parsed, inflated and written on a thread. For these, the hop would cost more.
    quick = body.ended and not body.compressed and len(batch) <= _IN_MEMORY_BYTES
    if quick and body.form_type is None:
        yield [io.BytesIO(batch)]
        return
    waiting, upload = service_of(request).uploads, _Upload(body, settings.max_parts)
    waiting.add(upload)
    try:
        if quick:
            upload.add(batch)
        while batch and not quick:
            await asyncio.to_thread(upload.add, batch)
            if not body.ended and sum(each.size for each in waiting) > settings.max_temporary_bytes:
                raise _no_room()
            batch = await body.next_batch()
        yield upload.files()
    finally:
        waiting.remove(upload)
        if upload.size > _IN_MEMORY_BYTES:
            # Giving back a large file's pages takes a while.
            await asyncio.to_thread(upload.close)
        else:
            upload.close()


class _Body:
    """The bytes as they were sent."""

    def __init__(self, request: Request, max_bytes: int, idle_s: float) -> None:
        self._request, self.max_bytes, self._idle_s = request, max_bytes, idle_s
        self._received = 0
        self.ended = False
        if int(header(request.scope, b"content-length") or 0) > max_bytes:
            raise _too_large(max_bytes)
        content_type = header(request.scope, b"content-type")
        self.form_type = content_type if content_type.lower().startswith(b"multipart/form-data") else None
        encoding = header(request.scope, b"content-encoding").lower()
        self.compressed = encoding in (b"gzip", b"deflate")
        if not self.compressed and encoding not in (b"", b"identity"):
            raise UnsupportedFormatError(
                "the Content-Encoding must be gzip, deflate or absent", "unsupported_encoding"
            )

    async def next_batch(self) -> bytes:
        """About a megabyte, or else the rest."""
        batch = bytearray()
        while not self.ended and len(batch) < _IN_MEMORY_BYTES:
            # A timer would cost a tenth of a small request.
            arrived = self._request.scope.get(BODY_ARRIVED)
            message = await (self._request.receive() if arrived else self._awaited_message())
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            batch += message.get("body", b"")
            self.ended = self._request.scope[BODY_READ] = not message.get("more_body")
            if self._received + len(batch) > self.max_bytes:
                raise _too_large(self.max_bytes)
        self._received += len(batch)
        return bytes(batch)

    async def _awaited_message(self) -> Message:
        try:
            async with asyncio.timeout(self._idle_s):
                return await self._request.receive()
        except TimeoutError:
            raise InputError(f"the upload stalled for {self._idle_s:g} s", "upload_stalled") from None


class _Upload:
    """The body inflated, and split into files."""

    def __init__(self, body: _Body, max_parts: int) -> None:
        self.size = 0
        self._max_bytes = body.max_bytes
        self._spool = cast(BinaryIO, SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
        self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if body.compressed else None
        self._form = None
        if body.form_type is not None:
            boundary = parse_options_header(body.form_type)[1].get(b"boundary", b"")
            self._form = Form(self._spool, boundary, max_parts)

    def add(self, batch: bytes) -> None:
        try:
            for chunk in self._inflated(batch):
                self.size += len(chunk)
                if self.size > self._max_bytes:
                    raise _too_large(self._max_bytes)
                (self._form or self._spool).write(chunk)
            self._spool.flush()
        except OSError:
            raise _no_room() from None
        except zlib.error:
            raise _not_one_stream() from None

    def files(self) -> list[BinaryIO]:
        if self._inflater and not self._inflater.eof:
            raise _not_one_stream()
        return self._form.files() if self._form else [file_within(self._spool, 0, self.size)]

    def close(self) -> None:
        # On a full disk, closing fails as the last write did.
        with suppress(OSError):
            self._spool.close()

    def _inflated(self, batch: bytes) -> Iterator[bytes]:
        if self._inflater is None:
            yield batch
            return
        while (chunk := self._inflater.decompress(batch, _IN_MEMORY_BYTES)) or self._inflater.unused_data:
            if self._inflater.unused_data:
                raise _not_one_stream()
            yield chunk
            batch = self._inflater.unconsumed_tail


def _too_large(max_bytes: int) -> LimitError:
    return LimitError(f"the upload is larger than the limit of {max_bytes:,} bytes", "upload_too_large")


def _no_room() -> UnavailableError:
    return UnavailableError("the service has no room for the upload; try again later", "no_room")


def _not_one_stream() -> InputError:
    return InputError("the body is not one whole gzip or deflate stream", "malformed_request")
