"""Detections as JSON, JSON Lines, CSV, a Raven selection table or Audacity labels."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from fieldsense.detection.detections import Detection, RecordingReply
from fieldsense.detection.summary import SummaryRow, summarise
from fieldsense.errors import UsageError
from fieldsense.media.spreadsheet import as_text, csv_lines, visible
from fieldsense.scanning.scanner import Format, json_of

FORMATS = {
    "json": Format(".json", "application/json"),
    "jsonl": Format(".jsonl", "application/x-ndjson", (".ndjson",)),
    "csv": Format(".csv", "text/csv"),
    "raven": Format(".selections.txt", "text/tab-separated-values", (".selection.table.txt",)),
    "audacity": Format(".labels.txt", "text/plain"),
}
FileDetections: TypeAlias = tuple[RecordingReply, str]
"""A reply, and the path at which Raven finds its sound."""

_OPTIONAL_COLUMNS = ("scientific_name", "channel")
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Annotation", "Confidence", "Begin Path", "File Offset (s)", "Recorded At"),
    *("Model", "Model Version", "Threshold"),
)
_FILE_FIELDS = ("file", "duration", "recorded_at", "windows", "warnings")
_BREAKS = re.compile(r"[\t\r\n]")


def export(replies: Sequence[RecordingReply], format: str) -> bytes:
    """Scans that were made earlier, as one file in any of `FORMATS`, or as the CSV of their `summary`."""
    if format == "summary":
        return b"".join(summary_table(summarise(replies)))
    if format not in FORMATS:
        raise UsageError(f"detections have no format {format!r}; choose from {', '.join(FORMATS)}, summary")
    if format == "audacity" and len(replies) > 1:
        raise UsageError("Audacity labels are for one recording at a time")
    results = [(reply, reply["file"] or "") for reply in replies]
    if format == "json":
        return json_of(replies[0]) if len(replies) == 1 else b"".join(combined_json(results, {}))
    used = {key for reply in replies for each in reply["detections"] for key in each}
    return b"".join(table(format, results, [name for name in _OPTIONAL_COLUMNS if name in used]))


def combined_json(results: Iterable[FileDetections], report: Mapping[str, Any]) -> Iterator[bytes]:
    """One object for many recordings, made piece by piece so that an archive's never sits in memory."""
    head: dict[str, Any] = {}
    files, thresholds, windows = [], {}, Counter[str]()
    separator = "\n"
    yield b'{"detections": ['
    for reply, _ in results:
        for detection in reply["detections"]:
            yield f"{separator}{json.dumps({'file': reply['file'], **detection})}".encode()
            separator = ",\n"
        head = {key: reply[key] for key in ("model", "version", "threshold")}
        files.append({key: value for key, value in reply.items() if key in _FILE_FIELDS})
        thresholds.update(reply["thresholds"])
        windows.update(reply["windows"])
    whole = {**head, "thresholds": thresholds, "windows": windows, **report, "files": files}
    yield b"\n]," + json_of(whole).removeprefix(b"{")


def table(format: str, results: Iterable[FileDetections], columns: Sequence[str]) -> Iterator[bytes]:
    """A line for each detection. `columns` are those of a CSV that only some scans have."""
    if format == "raven" or format == "audacity":
        rows = _raven_rows(results) if format == "raven" else _audacity_rows(results)
        # Neither program knows of quoting.
        return (
            ("\t".join(visible(_BREAKS.sub(" ", str(cell))) for cell in row) + "\n").encode() for row in rows
        )
    records = (_record(reply, each) for reply, _ in results for each in reply["detections"])
    if format == "jsonl":
        return (f"{json.dumps(each)}\n".encode() for each in records)
    usual = ("file", "start", "end", "label", "confidence", "time")
    return csv_lines((*usual, *columns, "model", "version", "threshold"), records)


def summary_table(rows: Iterable[SummaryRow]) -> Iterator[bytes]:
    return csv_lines(list(SummaryRow.__annotations__), rows)


def _record(reply: RecordingReply, detection: Detection) -> dict[str, Any]:
    """A detection that says on its own where it comes from."""
    origin = {"model": reply["model"], "version": reply["version"], "threshold": _threshold(reply, detection)}
    return {"file": reply["file"], **detection, **origin}


def _threshold(reply: RecordingReply, detection: Detection) -> float:
    return reply["thresholds"].get(detection["label"], reply["threshold"])


def _raven_rows(results: Iterable[FileDetections]) -> Iterator[Iterable[object]]:
    """Raven opens a table's sounds end to end, so times count the earlier sounds that it names."""
    yield _RAVEN_COLUMNS
    number, before = 0, 0.0
    for reply, path in results:
        for each in reply["detections"]:
            number += 1
            channel = each.get("channel") or reply["channel"] or 1
            times = round(before + each["start"], 3), round(before + each["end"], 3)
            yield (
                *(number, "Spectrogram 1", channel, *times, 0.0, reply["highest_hz"]),
                *(
                    as_text(each["label"]),
                    each["confidence"],
                    as_text(path),
                    each["start"],
                    each["time"] or "",
                ),
                *(as_text(reply["model"]), as_text(reply["version"]), _threshold(reply, each)),
            )
        before += reply["duration"] if reply["detections"] else 0


def _audacity_rows(results: Iterable[FileDetections]) -> Iterator[Iterable[object]]:
    for reply, _ in results:
        for each in reply["detections"]:
            yield f"{each['start']:.6f}", f"{each['end']:.6f}", each["label"]
        # A label track has no header, and a point label is all that survives editing in Audacity.
        origin = f"{reply['model']} {reply['version']}, threshold {reply['threshold']:g}"
        yield "0.000000", "0.000000", f"fieldsense scan: {origin}"
