"""Detections as JSON, CSV, a Raven selection table or Audacity labels."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from fieldsense.detection.detections import RecordingReply
from fieldsense.media.spreadsheet import as_text
from fieldsense.scanning.scanner import Format, json_of

FORMATS = {
    "json": Format(".json", "application/json"),
    "csv": Format(".csv", "text/csv"),
    "raven": Format(".selections.txt", "text/tab-separated-values", (".selection.table.txt",)),
    "audacity": Format(".labels.txt", "text/plain"),
}

_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Annotation", "Confidence", "Begin Path", "File Offset (s)", "Recorded At"),
)
_BREAKS = re.compile(r"[\t\r\n]")


FileDetections: TypeAlias = tuple[RecordingReply, str]
"""A reply, and the path at which Raven finds its sound."""


def combined_json(entries: Iterable[FileDetections], head: Mapping[str, Any]) -> Iterator[bytes]:
    """One object for many recordings, made piece by piece so that an archive's never sits in memory."""
    files = []
    separator = "\n"
    yield b'{"detections": ['
    for reply, _ in entries:
        for detection in reply["detections"]:
            yield f"{separator}{json.dumps({'file': reply['file'], **detection})}".encode()
            separator = ",\n"
        files.append({key: reply[key] for key in ("file", "duration", "recorded_at", "warnings")})
    yield b"\n]," + json_of({**head, "files": files}).removeprefix(b"{")


def table(format: str, entries: Iterable[FileDetections], with_scientific_names: bool) -> Iterator[bytes]:
    if format == "csv":
        lines = _csv_lines(entries, with_scientific_names)
    else:
        rows = _raven_rows(entries) if format == "raven" else _audacity_rows(entries)
        # Neither program knows of quoting.
        lines = ("\t".join(_BREAKS.sub(" ", str(cell)) for cell in row) + "\n" for row in rows)
    return (line.encode(errors="replace") for line in lines)


def _csv_lines(entries: Iterable[FileDetections], with_scientific_names: bool) -> Iterator[str]:
    columns = ["file", "start", "end", "label", "confidence", "time"]
    columns += ["scientific_name"] * with_scientific_names
    # Without the byte-order mark, Excel garbles all but English letters.
    yield f"\ufeff{','.join(columns)}\r\n"
    for reply, _ in entries:
        name = as_text(reply["file"] or "")
        csv.DictWriter(text := io.StringIO(), columns).writerows(
            {**each, "file": name, "label": as_text(each["label"])} for each in reply["detections"]
        )
        yield text.getvalue()


def _raven_rows(entries: Iterable[FileDetections]) -> Iterator[Iterable[object]]:
    """Raven opens a table's sounds end to end, so times count the earlier sounds that it names."""
    yield _RAVEN_COLUMNS
    number, before = 0, 0.0
    for reply, path in entries:
        for each in reply["detections"]:
            number += 1
            times = round(before + each["start"], 3), round(before + each["end"], 3)
            box = number, "Spectrogram 1", reply["channel"] or 1, *times, 0.0, reply["highest_hz"]
            notes = (
                as_text(each["label"]),
                each["confidence"],
                as_text(path),
                each["start"],
                each["time"] or "",
            )
            yield (*box, *notes)
        before += reply["duration"] if reply["detections"] else 0


def _audacity_rows(entries: Iterable[FileDetections]) -> Iterator[Iterable[object]]:
    for reply, _ in entries:
        for each in reply["detections"]:
            yield f"{each['start']:.6f}", f"{each['end']:.6f}", each["label"]
