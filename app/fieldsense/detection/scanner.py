"""Recordings, as files or live streams, as one kind of scan."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fieldsense.detection import summary, writers
from fieldsense.detection.detections import RecordingReply
from fieldsense.detection.options import RecordingOptions
from fieldsense.detection.recording import RecordingScan, settings_of
from fieldsense.media.audio.decoding import open_track
from fieldsense.media.audio.header import holds_sound
from fieldsense.media.folders import is_recording
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source, opened
from fieldsense.media.warnings import collect_warnings, handle_warnings, warn
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import ArchiveReport, Emit, Overview, Scanner, json_of

_MOST_LIVE_WARNINGS = 100


@dataclass(frozen=True)
class RecordingResult:
    reply: RecordingReply
    path: str
    columns: Sequence[str]

    def summary(self) -> RecordingReply:
        return self.reply

    def render(self, format: str) -> bytes:
        if format == "json":
            return json_of(self.reply)
        return b"".join(writers.table(format, [(self.reply, self.path)], self.columns))


class RecordingScanner(Scanner):
    formats = writers.FORMATS
    noun = "recordings"
    combined_formats = ("json", "jsonl", "csv", "raven")
    live_format = "jsonl"
    summarises = True
    options: RecordingOptions

    def __init__(self, model: Model, options: RecordingOptions, limits: Limits) -> None:
        model.predictor.prepare()
        self.model, self.options, self._limits = model, options, limits
        self._settings = settings_of(model, options)
        self._columns = ["scientific_name"] * bool(len(self._settings.detector.scientific_names))
        self._columns += ["channel"] * (options.channel == "each")

    def takes(self, path: Path) -> bool:
        return is_recording(path) or holds_sound(path)

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> RecordingResult:
        with collect_warnings() as warnings, opened(source) as file, open_track(file, self._limits) as track:
            scan = RecordingScan(self._settings, track, name, live=False)
            hits = [hit for hits in scan.hits(progress, threads) for hit in hits]
        # Channels that are cut at their own pauses do not keep step.
        hits.sort(key=lambda hit: hit.start)
        path = os.path.abspath(source) if isinstance(source, str | os.PathLike) else name  # noqa: PTH100
        return RecordingResult(scan.reply(hits, warnings), path or "", self._columns)

    def scan_live(self, stream: BinaryIO, name: str | None, emit: Emit) -> RecordingReply:
        """Each window's detections go out on their own, since to merge them is to wait."""
        latest, caller = deque[str](maxlen=_MOST_LIVE_WARNINGS), copy_context()

        def keep_and_pass_on(text: str) -> None:
            latest.append(text)
            caller.run(warn, text)

        with handle_warnings(keep_and_pass_on), open_track(stream, self._limits) as track:
            scan = RecordingScan(self._settings, track, name, live=True)
            for hits in filter(None, scan.hits(no_progress, 1)):
                emit(writers.table("jsonl", [(scan.reply(hits, []), "")], ()))
        return {**scan.reply([], list(latest)), "live": True}

    def combine(
        self, format: str, results: Iterable[writers.FileDetections], report: ArchiveReport
    ) -> Iterator[bytes]:
        if format != "json":
            return writers.table(format, results, self._columns)
        head = {
            "model": self.model.name,
            "version": self.model.version,
            "threshold": self._settings.threshold,
        }
        return writers.combined_json(
            results, head | {key: report[key] for key in ("failed", "skipped", "warnings")}
        )

    def overview(self, reply: RecordingReply) -> Overview:
        return {"warnings": reply["warnings"], "windows": reply["windows"], "rows": summary.rows_of(reply)}

    def summary_table(self, overviews: Iterable[Overview]) -> Iterator[bytes]:
        return writers.summary_table(summary.joined(each["rows"] for each in overviews))
