"""Files that lie within one larger file, so that a request needs one temporary file and no copies."""

import io
from typing import Any, BinaryIO, cast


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

    def readall(self) -> bytes:
        return self.read()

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
    """A stretch of `whole` as a file of its own. Stretches of one whole are for one thread at a time."""
    file = _NamedReader(_Span(whole, start, end))
    file.size, file.filename = end - start, filename
    return cast(BinaryIO, file)
