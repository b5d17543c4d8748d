"""Read a request's files within the limits: a multipart form, or the body itself."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request

from fieldsense.errors import InputError, LimitError, UnavailableError, UnsupportedFormatError
from fieldsense.service.settings import Settings

_IN_MEMORY_BYTES = 1 << 20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


@asynccontextmanager
async def uploads(request: Request, settings: Settings, max_bytes: int) -> AsyncIterator[list[BinaryIO]]:
    """One file or more. Large ones wait in nameless temporary files, which go when the block ends."""
    content_type, parameters = parse_options_header(request.headers.get("content-type"))
    with ExitStack() as stack:
        files: list[BinaryIO] = []

        def new_file() -> BinaryIO:
            files.append(cast(BinaryIO, stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))))
            return files[-1]

        chunks = _chunks(request, max_bytes, settings.upload_idle_seconds)
        try:
            if content_type.lower() == b"multipart/form-data":
                await _Form(new_file, settings.max_parts).read(parameters.get(b"boundary", b""), chunks)
            else:
                body = new_file()
                async for chunk in chunks:
                    body.write(chunk)
        except OSError:
            raise UnavailableError(
                "the service has no room for the upload; try again later", "no_room"
            ) from None
        if not files:
            raise InputError("the form has no part named file", "missing_file")
        yield files


async def _chunks(request: Request, max_bytes: int, idle_s: float) -> AsyncIterator[bytes]:
    too_large = LimitError(f"the upload is larger than the limit of {max_bytes:,} bytes", "upload_too_large")
    if int(request.headers.get("content-length") or 0) > max_bytes:
        raise too_large
    decode = _decoder(request.headers.get("content-encoding", "identity").lower())
    received = decoded = 0
    more = True
    while more:
        try:
            async with asyncio.timeout(idle_s):
                message = await request.receive()
        except TimeoutError:
            raise InputError(f"the upload stalled for {idle_s:g} s", "upload_stalled") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body, more = message.get("body", b""), message.get("more_body", False)
        received += len(body)
        for chunk in decode(body, more):
            decoded += len(chunk)
            if max(received, decoded) > max_bytes:
                raise too_large
            yield chunk
            if len(chunk) == _IN_MEMORY_BYTES:
                # One compressed message can inflate a thousandfold, and others must be served meanwhile.
                await asyncio.sleep(0)


def _decoder(encoding: str) -> Callable[[bytes, bool], Iterator[bytes]]:
    if encoding == "identity":
        return lambda body, more: iter((body,))
    if encoding not in ("gzip", "deflate"):
        raise UnsupportedFormatError(
            "the Content-Encoding must be gzip, deflate or absent", "unsupported_encoding"
        )
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)

    def inflate(body: bytes, more: bool) -> Iterator[bytes]:
        try:
            yield inflater.decompress(body, _IN_MEMORY_BYTES)
            while not inflater.eof and (
                chunk := inflater.decompress(inflater.unconsumed_tail, _IN_MEMORY_BYTES)
            ):
                yield chunk
            if inflater.unused_data or not (more or inflater.eof):
                raise zlib.error
        except zlib.error:
            raise InputError(f"the body is not one whole {encoding} stream", "malformed_request") from None

    return inflate


class _Form:
    """Keeps the parts named `file`. Starlette's reader would take one without a file name for text."""

    def __init__(self, new_file: Callable[[], BinaryIO], max_parts: int) -> None:
        self._new_file, self._max_parts = new_file, max_parts
        self._parts = 0
        self._header = self._value = self._name = b""
        self._file: BinaryIO | None = None
        self._ended = False

    async def read(self, boundary: bytes, chunks: AsyncIterator[bytes]) -> None:
        if not boundary:
            raise InputError("the multipart Content-Type names no boundary", "malformed_request")
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": self._begin_part,
                    "on_header_field": self._add_to_header,
                    "on_header_value": self._add_to_value,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._open_part,
                    "on_part_data": self._write,
                    "on_end": self._end,
                },
            )
            async for chunk in chunks:
                parser.write(chunk)
        except FormParserError:
            self._ended = False
        if not self._ended:
            raise InputError("the multipart form is cut short or malformed", "malformed_request")

    def _begin_part(self) -> None:
        self._parts += 1
        self._name = b""
        if self._parts > self._max_parts:
            raise LimitError(f"the form has more than the limit of {self._max_parts} parts", "too_many_parts")

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._name = parse_options_header(self._value)[1].get(b"name", b"")
        self._header = self._value = b""

    def _open_part(self) -> None:
        if self._name != b"file":
            # Passing over it could drop a file, or an option that changes the answer.
            raise InputError(
                f"the form has a part named {self._name[:40].decode(errors='replace')!r}: "
                "name each part file, and put options in the query",
                "missing_file",
            )
        self._file = self._new_file()

    def _write(self, data: bytes, start: int, end: int) -> None:
        assert self._file is not None
        self._file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self._ended = True
