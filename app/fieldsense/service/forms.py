"""A multipart form's files. Starlette's reader would take a part without a file name for text."""

from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from fieldsense.errors import InputError, LimitError
from fieldsense.service.spans import file_within


class Form:
    """Writes the content of each part to `spool`, one after another."""

    def __init__(self, spool: BinaryIO, boundary: bytes, max_parts: int) -> None:
        if not boundary:
            raise InputError("the multipart Content-Type names no boundary", "malformed_request")
        self._spool, self._max_parts = spool, max_parts
        self._header = self._value = b""
        self._disposition: dict[bytes, bytes] = {}
        self._starts: list[int] = []
        self._names: list[str | None] = []
        self._ended = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._add_to_header,
                    "on_header_value": self._add_to_value,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._open_part,
                    "on_part_data": self._add_to_part,
                    "on_end": self._end,
                },
            )
        except FormParserError:
            raise _malformed() from None

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed() from None

    def files(self) -> list[BinaryIO]:
        """Each has its part's file name, or None, as `filename`."""
        if not self._ended:
            raise _malformed()
        if not self._starts:
            raise InputError("the form has no part named file", "missing_file")
        ends = [*self._starts[1:], self._spool.tell()]
        return [file_within(self._spool, *part) for part in zip(self._starts, ends, self._names, strict=True)]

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
        self._starts.append(self._spool.tell())
        self._names.append(disposition.get(b"filename", b"").decode(errors="replace") or None)

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        self._spool.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self._ended = True


def _malformed() -> InputError:
    return InputError("the multipart form is cut short or malformed", "malformed_request")
