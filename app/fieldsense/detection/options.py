"""What a caller may choose about a scan of recordings."""

from dataclasses import dataclass

from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.options import Options, option


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(Options):
    """Recordings."""

    threshold: float | None = option(
        None, "the least confidence to report (default: by model)", low=0, high=1, metavar="P"
    )
    overlap: float = option(0.0, "between one window and the next (default: 0)", metavar="SECONDS")
    channel: int | None = option(None, "counted from 1 (default: the mean of all)", low=1)
    merge: bool = option(True, "whether neighbouring windows of one label become one detection")


@dataclass(frozen=True, kw_only=True)
class BirdnetScanOptions(RecordingOptions, BirdnetOptions):
    """The model birdnet."""
