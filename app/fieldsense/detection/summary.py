"""Detections by site, day and label, beside the time that was recorded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from pathlib import PurePosixPath

from typing_extensions import TypedDict

from fieldsense.detection.detections import Detection, RecordingReply

_DAY_S = 86_400


class SummaryRow(TypedDict):
    """`date` is empty where a recording has no start time, and `label` for a day without detections."""

    folder: str
    date: str
    label: str
    detections: int
    seconds: float
    best: float | None
    seconds_recorded: float
    seconds_silent: float


def summarise(replies: Iterable[RecordingReply]) -> list[SummaryRow]:
    """A row for each folder, day and label of these scans, in that order."""
    return joined(map(rows_of, replies))


def rows_of(reply: RecordingReply) -> list[SummaryRow]:
    """One recording's rows. Each of its days has one without a label, which holds the time recorded."""
    folder, rows = str(PurePosixPath(reply["file"] or "").parent), []
    for date, start, end in _days(reply):
        day = SummaryRow(
            folder=folder,
            date=date,
            label="",
            detections=0,
            seconds=0,
            best=None,
            seconds_recorded=end - start,
            seconds_silent=_covered(reply["silences"], start, end),
        )
        by_label: dict[str, list[Detection]] = defaultdict(list)
        for each in reply["detections"]:
            if each["start"] < end and each["end"] > start:
                by_label[each["label"]].append(each)
        rows.append(day)
        for label, found in by_label.items():
            seconds = _covered([(each["start"], each["end"]) for each in found], start, end)
            best = max(each["confidence"] for each in found)
            # One that runs past midnight counts on the day that it began.
            count = sum(each["start"] >= start for each in found)
            rows.append({**day, "label": label, "detections": count, "seconds": seconds, "best": best})
    return rows


def joined(recordings: Iterable[Iterable[SummaryRow]]) -> list[SummaryRow]:
    """Add up the `rows_of` several recordings."""
    totals: dict[tuple[str, str, str], SummaryRow] = {}
    for row in (row for rows in recordings for row in rows):
        if (
            total := totals.setdefault((row["folder"], row["date"], row["label"]), copy := row.copy())
        ) is not copy:
            for name in ("seconds", "seconds_recorded", "seconds_silent"):
                total[name] += row[name]
            total["detections"] += row["detections"]
            total["best"] = max(total["best"] or 0, row["best"] or 0) or None
    days_with_labels = {(folder, date) for folder, date, label in totals if label}
    return [
        {
            **row,
            "seconds": round(row["seconds"], 3),
            "seconds_recorded": round(totals[folder, date, ""]["seconds_recorded"], 3),
            "seconds_silent": round(totals[folder, date, ""]["seconds_silent"], 3),
        }
        for (folder, date, label), row in sorted(totals.items())
        if label or (folder, date) not in days_with_labels
    ]


def _days(reply: RecordingReply) -> Iterator[tuple[str, float, float]]:
    """Each date by the recorder's clock, with its start and end in the recording."""
    if reply["recorded_at"] is None:
        yield "", 0, reply["duration"]
        return
    began = datetime.fromisoformat(reply["recorded_at"]).replace(tzinfo=None)
    day = began.date()
    while (midnight_s := (datetime.combine(day, time()) - began).total_seconds()) < reply["duration"]:
        yield day.isoformat(), max(0, midnight_s), min(reply["duration"], midnight_s + _DAY_S)
        day += timedelta(days=1)


def _covered(spans: Iterable[Sequence[float]], start: float, end: float) -> float:
    """The seconds from `start` to `end` that lie in any span."""
    total = 0.0
    for first, last in sorted(map(tuple, spans)):
        total += max(0, min(last, end) - max(first, start))
        start = max(start, last)
    return total
