"""One way to open an input, whether it is a path, bytes or an open file."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, TypeAlias, cast

from fieldsense.errors import InputError, NotFoundError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

_PIPE_READ_BYTES = 1 << 16
_PIPE_KEPT_BYTES = 1 << 22


def opened(source: Source) -> AbstractContextManager[BinaryIO]:
    """A seekable, non-empty binary file at its start. A caller's own file is left open."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return nullcontext(_usable(io.BytesIO(source)))
    if isinstance(source, (str, os.PathLike)):
        return _opened_path(Path(source))
    return nullcontext(_usable(source)) if source.seekable() else _spooled(source)


@contextmanager
def _spooled(stream: BinaryIO) -> Iterator[BinaryIO]:
    with SpooledTemporaryFile(_PIPE_KEPT_BYTES) as file:
        shutil.copyfileobj(stream, file)
        yield _usable(cast(BinaryIO, file))


@contextmanager
def _opened_path(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise NotFoundError("there is no such file") from None
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}", "unreadable_file") from None
    with file, opened(file) as usable:
        yield usable


class Pipe(io.BufferedIOBase):
    """A stream of any length, read as it arrives. It can seek forward, and back over its latest bytes."""

    def __init__(self, stream: BinaryIO) -> None:
        self._read = getattr(stream, "read1", stream.read)
        self._kept, self._received, self._position = bytearray(), 0, 0

    def read(self, size: int | None = -1) -> bytes:
        pieces, left = [], sys.maxsize if size is None or size < 0 else size
        while left and (piece := self.read1(left)):
            pieces.append(piece)
            left -= len(piece)
        return b"".join(pieces)

    def read1(self, size: int = -1) -> bytes:
        while self._received <= self._position and (piece := self._read(_PIPE_READ_BYTES)):
            del self._kept[:-_PIPE_KEPT_BYTES]
            self._kept += piece
            self._received += len(piece)
        if (start := self._position - self._received + len(self._kept)) < 0:
            raise InputError("the stream's header is too long: scan it as a file", "undecodable_audio")
        content = bytes(self._kept[start : start + size if size >= 0 else None])
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence != os.SEEK_SET:
            raise io.UnsupportedOperation("a stream has no known end")
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position


def _usable(file: BinaryIO) -> BinaryIO:
    if size_of(file) == 0:
        raise InputError("the file is empty", "empty_file")
    return file


def size_of(file: BinaryIO) -> int:
    """The size in bytes. The file is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
