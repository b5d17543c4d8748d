"""What the library, the command line and the service need of any kind of scan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypedDict

from fieldsense.errors import UsageError
from fieldsense.media.source import Source
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress

RESULT_MARK = ".fieldsense"
"""In the name of every result, so that a later scan of its folder does not take it for an input."""


class ScanOptions(TypedDict, total=False):
    """The fields of `RecordingOptions` and `SeabedOptions`. A model takes one set or the other."""

    threshold: float
    overlap: float
    channel: int
    merge: bool
    species: Sequence[str]
    tile: int
    step: int
    waterfall: str
    pings: str
    channel_pair: int
    preview: bool


class Format(NamedTuple):
    suffix: str
    media_type: str

    @property
    def is_text(self) -> bool:
        return not self.media_type.startswith("image/")

    def result_name(self, name: str) -> str:
        """The input's own suffix stays, so that `a.wav` and `a.flac` never share a result."""
        return f"{name}{RESULT_MARK}{self.suffix}"


class ScanResult(Protocol):
    def summary(self) -> dict[str, Any]:
        """The JSON reply."""

    def render(self, format: str) -> bytes: ...


class Scanner(Protocol):
    """A model with its options checked. It can be pickled, and shared among threads."""

    model: Model
    options: Any
    formats: Mapping[str, Format]
    noun: str

    def takes(self, path: Path) -> bool:
        """Whether a scan of a folder should take this file, going by its name."""

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> ScanResult: ...

    def format_named(self, name: str) -> Format:
        if name not in self.formats:
            raise UsageError(
                f"a scan of {self.noun} has no format {name!r}; choose from {', '.join(self.formats)}"
            )
        return self.formats[name]
