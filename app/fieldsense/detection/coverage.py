"""How much of a recording a scan could judge, so that no detection is not mistaken for no call."""

from enum import IntEnum

import numpy as np

from fieldsense.media.signals import Audio
from fieldsense.media.warnings import warn
from fieldsense.model.frontend import is_featureless
from fieldsense.scanning.scanner import WindowCounts

# A recorder without its microphone still records its amplifier's hiss. This is -78 dB of full scale, and the
# quietest working recorder that was measured is 5 dB louder.
_HISS_LEVEL = 4 / 32768
_HISS_SWING = 12
"""Noise stays within this many standard deviations from its lowest to its highest sample."""
_DEAD_S = 20
_DEAD_SHARE = 0.25
_MOST_UNKNOWN_SHARE = 0.5


class Level(IntEnum):
    SILENT = 0
    HISS = 1
    SOUND = 2


def level_of(window: Audio) -> Level:
    # A resampler rings where sound stops, or where a constant offset begins.
    edge = len(window.samples) // 100
    window = Audio(window.samples[edge : len(window.samples) - edge], window.rate)
    swing = np.ptp(window.samples)
    if swing > _HISS_SWING * _HISS_LEVEL:
        return Level.SOUND
    if is_featureless(window):
        return Level.SILENT
    return Level.HISS if swing / _HISS_SWING <= window.samples.std() <= _HISS_LEVEL else Level.SOUND


class Coverage:
    """Counts the windows of one recording. For a `live` one it warns at once, and keeps no history."""

    def __init__(self, channels: int, *, live: bool) -> None:
        self.windows = WindowCounts(total=0, silent=0, unknown=0)
        self._live = live
        self._silent: list[list[list[float]]] = [[] for _ in range(channels)]
        self._dead: list[list[list[float]]] = [[] for _ in range(channels)]

    def count(self, level: Level, *, familiar: bool) -> None:
        self.windows["total"] += 1
        self.windows["silent"] += level is Level.SILENT
        self.windows["unknown"] += level is not Level.SILENT and not familiar

    def note_level(self, channel: int, start_s: float, end_s: float, level: Level) -> None:
        """Give each channel's windows in order of time, without gaps."""
        if level is Level.SILENT and not self._live:
            _extend(self._silent[channel], start_s, end_s)
        if level is not Level.SOUND:
            before_s = _extend(dead := self._dead[channel], start_s, end_s)
            if self._live:
                del dead[:-1]
                if before_s < _DEAD_S <= end_s - dead[0][0]:
                    self._warn_dead(channel, f"since {dead[0][0]:.0f} s")

    def silences(self) -> list[list[float]]:
        """The stretches in which every channel is silent, as [start, end] in seconds."""
        marks = sorted(
            (time, step)
            for spans in self._silent
            for span in spans
            for time, step in zip(span, (1, -1), strict=True)
        )
        everywhere = np.flatnonzero(np.cumsum([step for _, step in marks]) == len(self._silent))
        return [[marks[at][0], marks[at + 1][0]] for at in everywhere]

    def finish(self, duration_s: float) -> None:
        """Warn of what could not be judged."""
        for channel, spans in enumerate(self._dead):
            long = [
                (start, end) for start, end in spans if end - start >= min(_DEAD_S, _DEAD_SHARE * duration_s)
            ]
            if long and not (self._live and long[0][1] - long[0][0] >= _DEAD_S):
                (start, end), more = long[0], len(long) - 1
                when = "throughout" if end - start > 0.9 * duration_s else f"from {start:.0f} to {end:.0f} s"
                self._warn_dead(channel, f"{when}, and in {more} later stretches" if more else when)
        if not self.windows["total"]:
            warn("no speech was found in it")
        if self.windows["unknown"] > _MOST_UNKNOWN_SHARE * (self.windows["total"] - self.windows["silent"]):
            warn(
                "most of its sound is unlike anything that the model was trained on, so a label that was "
                "not detected may still be there"
            )

    def _warn_dead(self, channel: int, when: str) -> None:
        what = f"channel {channel + 1}" if len(self._dead) > 1 else "the recording"
        warn(f"{what} is silent or holds only faint hiss {when}: the microphone may be dead")


def _extend(spans: list[list[float]], start: float, end: float) -> float:
    """Add a span, or join it to the last. Returns how long the one that it joined was."""
    if not spans or start > spans[-1][1]:
        spans.append([start, start])
    before, spans[-1][1] = spans[-1][1] - spans[-1][0], end
    return before
