"""What a recording says about itself, without decoding it."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from fieldsense.errors import InputError
from fieldsense.media.audio.decoding import open_track
from fieldsense.media.audio.metadata import position_of, start_time
from fieldsense.media.formats import kind_of_path
from fieldsense.media.limits import Limits


@dataclass(frozen=True, kw_only=True)
class AudioHeader:
    rate: int
    channels: int
    duration_s: float
    exact: bool
    """Whether the duration is a fact, and no guess from the bit rate."""
    start: datetime | None
    position: tuple[float, float] | None
    """Latitude and longitude, in degrees."""


def read_header(file: BinaryIO, *, name: str = "") -> AudioHeader:
    """The file's `name` may tell the start and the position, where its metadata does not."""
    with open_track(file, Limits(max_audio_seconds=math.inf)) as track:
        return AudioHeader(
            rate=track.rate,
            channels=track.channels,
            duration_s=track.duration_s,
            exact=track.exact,
            start=start_time(track.tags, name),
            position=position_of(track.tags, name),
        )


def holds_sound(path: Path) -> bool:
    """Whether the decoder finds a sound track in a file, whatever its name."""
    if kind_of_path(path) != "audio":
        return False
    try:
        with path.open("rb") as file:
            return read_header(file).rate > 0
    except InputError:
        return False
