"""What has been scanned, from which input and how, so that a later run can resume."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from fieldsense.media.source import opened, size_of
from fieldsense.storage import replacing

_SAMPLE_BYTES = 1 << 14


@dataclass(frozen=True, kw_only=True)
class Stamp:
    """Tells a changed input without reading it all."""

    path: str
    modified_ns: int
    sample: str
    """A hash of its size and of pieces of it: recorders on one schedule write the same sizes and times."""

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        with opened(path) as file:
            size = size_of(file)
            hasher = hashlib.sha256(str(size).encode())
            for start in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
                file.seek(start)
                hasher.update(file.read(_SAMPLE_BYTES))
            return cls(
                path=str(path), modified_ns=os.fstat(file.fileno()).st_mtime_ns, sample=hasher.hexdigest()
            )


@dataclass(frozen=True, kw_only=True)
class Receipt:
    stamp: Stamp
    recipe: str
    """The release, the model and the options."""
    digest: str
    """Of the result as it was written."""

    def covers(self, stamp: Stamp, recipe: str) -> bool:
        """The path is not compared, since a disk may be mounted elsewhere next time."""
        return (self.recipe, self.stamp.sample, self.stamp.modified_ns) == (
            recipe,
            stamp.sample,
            stamp.modified_ns,
        )


class Receipts:
    """One small file for each result, each written whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, name: str) -> Receipt | None:
        try:
            fields = json.loads(self._path(name).read_bytes())
            return Receipt(**fields | {"stamp": Stamp(**fields["stamp"])})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, name: str, receipt: Receipt) -> None:
        with replacing(self._path(name)) as temporary:
            temporary.write_text(json.dumps(asdict(receipt)))

    def _path(self, name: str) -> Path:
        return self._folder / digest_of(os.fsencode(name))[:32]


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
