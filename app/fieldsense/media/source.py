"""One way to open an input, whether it is a path, bytes or an open file."""

import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias

from fieldsense.errors import InputError, NotFoundError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO


def opened(source: Source) -> AbstractContextManager[BinaryIO]:
    """A seekable, non-empty binary file at its start. A caller's own file is left open."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return nullcontext(_usable(io.BytesIO(source)))
    if isinstance(source, (str, os.PathLike)):
        return _opened_path(Path(source))
    return nullcontext(_usable(source))


@contextmanager
def _opened_path(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise NotFoundError("there is no such file") from None
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}", "unreadable_file") from None
    with file:
        yield _usable(file)


def _usable(file: BinaryIO) -> BinaryIO:
    if not file.seekable():
        file = io.BytesIO(file.read())
    if size_of(file) == 0:
        raise InputError("the file is empty", "empty_file")
    return file


def size_of(file: BinaryIO) -> int:
    """The size in bytes. The file is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
