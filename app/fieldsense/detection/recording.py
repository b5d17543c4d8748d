"""One pass over a recording: its windows, their scores, and the reply."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.detection.base import Detector
from fieldsense.detection.coverage import Coverage, Level, level_of
from fieldsense.detection.detections import Detection, Hit, RecordingReply, merged
from fieldsense.detection.detectors import detector_for
from fieldsense.detection.options import RecordingOptions
from fieldsense.errors import UsageError
from fieldsense.media.audio.decoding import decoded
from fieldsense.media.audio.metadata import position_of, skips_silence, start_time
from fieldsense.media.audio.track import Track, check_long_enough
from fieldsense.media.audio.windows import Cutter, WindowCutter, Windowing
from fieldsense.media.signals import Audio
from fieldsense.media.warnings import warn
from fieldsense.model.background import is_background
from fieldsense.model.model import Model
from fieldsense.parallel import map_ahead
from fieldsense.progress import Progress
from fieldsense.scanning.scanner import printable

_SHORTEST_HOP_S = 0.1
_AUDIBLE_RATE = 48_000
_MOST_THRESHOLDS_LISTED = 1000
_STAGE = "scanning (seconds)"
_TRIGGERED = (
    "a triggered recording leaves out its silences, so its detections have no clock time: expand it first"
)


class ScanSettings(NamedTuple):
    """What a model and the options mean for every recording."""

    model: Model
    options: RecordingOptions
    detector: Detector
    windowing: Windowing
    thresholds: Floats
    """Shape (labels,)."""
    threshold: float
    """Their median."""


def settings_of(model: Model, options: RecordingOptions) -> ScanSettings:
    """Raises UsageError for an option that does not suit the model."""
    detector = detector_for(model, options)
    most = round(detector.window_s - _SHORTEST_HOP_S, 6) if detector.window_s > 1 else 0.9 * detector.window_s
    if not 0 <= (options.overlap or 0) <= most:
        raise UsageError(
            f"the overlap must be from 0 to {most:g} s, since {model.name} listens to "
            f"{detector.window_s:g} s at a time; it is {options.overlap:g}"
        )
    hop_s = detector.hop_s if options.overlap is None else detector.window_s - options.overlap
    windowing = Windowing(length_s=detector.window_s, hop_s=hop_s)
    thresholds = detector.thresholds
    if options.precision is not None:
        thresholds = detector.at_precision(options.precision)
    if options.threshold is not None:
        thresholds = np.full(len(detector.labels), float(options.threshold))
    return ScanSettings(model, options, detector, windowing, thresholds, float(np.median(thresholds)))


class _Window(NamedTuple):
    channel: int
    start: int
    audio: Audio

    @property
    def end(self) -> int:
        return self.start + len(self.audio.samples)


class RecordingScan:
    """One pass over one recording. Draw its `hits`, and then make its `reply` from them."""

    def __init__(self, settings: ScanSettings, track: Track, name: str | None, *, live: bool) -> None:
        self._settings, self._options, self._track = settings, settings.options, track
        self._name, self._live, self._samples = name, live, 0
        self._began = start_time(track.tags, name or "")
        self._keeps_time = not skips_silence(name or "")
        if not self._keeps_time:
            warn(_TRIGGERED)
        self._detector = settings.detector.for_recording(self._began, position_of(track.tags, name or ""))
        if self._detector.rate > max(_AUDIBLE_RATE, 1.5 * track.rate):
            warn(
                f"it holds nothing above {track.rate / 2000:g} kHz, and this model listens for ultrasound up "
                f"to {self._detector.rate / 2000:g} kHz: its calls may not have been recorded"
            )
        self._channels = track.channels if self._options.channel == "each" else 1
        # An overlap asks for even windows.
        self._at_pauses = self._options.overlap is None and self._detector.cutter() is not None
        self._coverage = Coverage(self._channels, live=live)
        self._least = np.minimum(settings.thresholds, self._options.floor or 1)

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
        settings, labels, options = self._settings, self._detector.labels, self._options
        passed = [hit for hit in hits if hit.confidence >= settings.thresholds[hit.label]]
        # BirdNET's thousands of labels share one threshold, and would be most of the reply.
        few = len(labels) <= _MOST_THRESHOLDS_LISTED
        listed = range(len(labels)) if few else sorted({hit.label for hit in hits})
        reply: RecordingReply = {
            "model": settings.model.name,
            "version": settings.model.version,
            "file": None if self._name is None else printable(self._name),
            "duration": self._seconds(self._samples),
            "recorded_at": self._began.isoformat() if self._began else None,
            "channel": options.channel,
            "channels": self._track.channels,
            "highest_hz": min(self._track.rate, self._detector.rate) / 2,
            "window": float(self._detector.window_s),
            "threshold": settings.threshold,
            "thresholds": {
                labels[at]: float(settings.thresholds[at]) for at in listed if not is_background(labels[at])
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
        even = [WindowCutter(self._settings.windowing, rate) for _ in range(self._channels)]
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
        check_long_enough(lasts_s := self._samples / rate, self._detector.shortest_s)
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
