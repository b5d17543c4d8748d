"""What a recording says about itself, without decoding it."""

from dataclasses import dataclass
from typing import BinaryIO

import av

from fieldsense.media.audio.decoding import declares_length, open_container


@dataclass(frozen=True, kw_only=True)
class AudioHeader:
    rate: int
    duration_s: float
    exact: bool
    """Whether the duration is a fact, and no guess from the bit rate."""
    comment: str


def read_header(file: BinaryIO) -> AudioHeader:
    declared = declares_length(file)
    with open_container(file) as container:
        stream = container.streams.audio[0]
        tags = {key.lower(): text for key, text in (stream.metadata | container.metadata).items()}
        stated = declared or container.format.name in ("wav", "w64", "ogg")
        return AudioHeader(
            rate=stream.codec_context.sample_rate,
            duration_s=(container.duration or 0) / av.time_base,
            exact=stated and bool(container.duration) and not container.streams.video,
            comment=tags.get("comment", ""),
        )
