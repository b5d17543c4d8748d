"""A multipart form's files, as spans of one larger file, so that a request needs no copies."""

import io
from typing import Any, BinaryIO, cast

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from fieldsense.errors import InputError, LimitError


class Form:
    """Parses a form as it arrives. Starlette's reader would take a part without a file name for text."""

    def __init__(self, content_type: bytes, max_parts: int) -> None:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise InputError("the multipart Content-Type names no boundary", "malformed_request")
        self._max_parts = max_parts
        self._header = self._value = b""
        self._disposition: dict[bytes, bytes] = {}
        self._pieces: list[memoryview] = []
        self._starts: list[int] = []
        self._names: list[str | None] = []
        self._size, self._ended = 0, False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._add_to_header,
                    "on_header_value": self._add_to_value,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._open_part,
                    "on_part_data": self._add_to_part,
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
        except FormParserError:
            raise _malformed() from None

    def contents(self, chunk: bytes) -> list[memoryview]:
        """The pieces of the next chunk of the body that are content of its parts."""
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed() from None
        pieces, self._pieces = self._pieces, []
        return pieces

    def files(self, whole: BinaryIO) -> list[BinaryIO]:
        """The parts within `whole`, which holds all the contents. Each has a `filename`, or None."""
        if not self._ended:
            raise _malformed()
        if not self._starts:
            raise InputError("the form has no part named file", "missing_file")
        ends = [*self._starts[1:], self._size]
        return [file_within(whole, *part) for part in zip(self._starts, ends, self._names, strict=True)]

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(self._value)[1]
        self._header = self._value = b""

    def _open_part(self) -> None:
        disposition, self._disposition = self._disposition, {}
        if len(self._starts) == self._max_parts:
            raise LimitError(f"the form has more than the limit of {self._max_parts} parts", "too_many_parts")
        if (name := disposition.get(b"name", b"")) != b"file":
            # Passing over it could drop a file, or an option that changes the answer.
            raise InputError(
                f"the form has a part named {name[:40].decode(errors='replace')!r}: "
                "name each part file, and put options in the query",
                "missing_file",
            )
        self._starts.append(self._size)
        self._names.append(disposition.get(b"filename", b"").decode(errors="replace") or None)

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        self._pieces.append(memoryview(data)[start:end])
        self._size += end - start


def _malformed() -> InputError:
    return InputError("the multipart form is cut short or malformed", "malformed_request")


class _Span(io.RawIOBase):
    def __init__(self, whole: BinaryIO, start: int, end: int) -> None:
        self._whole, self._start, self._size = whole, start, end - start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if not 0 <= position < 1 << 62:
            raise OSError("the position is outside the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        if (left := self._size - self._position) <= 0:
            return b""
        self._whole.seek(self._start + self._position)
        content = self._whole.read(left if size < 0 else min(size, left))
        self._position += len(content)
        return content

    readall = read

    def readinto(self, buffer: Any) -> int:
        content = self.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


class _NamedReader(io.BufferedReader):
    size: int
    filename: str | None

    def read(self, size: int | None = -1) -> bytes:
        # A damaged header may ask for terabytes, which the base class would allocate before it reads.
        return super().read(size if size is None else min(size, self.size))


def file_within(whole: BinaryIO, start: int, end: int, filename: str | None = None) -> BinaryIO:
    """A span of `whole` as a file of its own. Spans of one whole are for one thread at a time."""
    file = _NamedReader(_Span(whole, start, end))
    file.size, file.filename = end - start, filename
    return cast(BinaryIO, file)
