"""What a caller may choose about a scan of recordings."""

from dataclasses import dataclass
from typing import Literal

from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.errors import UsageError
from fieldsense.options import Options, option


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(Options):
    """Recordings."""

    threshold: float | None = option(
        None, "the least confidence to report (default: by model)", low=0, high=1, metavar="P"
    )
    precision: float | None = option(
        None,
        "the share of detections that should be right; sets each label's threshold",
        low=0.01,
        high=0.999,
        metavar="P",
    )
    floor: float | None = option(
        None,
        "also list each window from this confidence up, as `candidates` in JSON",
        low=0.01,
        high=1,
        metavar="P",
    )
    overlap: float | None = option(
        None, "between one window and the next (default: by model)", metavar="SECONDS"
    )
    channel: int | Literal["each"] | None = option(
        None, "counted from 1, or `each` on its own (default: a mix of all)", low=1, metavar="N|each"
    )
    merge: bool = option(True, "whether neighbouring windows of one label become one detection")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and self.precision is not None:
            raise UsageError("threshold and precision both set the least confidence: give one of them")


@dataclass(frozen=True, kw_only=True)
class BirdnetScanOptions(RecordingOptions, BirdnetOptions):
    """The model birdnet."""
