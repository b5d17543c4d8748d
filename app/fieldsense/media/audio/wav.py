"""A WAV's chunks, and its samples if they are plain 16-bit ones. FFmpeg takes 20 times as long over those."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.media.source import size_of

_MOST_CHUNKS = 256
_FORMAT = struct.Struct("<HHIIHH")
_PCM = 1


class PlainWav(NamedTuple):
    rate: int
    channels: int
    start: int
    frames: int

    def blocks(self, file: BinaryIO, frames: int) -> Iterator[Floats]:
        """Each of shape (frames, channels), with full scale at 1."""
        file.seek(self.start)
        for done in range(0, self.frames, frames):
            content = file.read(2 * self.channels * min(frames, self.frames - done))
            # The file may have been cut since its header was read.
            if not (count := len(content) // (2 * self.channels)):
                return
            samples = np.frombuffer(content, "<i2", count * self.channels).astype(np.float32)
            samples *= 2.0**-15
            yield samples.reshape(count, self.channels)


def chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and stated length, with the file at its content. A cut header gives an empty name."""
    start, size = 12, size_of(file)
    if file.read(start)[8:] != b"WAVE":
        return
    for _ in range(_MOST_CHUNKS):
        file.seek(start)
        if len(header := file.read(8)) < 8:
            yield b"", 0
            return
        name, length = struct.unpack("<4sI", header)
        yield name, length
        if (start := start + 8 + length + length % 2) > size:
            return


def plain_wav(file: BinaryIO) -> PlainWav | None:
    """None unless it is 16-bit PCM in one or two channels, with a header that is right in every way."""
    size, layout = size_of(file), b""
    if file.read(4) != b"RIFF":
        return None
    for name, length in chunks(file):
        if name == b"fmt " and not layout:
            layout = file.read(min(length, _FORMAT.size))
        elif name == b"data" and len(layout) == _FORMAT.size:
            coding, channels, rate, _, frame_bytes, bits = _FORMAT.unpack(layout)
            plain = channels in (1, 2) and (coding, bits, frame_bytes) == (_PCM, 16, 2 * channels)
            whole = plain and 0 < length <= size - file.tell() and length % frame_bytes == 0
            return PlainWav(rate, channels, file.tell(), length // frame_bytes) if whole else None
    return None
