"""Read a request's files within the limits: a multipart form, or the body itself."""

import asyncio
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from starlette.requests import ClientDisconnect, Request

from fieldsense.errors import InputError, LimitError, UnavailableError, UnsupportedFormatError
from fieldsense.service.executor import BoundedExecutor
from fieldsense.service.forms import Form, file_within
from fieldsense.service.gateway import BODY_READ, header
from fieldsense.service.state import service_of

_IN_MEMORY_BYTES = 1 << 20
_SMALL_BYTES = 4096
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Upload:
    """An `async with` block that gives the request's files, one or more, for work on `executor`.

    A body of over a megabyte waits in a nameless temporary file, which goes when the block ends.
    """

    def __init__(self, request: Request, executor: BoundedExecutor, max_bytes: int) -> None:
        self._request, self._service, self._max_bytes = request, service_of(request), max_bytes
        declared = int(header(request.scope, b"content-length") or 0)
        if not 0 < declared <= _SMALL_BYTES:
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
        self._received = self.size = 0

    async def __aenter__(self) -> list[BinaryIO]:
        self._service.uploads.add(self)
        try:
            await self._read()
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

    async def _read(self) -> None:
        service, scope, batch = self._service, self._request.scope, bytearray()
        while not scope.get(BODY_READ):
            try:
                async with asyncio.timeout(idle_s := service.settings.upload_idle_seconds):
                    message = await self._request.receive()
            except TimeoutError:
                raise InputError(f"the upload stalled for {idle_s:g} s", "upload_stalled") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            batch += (chunk := message.get("body", b""))
            self._received += len(chunk)
            scope[BODY_READ] = not message.get("more_body")
            self._check_size(self._received)
            if scope[BODY_READ] and self._received <= _IN_MEMORY_BYTES and not self._inflater:
                self._store(batch)
            elif scope[BODY_READ] or len(batch) >= _IN_MEMORY_BYTES:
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


def _no_room() -> UnavailableError:
    return UnavailableError("the service has no room for the upload; try again later", "no_room")


def _not_one_stream() -> InputError:
    return InputError("the body is not one whole gzip or deflate stream", "malformed_request")
