"""Features kept on disk between runs, by what was described and how."""

import contextlib
import hashlib
import os
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.storage import cache_folder, replacing

_MOST_BYTES = 2 << 30
# Features that are made faster than this, such as raw pixels, are not worth their disk space.
_WORTH_KEEPING_BYTES_PER_S = 20e6


def cached(key: str, describe: Callable[[], list[Floats]]) -> list[Floats]:
    """The rows of each window. A cache that is damaged, full or read-only only costs time."""
    path = _folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    with (
        contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        np.load(path) as kept,
    ):
        path.touch()
        return np.split(kept["rows"], kept["ends"])[:-1]
    started = time.thread_time()
    windows = describe()
    if 0 < sum(rows.nbytes for rows in windows) < _WORTH_KEEPING_BYTES_PER_S * (time.thread_time() - started):
        with (
            contextlib.suppress(OSError),
            replacing(path, durable=False) as temporary,
            temporary.open("wb") as file,
        ):
            np.savez(file, rows=np.concatenate(windows), ends=np.cumsum([len(rows) for rows in windows]))
    return windows


def trim_cache() -> None:
    """Drop the least recently used features beyond the size limit."""
    with contextlib.suppress(OSError):
        entries = sorted(((path.stat(), path) for path in _folder().iterdir()), key=lambda e: -e[0].st_mtime)
        total = 0
        for status, path in entries:
            total += status.st_size
            if total > _MOST_BYTES:
                path.unlink()


def _folder() -> Path:
    return Path(os.environ.get("FIELDSENSE_FEATURE_CACHE") or cache_folder() / "features")
