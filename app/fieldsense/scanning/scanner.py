"""What the library, the command line and the service need of any kind of scan."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NotRequired, Protocol, TypeAlias

from typing_extensions import TypedDict

from fieldsense.errors import UsageError
from fieldsense.media.source import Source
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress

RESULT_MARK = ".fieldsense"
"""In the name of every result, so that a later scan of its folder does not take it for an input."""


Emit: TypeAlias = Callable[[Iterable[bytes]], None]
"""Writes these pieces out at once."""


class Format(NamedTuple):
    suffix: str
    media_type: str
    endings: tuple[str, ...] = ()
    """Other endings of an output's name that choose this format."""

    @property
    def is_text(self) -> bool:
        return self.media_type.startswith("text/") or self.media_type.endswith("json")

    def result_name(self, name: str) -> str:
        """The input's own suffix stays, so that `a.wav` and `a.flac` never share a result."""
        return f"{name}{RESULT_MARK}{self.suffix}"


class Failure(TypedDict):
    file: str
    error: Mapping[str, Any]


class WindowCounts(TypedDict):
    """`unknown` windows hold sound that is unlike anything that the model was trained on."""

    total: int
    silent: int
    unknown: int


class Overview(TypedDict):
    """The little of one file's result that an archive's report needs, even when it resumes."""

    warnings: list[str]
    windows: NotRequired[WindowCounts]
    rows: NotRequired[Sequence[Any]]
    """Its share of the summary."""


class ArchiveReport(TypedDict):
    """What became of several files."""

    scanned: int
    resumed: int
    """Those whose results were there already."""
    skipped: int
    """Those in the folders that are not of the kind that the model takes."""
    failed: list[Failure]
    warnings: list[str]
    windows: NotRequired[WindowCounts]


class ScanResult(Protocol):
    def summary(self) -> Any:
        """The JSON reply, as the scanner's own TypedDict. It has `warnings`."""

    def render(self, format: str) -> bytes:
        """The result as a file in one of the scanner's formats."""


class Scanner(Protocol):
    """A model with its options checked. It can be pickled, and shared among threads."""

    model: Model
    options: Any
    formats: Mapping[str, Format]
    noun: str
    combined_formats: Sequence[str] = ()
    """The formats in which `combine` writes."""
    live_format: str | None = None
    """The format in which `scan_live` writes."""
    summarises: bool = False
    """Whether it has a `summary_table`."""

    @property
    def joins_inputs(self) -> bool:
        """Whether several files make one result, by `scan_joined`."""
        return False

    def takes(self, path: Path) -> bool:
        """Whether a scan of a folder should take this file."""

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> ScanResult:
        """Scan one file. `name` is what the result calls it."""

    def scan_joined(
        self, sources: Sequence[Source], progress: Progress = no_progress, threads: int = 1
    ) -> ScanResult:
        """Scan several files as one."""
        raise TypeError(f"{self.noun} cannot be joined")

    def scan_live(self, stream: BinaryIO, name: str | None, emit: Emit) -> Any:
        """Emit what is found as the stream arrives, and return the rest of the reply when it ends."""
        raise TypeError(f"{self.noun} cannot be streamed")

    def overview(self, reply: Any) -> Overview:
        return {"warnings": reply["warnings"]}

    def summary_table(self, overviews: Iterable[Overview]) -> Iterator[bytes]:
        raise TypeError(f"{self.noun} have no summary")

    def combine(
        self, format: str, results: Iterable[tuple[Any, str]], report: ArchiveReport
    ) -> Iterator[bytes]:
        """One file, piece by piece, from the JSON reply and the path of each input."""
        raise TypeError(f"results of {self.noun} cannot be combined")

    def format_named(self, name: str) -> Format:
        if name not in self.formats:
            raise UsageError(
                f"a scan of {self.noun} has no format {name!r}; choose from {', '.join(self.formats)}"
            )
        return self.formats[name]


def printable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return name.encode(errors="replace").decode()


def json_of(value: Mapping[str, Any]) -> bytes:
    return f"{json.dumps(value, indent=2, allow_nan=False)}\n".encode()
