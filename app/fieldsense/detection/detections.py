"""What a scan of a recording finds, and how windows become events."""

from collections.abc import Iterable
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from fieldsense.scanning.scanner import Failure


class Detection(TypedDict):
    start: float
    end: float
    label: str
    confidence: float
    time: str | None
    scientific_name: NotRequired[str]
    file: NotRequired[str]


class RecordingReply(TypedDict):
    model: str
    version: str
    file: str | None
    duration: float
    recorded_at: str | None
    channel: int | None
    highest_hz: float
    window: float
    threshold: float
    detections: list[Detection]
    warnings: list[str]


class CombinedReply(TypedDict):
    """Several recordings' detections, each with its `file`."""

    model: str
    version: str
    threshold: float
    detections: list[Detection]
    files: list[dict[str, Any]]
    failed: list[Failure]


class Hit(NamedTuple):
    """A label, by its index, that is heard from one sample up to another."""

    start: int
    end: int
    label: int
    confidence: float


def merged(hits: Iterable[Hit]) -> list[Hit]:
    """Hits of one label that touch or overlap become one, as sure as the surest. Give them by start."""
    events: list[Hit] = []
    latest: dict[int, int] = {}
    for hit in hits:
        place = latest.get(hit.label)
        if place is not None and hit.start <= (event := events[place]).end:
            events[place] = event._replace(end=hit.end, confidence=max(event.confidence, hit.confidence))
        else:
            latest[hit.label] = len(events)
            events.append(hit)
    return events
