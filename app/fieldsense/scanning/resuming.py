"""A folder of results, with a record of how each was made, so that a later run can resume."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import NotRequired, TypedDict

from filelock import FileLock, Timeout

from fieldsense.errors import InputError
from fieldsense.media.source import opened, size_of
from fieldsense.progress import Progress
from fieldsense.scanning.destination import write_whole
from fieldsense.scanning.inputs import Input
from fieldsense.scanning.scanner import RESULT_MARK, Format, Overview

_WAITING = "waiting for another scan that writes to the same place"
_SAMPLE_BYTES = 1 << 14
# The path is not compared, since a disk may be mounted elsewhere next time.
_content = itemgetter("modified_ns", "sample")


class Fingerprint(TypedDict):
    """Tells a changed input without reading it all."""

    path: str
    modified_ns: int
    sample: str
    """A hash of its size and of pieces of it: recorders on one schedule write the same sizes and times."""


class ScanRecord(TypedDict):
    """The input, the settings (release, model and options), and a hash of the result as it was written."""

    stamp: Fingerprint
    recipe: str
    digest: str
    overview: NotRequired[Overview]


def fingerprint_of(path: Path) -> Fingerprint:
    with opened(path) as file:
        size = size_of(file)
        hasher = hashlib.sha256(str(size).encode())
        for start in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
            file.seek(start)
            hasher.update(file.read(_SAMPLE_BYTES))
    return {"path": str(path), "modified_ns": path.stat().st_mtime_ns, "sample": hasher.hexdigest()}


class ResultDirectory:
    """One result for each input. It replaces only its own, and never one that has been corrected since."""

    def __init__(self, folder: Path, format: Format, settings: str, *, overwrite: bool) -> None:
        self._folder, self._format, self._settings, self._overwrite = folder, format, settings, overwrite

    def path_of(self, item: Input) -> Path:
        return self._folder / self._format.result_name(item.name)

    def holds(self, item: Input, fingerprint: Fingerprint) -> bool:
        """Whether the input's result is there. Raises InputError if something else is in its place."""
        if not (path := self.path_of(item)).exists():
            return False
        record = self._record(item)
        if (
            record
            and record["recipe"] == self._settings
            and _content(record["stamp"]) == _content(fingerprint)
        ):
            return not self._overwrite or digest_of(path) == record["digest"]
        self._check_replaceable(item, fingerprint)
        return False

    def put(self, item: Input, fingerprint: Fingerprint, content: bytes, overview: Overview) -> None:
        """In this order, a kill at any point leaves no result, or a whole one with its record."""
        if (path := self.path_of(item)).exists():
            # A long scan leaves time for a correction.
            self._check_replaceable(item, fingerprint)
            path.unlink()
        record = ScanRecord(
            stamp=fingerprint,
            recipe=self._settings,
            digest=hashlib.sha256(content).hexdigest(),
            overview=overview,
        )
        write_whole(self._record_path(item), [json.dumps(record).encode()])
        write_whole(path, [content])

    def overview(self, item: Input) -> Overview:
        record = self._record(item)
        return record["overview"] if record and "overview" in record else {"warnings": []}

    def _check_replaceable(self, item: Input, fingerprint: Fingerprint) -> None:
        if self._overwrite:
            return
        path, record = self.path_of(item), self._record(item)
        if record is None or digest_of(path) != record["digest"]:
            what = "has been edited, or comes from elsewhere"
        elif record["stamp"]["path"] != str(item.path) and record["stamp"]["sample"] != fingerprint["sample"]:
            what = f"is the result for {record['stamp']['path']}"
        else:
            return
        raise InputError(f"{path} {what}: choose another folder, or give --overwrite", "result_exists")

    def _record(self, item: Input) -> ScanRecord | None:
        try:
            record: ScanRecord = json.loads(self._record_path(item).read_bytes())
            return record if record.keys() >= ScanRecord.__required_keys__ else None
        except (OSError, ValueError, AttributeError):
            return None

    def _record_path(self, item: Input) -> Path:
        name = os.fsencode(self._format.result_name(item.name))
        return self._folder / RESULT_MARK / hashlib.sha256(name).hexdigest()[:32]


@contextmanager
def locked(folder: Path, progress: Progress) -> Iterator[None]:
    """Keep other scans out of a folder of results. The system frees the lock if this one is killed."""
    (folder / RESULT_MARK).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / RESULT_MARK / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress(_WAITING, 0, 1)
        lock.acquire()
        progress(_WAITING, 1, 1)
    try:
        yield
    finally:
        lock.release()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
