"""Where downloads and features are cached, and writes that leave no half-written file."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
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
    # It is slow to import, and predicting writes nothing.
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(path.parent)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with FileLock(_lock_of(temporary)):
            yield temporary
            if durable:
                with temporary.open("rb+") as written:
                    os.fsync(written.fileno())
            temporary.replace(path)
    finally:
        _remove(temporary)


@lru_cache
def _clear_abandoned(folder: Path) -> None:
    """Remove what killed writers left, once in a process. A live writer holds its file's lock."""
    from filelock import FileLock

    for temporary in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError):
            with FileLock(_lock_of(temporary), timeout=0):
                temporary.unlink()
            _remove(temporary)


def _lock_of(temporary: Path) -> Path:
    return temporary.with_suffix(".lock")


def _remove(temporary: Path) -> None:
    temporary.unlink(missing_ok=True)
    _lock_of(temporary).unlink(missing_ok=True)


def check_output(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name the file to write")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UsageError(f"{path} is an input, and will not be overwritten")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written: {nearest} is not a folder open to writing")
