"""Where downloads and features are cached, and writes that leave no half-written file."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from fieldsense.errors import UsageError


def cache_folder() -> Path:
    return Path(os.environ.get("FIELDSENSE_CACHE") or user_cache_path("fieldsense"))


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block finishes.

    A `durable` file is flushed to the disk first, so that it also survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_output(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name the file to write")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UsageError(f"{path} is an input, and will not be overwritten")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written: {nearest} is not a folder open to writing")
