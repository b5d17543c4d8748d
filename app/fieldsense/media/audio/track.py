"""What each decoder makes of a file, and the faults that they share."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, LimitError
from fieldsense.media.limits import Limits
from fieldsense.media.warnings import warn

RATES_HZ = range(100, 768_001)
_BLOCK_FRAMES = 1 << 16
# Infrasound is recorded at rates so low that a whole block would be huge once it is resampled.
_LONGEST_BLOCK_S = 10
# A detection in a live stream should not wait for a block to fill.
_LIVE_BLOCK_S = 0.1
# Float WAVs are sometimes saved on the scale of 32-bit integers. Anything larger is damage.
_LOUDEST = 2.0**32


class Track(NamedTuple):
    rate: int
    channels: int
    duration_s: float
    """0 if it is not known."""
    exact: bool
    """Whether the duration is a fact, and no guess from the bit rate."""
    tags: Mapping[str, bytes]
    """A WAV's metadata chunks, or another format's tags, by lower-case name."""
    blocks: Iterator[tuple[Floats, int]]
    """Samples of shape (frames, channels) with full scale at 1, and their rate. Both may change at a join."""
    skipped_s: float = 0
    """The sound before the first block."""


def block_frames(rate: int, *, live: bool) -> int:
    """How many frames to pass on at a time."""
    return min(_BLOCK_FRAMES, round(rate * (_LIVE_BLOCK_S if live else _LONGEST_BLOCK_S)))


def check_length(seconds: float, limits: Limits) -> None:
    if seconds > limits.max_audio_seconds:
        raise LimitError(
            f"the recording is longer than the limit of {limits.max_audio_seconds:g} s", "audio_too_long"
        )


def check_long_enough(seconds: float, shortest_s: float) -> None:
    if seconds < shortest_s:
        raise InputError(
            f"the recording lasts {seconds:.3f} s; the shortest usable length is {shortest_s:g} s",
            "audio_too_short",
        )


def compare_length(held_s: float, stated_s: float, tolerance_s: float) -> None:
    """Warn if a recording is not as long as its header says."""
    if held_s < stated_s - tolerance_s:
        warn(
            f"the recording is cut short: it holds {held_s:.1f} s of the {stated_s:.1f} s that its header "
            "states, and the rest is missing"
        )
    elif held_s > stated_s + tolerance_s:
        warn(f"the header states {stated_s:.1f} s, but the file holds {held_s:.1f} s: all of it was used")


def finite(samples: Floats) -> Floats:
    if not np.abs(samples).max(initial=0) <= _LOUDEST:
        raise undecodable("it holds samples that are not finite numbers")
    return samples


def undecodable(cause: str) -> InputError:
    return InputError(f"the recording cannot be decoded: {cause}", "undecodable_audio")
