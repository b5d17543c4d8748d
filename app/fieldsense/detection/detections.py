"""What a scan of a recording finds, and how windows become events."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from fieldsense.scanning.scanner import Failure, WindowCounts


class Detection(TypedDict):
    start: float
    end: float
    label: str
    confidence: float
    time: str | None
    scientific_name: NotRequired[str]
    channel: NotRequired[int]
    file: NotRequired[str]


class RecordingReply(TypedDict):
    model: str
    version: str
    file: str | None
    duration: float
    recorded_at: str | None
    channel: int | Literal["each"] | None
    channels: int
    highest_hz: float
    window: float
    threshold: float
    """The median of `thresholds`, and the threshold of any label that is not listed there."""
    thresholds: dict[str, float]
    windows: WindowCounts
    silences: list[list[float]]
    """The start and end of each stretch in which all that was scanned is silent."""
    detections: list[Detection]
    candidates: NotRequired[list[Detection]]
    """With the option `floor`: each window and label that reaches it, not merged."""
    live: NotRequired[bool]
    """Marks the end of a live scan, whose detections were written as they were found."""
    warnings: list[str]


class CombinedReply(TypedDict):
    """Several recordings' detections, each with its `file`."""

    model: str
    version: str
    threshold: float
    thresholds: dict[str, float]
    windows: WindowCounts
    detections: list[Detection]
    files: list[dict[str, Any]]
    failed: list[Failure]
    skipped: int
    warnings: list[str]


class Hit(NamedTuple):
    """A label, by its index, that is heard from one sample up to another. Channels count from 0."""

    start: int
    end: int
    label: int
    confidence: float
    channel: int = 0


def merged(hits: Iterable[Hit]) -> list[Hit]:
    """Join hits of one label and channel that touch or overlap, as sure as the surest. Give them by start."""
    events: list[Hit] = []
    latest: dict[tuple[int, int], int] = {}
    for hit in hits:
        place = latest.get((hit.label, hit.channel))
        if place is not None and hit.start <= (event := events[place]).end:
            events[place] = event._replace(end=hit.end, confidence=max(event.confidence, hit.confidence))
        else:
            latest[hit.label, hit.channel] = len(events)
            events.append(hit)
    return events
