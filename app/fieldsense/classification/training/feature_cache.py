"""Features kept on disk between runs, by what was extractd and how."""

import ast
import contextlib
import hashlib
import inspect
import os
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from fieldsense.arrays import Floats
from fieldsense.storage import cache_folder, replacing

_MOST_BYTES = 2 << 30
_CHECKSUM_BYTES = 16
# Features that are made faster than this, such as raw pixels, are not worth their disk space.
_WORTH_KEEPING_BYTES_PER_S = 20e6


def cached(key: str, extract: Callable[[], list[Floats]]) -> list[Floats]:
    """The rows of each window. A cache that is damaged, full or read-only only costs time."""
    path = _folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.rows"
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry[:_CHECKSUM_BYTES] == _checksum(content := entry[_CHECKSUM_BYTES:]):
            with contextlib.suppress(OSError):
                path.touch()
            kept = load(content)
            return np.split(kept["rows"], kept["ends"])[:-1]
    started = time.thread_time()
    windows = extract()
    if 0 < sum(rows.nbytes for rows in windows) < _WORTH_KEEPING_BYTES_PER_S * (time.thread_time() - started):
        content = save({"rows": np.concatenate(windows), "ends": np.cumsum([len(rows) for rows in windows])})
        with contextlib.suppress(OSError), replacing(path, durable=False) as temporary:
            temporary.write_bytes(_checksum(content) + content)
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


@cache
def code_hash(module: str) -> str:
    """A hash of a module's source and of all that it imports from its own package, however indirectly.

    It is part of every key, so that edited code never gets the features of the old.
    """
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _source_and_imports(name)
            waiting += imported
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@cache
def _source_and_imports(name: str) -> tuple[str, list[str]]:
    module = import_module(name)
    source = inspect.getsource(module)
    # `from package import module` shows among the values, and a constant only in the statement.
    imported = [value.__name__ for value in vars(module).values() if inspect.ismodule(value)]
    imported += [node.module or "" for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    return source, [each for each in imported if each.startswith(f"{name.partition('.')[0]}.")]


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_CHECKSUM_BYTES]


def _folder() -> Path:
    return Path(os.environ.get("FIELDSENSE_FEATURE_CACHE") or cache_folder() / "features")
