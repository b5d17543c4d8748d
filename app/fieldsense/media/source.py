"""One way to open an input, whether it is a path, bytes or an open file."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from fieldsense.errors import InputError, NotFoundError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """A seekable, non-empty binary file at its start. A caller's own file is left open."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            try:
                file: BinaryIO = stack.enter_context(Path(source).open("rb"))
            except FileNotFoundError:
                raise NotFoundError("there is no such file") from None
            except OSError as error:
                raise InputError(f"the file cannot be read: {error.strerror}", "unreadable_file") from None
        elif isinstance(source, bytes | bytearray | memoryview):
            file = io.BytesIO(source)
        else:
            file = source
        if not file.seekable():
            file = io.BytesIO(file.read())
        if size_of(file) == 0:
            raise InputError("the file is empty", "empty_file")
        yield file


def size_of(file: BinaryIO) -> int:
    """The size in bytes. The file is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
