"""Read a request's files within the limits: a multipart form, or the body itself."""

import asyncio
import io
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from fieldsense.errors import InputError, LimitError, NoRoomError, UnavailableError, UnsupportedFormatError
from fieldsense.service.connections import SLOWEST_BYTES_PER_S
from fieldsense.service.executor import BoundedExecutor
from fieldsense.service.forms import Form, file_within
from fieldsense.service.gateway import BODY_READ, header
from fieldsense.service.state import Service, service_of

_IN_MEMORY_BYTES = 1 << 20
_BATCH_BYTES = 512 << 10
_SMALL_BYTES = 4096
_STALL_CHECK_S = 0.5
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Upload:
    """An `async with` block that gives the request's files, one or more, for work on `executor`.

    A body of over a megabyte waits in a nameless temporary file, which goes when the block ends.
    """

    def __init__(self, request: Request, executor: BoundedExecutor | None, max_bytes: int) -> None:
        self._request, self._service, self._max_bytes = request, service_of(request), max_bytes
        declared = int(header(request.scope, b"content-length") or 0)
        if executor and not 0 < declared <= _SMALL_BYTES:
            # Spare the client an upload that would be refused.
            executor.check_room()
        self._check_size(declared)
        encoding = header(request.scope, b"content-encoding").lower()
        self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if encoding in (b"gzip", b"deflate") else None
        if not self._inflater and encoding not in (b"", b"identity"):
            raise UnsupportedFormatError(
                "the Content-Encoding must be gzip, deflate or absent", "unsupported_encoding"
            )
        content_type = header(request.scope, b"content-type")
        is_form = content_type.lower().startswith(b"multipart/form-data")
        self._form = Form(content_type, self._service.settings.max_parts) if is_form else None
        self._file: BinaryIO = io.BytesIO()
        self._received = self._received_at_progress = self.size = 0
        self.progressed_at = time.monotonic()
        """When it last completed as many bytes as the slowest usable link sends in the idle time."""
        self.arriving = True
        self._waiting: asyncio.Timeout | None = None
        if len(self._service.uploads) >= self._service.settings.max_uploads:
            _make_room(self._service)

    async def __aenter__(self) -> list[BinaryIO]:
        self._service.uploads.add(self)
        try:
            await self._read()
            self.arriving = False
            if self._form:
                return self._form.files(self._file)
            return [self._file if self.size <= _IN_MEMORY_BYTES else file_within(self._file, 0, self.size)]
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._service.uploads.remove(self)
        if self.size > _IN_MEMORY_BYTES:
            # Giving back a large file's pages takes a while. On a full disk, closing fails as writing did.
            with suppress(OSError):
                await asyncio.to_thread(self._file.close)

    def end(self) -> None:
        """Stop waiting for the client, who gets a 408."""
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)
            self.arriving = False

    async def _next_message(self) -> Message:
        # The timeout has no deadline until `end` gives it one: a timer would cost a tenth of a small request.
        try:
            async with asyncio.timeout(None) as self._waiting:
                message = await self._request.receive()
        except TimeoutError:
            raise InputError("the upload stalled, or came at under 1 kB a second", "upload_stalled") from None
        finally:
            self._waiting = None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._received += len(message.get("body", b""))
        if (
            self._received - self._received_at_progress
            >= SLOWEST_BYTES_PER_S * self._service.settings.upload_idle_seconds
        ):
            self._received_at_progress, self.progressed_at = self._received, time.monotonic()
        return message

    async def _read(self) -> None:
        service, scope, batch = self._service, self._request.scope, bytearray()
        while not scope.get(BODY_READ):
            message = await self._next_message()
            batch += message.get("body", b"")
            scope[BODY_READ] = not message.get("more_body")
            self._check_size(self._received)
            if scope[BODY_READ] and self._received <= _IN_MEMORY_BYTES and not self._inflater:
                self._store(batch)
            elif scope[BODY_READ] or len(batch) >= _BATCH_BYTES:
                await asyncio.to_thread(self._store, batch)
                batch = bytearray()
                held = sum(each.size for each in service.uploads)
                if not scope[BODY_READ] and held > service.settings.max_temporary_bytes:
                    raise _no_room()
        if self._inflater and not self._inflater.eof:
            raise _not_one_stream()

    def _store(self, batch: bytearray) -> None:
        try:
            for chunk in self._inflated(bytes(batch)):
                self.size += len(chunk)
                self._check_size(self.size)
                if self.size > _IN_MEMORY_BYTES and isinstance(in_memory := self._file, io.BytesIO):
                    self._file = cast(BinaryIO, TemporaryFile())  # noqa: SIM115
                    self._file.write(in_memory.getbuffer())
                self._file.writelines(self._form.contents(chunk) if self._form else [chunk])
            self._file.flush()
        except OSError:
            raise _no_room() from None
        except zlib.error:
            raise _not_one_stream() from None

    def _inflated(self, batch: bytes) -> Iterator[bytes]:
        if self._inflater is None:
            yield batch
            return
        while (chunk := self._inflater.decompress(batch, _IN_MEMORY_BYTES)) or self._inflater.unused_data:
            if self._inflater.unused_data:
                raise _not_one_stream()
            yield chunk
            batch = self._inflater.unconsumed_tail

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise LimitError(
                f"the upload is larger than the limit of {self._max_bytes:,} bytes", "upload_too_large"
            )


async def end_stalled_uploads(service: Service) -> None:
    """Runs for as long as the service does."""
    while True:
        await asyncio.sleep(_STALL_CHECK_S)
        for upload in service.uploads:
            if time.monotonic() - upload.progressed_at > service.settings.upload_idle_seconds:
                upload.end()


def _make_room(service: Service) -> None:
    """A new upload takes the place of a stalled one, so that idle clients cannot shut the others out."""
    arriving = [upload for upload in service.uploads if upload.arriving]
    if len(arriving) >= service.settings.max_uploads:
        slowest = min(arriving, key=lambda upload: upload.progressed_at)
        if time.monotonic() - slowest.progressed_at < 2 * _STALL_CHECK_S:
            raise UnavailableError("too many uploads are arriving; try again in a moment", "busy")
        slowest.end()


def _no_room() -> NoRoomError:
    return NoRoomError("the service has no room for the upload; try again later")


def _not_one_stream() -> InputError:
    return InputError("the body is not one whole gzip or deflate stream", "malformed_request")
