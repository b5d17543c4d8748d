"""Stream a recording of any length to timed detections."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.detection import writers
from fieldsense.detection.detections import Detection, Hit, RecordingReply, merged
from fieldsense.detection.detectors import detector_for
from fieldsense.detection.options import RecordingOptions
from fieldsense.errors import InputError, UsageError
from fieldsense.media.audio.clock import skips_silence, start_time
from fieldsense.media.audio.decoding import stream_audio
from fieldsense.media.audio.header import read_header
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.folders import is_recording
from fieldsense.media.limits import Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import Source, opened
from fieldsense.model.frontend import is_featureless
from fieldsense.model.model import Model
from fieldsense.parallel import map_ahead
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import ArchiveReport, Scanner, json_of, printable

_SHORTEST_HOP_S = 0.1
_STAGE = "scanning (seconds)"
_TRIGGERED = (
    "a triggered recording leaves out its silences, so its detections have no clock time: expand it first"
)


@dataclass(frozen=True)
class RecordingResult:
    reply: RecordingReply
    path: str
    with_scientific_names: bool

    def summary(self) -> RecordingReply:
        return self.reply

    def render(self, format: str) -> bytes:
        if format == "json":
            return json_of(self.reply)
        return b"".join(writers.table(format, [(self.reply, self.path)], self.with_scientific_names))


class RecordingScanner(Scanner):
    formats = writers.FORMATS
    noun = "recordings"
    combined_formats = ("json", "csv", "raven")

    def __init__(self, model: Model, options: RecordingOptions, limits: Limits) -> None:
        model.predictor.prepare()
        self.model, self.options, self._limits = model, options, limits
        self._detector = detector = detector_for(model, getattr(options, "species", ()))
        most = round(detector.window_s - _SHORTEST_HOP_S, 6)
        if not 0 <= options.overlap <= most:
            raise UsageError(
                f"the overlap must be from 0 to {most:g} s, since {model.name} listens to "
                f"{detector.window_s:g} s at a time; it is {options.overlap:g}"
            )
        self._rate, self._shortest_s = detector.rate, detector.shortest_s
        self._windowing = Windowing(length_s=detector.window_s, hop_s=detector.window_s - options.overlap)
        self.threshold = detector.thresholds[0] if options.threshold is None else options.threshold
        self.with_scientific_names = bool(detector.scientific_names)

    def takes(self, path: Path) -> bool:
        return is_recording(path)

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> RecordingResult:
        samples = 0

        def blocks() -> Iterator[Floats]:
            nonlocal samples
            for block in stream_audio(
                file, rate=self._rate, channel=self.options.channel, limits=self._limits
            ):
                done = samples // self._rate
                # The header's length may be a guess, or missing.
                progress(_STAGE, done, max(done + 1, math.ceil(header.duration_s)))
                samples += len(block)
                yield block
            progress(_STAGE, total := math.ceil(samples / self._rate), total)

        with opened(source) as file:
            header = read_header(file)
            began = start_time(file, name=name or "", comment=header.comment)
            windows = self._windowing.cut(blocks(), self._rate)
            found = chain.from_iterable(map_ahead(self._detect, windows, threads))
            hits = merged(found) if self.options.merge else list(found)
        triggered = skips_silence(name or "")
        reply: RecordingReply = {
            "model": self.model.name,
            "version": self.model.version,
            "file": None if name is None else printable(name),
            "duration": self._seconds(samples),
            "recorded_at": began.isoformat() if began else None,
            "channel": self.options.channel,
            "highest_hz": min(header.rate, self._rate) / 2,
            "window": float(self._windowing.length_s),
            "threshold": float(self.threshold),
            "detections": [self._detection(hit, None if triggered else began) for hit in hits],
            "warnings": [_TRIGGERED] if triggered else [],
        }
        path = os.path.abspath(source) if isinstance(source, str | os.PathLike) else name  # noqa: PTH100
        return RecordingResult(reply, path or "", self.with_scientific_names)

    def combine(
        self, format: str, results: Iterable[writers.FileDetections], report: ArchiveReport
    ) -> Iterator[bytes]:
        if format != "json":
            return writers.table(format, results, self.with_scientific_names)
        head = {"model": self.model.name, "version": self.model.version, "threshold": float(self.threshold)}
        return writers.combined_json(results, {**head, "failed": report["failed"]})

    def _detect(self, placed: tuple[int, Audio]) -> list[Hit]:
        check_abandoned()
        start, window = placed
        if window.duration_s < self._shortest_s:
            raise InputError(
                f"the recording lasts {window.duration_s:.3f} s; "
                f"the shortest usable length is {self._shortest_s:g} s",
                "audio_too_short",
            )
        end = start + len(window.samples)
        if is_featureless(window):
            return []
        [confidences] = self._detector.detect([window]).confidences
        heard = np.flatnonzero((confidences >= self.threshold) & (confidences > 0))
        return [
            Hit(start, end, int(at), float(confidences[at])) for at in heard[np.argsort(-confidences[heard])]
        ]

    def _detection(self, hit: Hit, began: datetime | None) -> Detection:
        start = self._seconds(hit.start)
        detection: Detection = {
            "start": start,
            "end": self._seconds(hit.end),
            "label": self._detector.labels[hit.label],
            "confidence": round(hit.confidence, 4),
            "time": (began + timedelta(seconds=start)).isoformat(timespec="milliseconds") if began else None,
        }
        if self.with_scientific_names:
            detection["scientific_name"] = self._detector.scientific_names[hit.label]
        return detection

    def _seconds(self, samples: int) -> float:
        return round(samples / self._rate, 3)
