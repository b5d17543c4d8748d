"""Stream a recording of any length to timed detections."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from fieldsense.cancellation import check_abandoned
from fieldsense.detection import summary, writers
from fieldsense.detection.coverage import Coverage, Level, level_of
from fieldsense.detection.detections import Detection, Hit, RecordingReply, merged
from fieldsense.detection.detectors import detector_for
from fieldsense.detection.options import RecordingOptions
from fieldsense.errors import InputError, UsageError
from fieldsense.media.audio.decoding import decoded, open_track
from fieldsense.media.audio.header import holds_sound
from fieldsense.media.audio.metadata import position_of, skips_silence, start_time
from fieldsense.media.audio.track import Track
from fieldsense.media.audio.windows import Cutter, WindowCutter, Windowing
from fieldsense.media.folders import is_recording
from fieldsense.media.limits import Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import Source, opened
from fieldsense.media.warnings import collect_warnings, handle_warnings, warn
from fieldsense.model.background import is_background
from fieldsense.model.model import Model
from fieldsense.parallel import map_ahead
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import ArchiveReport, Emit, Overview, Scanner, json_of, printable

_SHORTEST_HOP_S = 0.1
_AUDIBLE_RATE = 48_000
_MOST_THRESHOLDS_LISTED = 1000
_MOST_LIVE_WARNINGS = 100
_STAGE = "scanning (seconds)"
_TRIGGERED = (
    "a triggered recording leaves out its silences, so its detections have no clock time: expand it first"
)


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
        self.detector = detector = detector_for(model, options)
        most = (
            round(detector.window_s - _SHORTEST_HOP_S, 6)
            if detector.window_s > 1
            else 0.9 * detector.window_s
        )
        if not 0 <= (options.overlap or 0) <= most:
            raise UsageError(
                f"the overlap must be from 0 to {most:g} s, since {model.name} listens to "
                f"{detector.window_s:g} s at a time; it is {options.overlap:g}"
            )
        hop_s = detector.hop_s if options.overlap is None else detector.window_s - options.overlap
        self.windowing = Windowing(length_s=detector.window_s, hop_s=hop_s)
        self.thresholds = detector.thresholds
        if options.precision is not None:
            self.thresholds = detector.at_precision(options.precision)
        if options.threshold is not None:
            self.thresholds = np.full(len(detector.labels), float(options.threshold))
        self.threshold = float(np.median(self.thresholds))
        self._columns = ["scientific_name"] * bool(len(detector.scientific_names))
        self._columns += ["channel"] * (options.channel == "each")

    def takes(self, path: Path) -> bool:
        return is_recording(path) or holds_sound(path)

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> RecordingResult:
        with collect_warnings() as warnings, opened(source) as file, open_track(file, self._limits) as track:
            scan = _RecordingScan(self, track, name, live=False)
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
            scan = _RecordingScan(self, track, name, live=True)
            for hits in filter(None, scan.hits(no_progress, 1)):
                emit(writers.table("jsonl", [(scan.reply(hits, []), "")], ()))
        return {**scan.reply([], list(latest)), "live": True}

    def combine(
        self, format: str, results: Iterable[writers.FileDetections], report: ArchiveReport
    ) -> Iterator[bytes]:
        if format != "json":
            return writers.table(format, results, self._columns)
        head = {"model": self.model.name, "version": self.model.version, "threshold": self.threshold}
        return writers.combined_json(
            results, head | {key: report[key] for key in ("failed", "skipped", "warnings")}
        )

    def overview(self, reply: RecordingReply) -> Overview:
        return {"warnings": reply["warnings"], "windows": reply["windows"], "rows": summary.rows_of(reply)}

    def summary_table(self, overviews: Iterable[Overview]) -> Iterator[bytes]:
        return writers.summary_table(summary.joined(each["rows"] for each in overviews))


class _Window(NamedTuple):
    channel: int
    start: int
    audio: Audio

    @property
    def end(self) -> int:
        return self.start + len(self.audio.samples)


class _RecordingScan:
    """One pass over one recording."""

    def __init__(self, scanner: RecordingScanner, track: Track, name: str | None, *, live: bool) -> None:
        self._scanner, self._options, self._track = scanner, scanner.options, track
        self._name, self._live, self._samples = name, live, 0
        self._began = start_time(track.tags, name or "")
        self._keeps_time = not skips_silence(name or "")
        if not self._keeps_time:
            warn(_TRIGGERED)
        self._detector = scanner.detector.for_recording(self._began, position_of(track.tags, name or ""))
        if self._detector.rate > max(_AUDIBLE_RATE, 1.5 * track.rate):
            warn(
                f"it holds nothing above {track.rate / 2000:g} kHz, and this model listens for ultrasound up "
                f"to {self._detector.rate / 2000:g} kHz: its calls may not have been recorded"
            )
        self._channels = track.channels if self._options.channel == "each" else 1
        # An overlap asks for even windows.
        self._at_pauses = self._options.overlap is None and self._detector.cutter() is not None
        self._coverage = Coverage(self._channels, live=live)
        self._least = np.minimum(scanner.thresholds, self._options.floor or 1)

    def hits(self, progress: Progress, threads: int) -> Iterator[list[Hit]]:
        """Those of each window in turn, surest first."""
        windows, size = self._windows(progress), 1 if self._live else self._detector.batch_size
        for batch in map_ahead(self._detect, iter(lambda: list(islice(windows, size)), []), threads):
            for window, level, familiar, hits in batch:
                self._coverage.count(level, familiar=familiar)
                if not self._at_pauses:
                    self._note_level(window, level)
                yield hits
        self._coverage.finish(self._seconds(self._samples))

    def reply(self, hits: Sequence[Hit], warnings: list[str]) -> RecordingReply:
        scanner, labels, options = self._scanner, self._detector.labels, self._options
        passed = [hit for hit in hits if hit.confidence >= scanner.thresholds[hit.label]]
        # BirdNET's thousands of labels share one threshold, and would be most of the reply.
        few = len(labels) <= _MOST_THRESHOLDS_LISTED
        listed = range(len(labels)) if few else sorted({hit.label for hit in hits})
        reply: RecordingReply = {
            "model": scanner.model.name,
            "version": scanner.model.version,
            "file": None if self._name is None else printable(self._name),
            "duration": self._seconds(self._samples),
            "recorded_at": self._began.isoformat() if self._began else None,
            "channel": options.channel,
            "channels": self._track.channels,
            "highest_hz": min(self._track.rate, self._detector.rate) / 2,
            "window": float(self._detector.window_s),
            "threshold": scanner.threshold,
            "thresholds": {
                labels[at]: float(scanner.thresholds[at]) for at in listed if not is_background(labels[at])
            },
            "windows": self._coverage.windows,
            "silences": self._coverage.silences(),
            "detections": [self._detection(hit) for hit in (merged(passed) if options.merge else passed)],
            "warnings": warnings,
        }
        if options.floor is not None:
            reply["candidates"] = [self._detection(hit) for hit in hits]
        return reply

    def _windows(self, progress: Progress) -> Iterator[_Window]:
        rate = self._detector.rate
        even = [WindowCutter(self._scanner.windowing, rate) for _ in range(self._channels)]
        pauses = [self._detector.cutter() if self._at_pauses else None for _ in even]

        def cut(channel: int, step: Callable[[Cutter], Iterable[tuple[int, Audio]]]) -> Iterator[_Window]:
            windows = (_Window(channel, *each) for each in step(even[channel]))
            if cutter := pauses[channel]:
                # A dead microphone gives no utterances, so it is looked for in even windows.
                for window in windows:
                    self._note_level(window, level := level_of(window.audio))
                    if level is Level.SILENT:
                        self._coverage.count(level, familiar=False)
                windows = (_Window(channel, *each) for each in step(cutter))
            return windows

        for block in decoded(self._track, rate=rate, channel=self._options.channel):
            done = self._samples // rate
            # The header's length may be a guess, or missing.
            progress(_STAGE, done, max(done + 1, math.ceil(self._track.duration_s)))
            self._samples += len(block)
            for channel, samples in enumerate(np.atleast_2d(block.T)[: self._channels]):
                yield from cut(channel, methodcaller("add", np.ascontiguousarray(samples)))
        if (lasts_s := self._samples / rate) < self._detector.shortest_s:
            raise InputError(
                f"the recording lasts {lasts_s:.3f} s; "
                f"the shortest usable length is {self._detector.shortest_s:g} s",
                "audio_too_short",
            )
        for channel in range(self._channels):
            yield from cut(channel, methodcaller("finish"))
        progress(_STAGE, math.ceil(lasts_s), math.ceil(lasts_s))

    def _note_level(self, window: _Window, level: Level) -> None:
        self._coverage.note_level(
            window.channel, self._seconds(window.start), self._seconds(window.end), level
        )

    def _detect(self, windows: Sequence[_Window]) -> list[tuple[_Window, Level, bool, list[Hit]]]:
        check_abandoned()
        levels = [level_of(window.audio) for window in windows]
        audible = [
            window.audio for window, level in zip(windows, levels, strict=True) if level is not Level.SILENT
        ]
        scores = zip(*self._detector.detect(audible), strict=True) if audible else iter(())
        judged: list[tuple[_Window, Level, bool, list[Hit]]] = []
        for window, level in zip(windows, levels, strict=True):
            if level is Level.SILENT:
                judged.append((window, level, False, []))
                continue
            confidences, familiar = next(scores)
            heard = np.flatnonzero((confidences >= self._least) & (confidences > 0))
            hits = [
                Hit(window.start, window.end, int(label), float(confidences[label]), window.channel)
                for label in heard[np.argsort(-confidences[heard])]
            ]
            judged.append((window, level, bool(familiar), hits))
        return judged

    def _detection(self, hit: Hit) -> Detection:
        start = self._seconds(hit.start)
        time = self._began + timedelta(seconds=start) if self._began and self._keeps_time else None
        detection: Detection = {
            "start": start,
            "end": self._seconds(hit.end),
            "label": self._detector.labels[hit.label],
            "confidence": round(hit.confidence, 4),
            "time": time.isoformat(timespec="milliseconds") if time else None,
        }
        if len(self._detector.scientific_names):
            detection["scientific_name"] = self._detector.scientific_names[hit.label]
        if self._options.channel == "each":
            detection["channel"] = hit.channel + 1
        return detection

    def _seconds(self, samples: int) -> float:
        return round(samples / self._detector.rate, 3)
