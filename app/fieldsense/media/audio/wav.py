"""A WAV's chunks, and its samples if they are uncompressed. FFmpeg takes 20 times as long over those."""

import re
import struct
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.media.audio.track import RATES_HZ, block_frames, finite, undecodable
from fieldsense.media.source import size_of

TO_THE_END = sys.maxsize
"""The length of a sound chunk that ends only with the file."""

_FORMS = (b"RIFF", b"RF64", b"BW64")
_METADATA = (b"guan", b"wamd", b"bext", b"LIST")
_MOST_CHUNKS = 256
_LONGEST_METADATA = 1 << 20
_LEAST_SOUND_BYTES = 1024
# Programs that write a WAV to a pipe cannot go back to its header, and leave a size near 2 or 4 GiB.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000100), range(0xFFFF0000, 1 << 32))
# Another file, a tag, or a chunk of under 64 MiB, with or without the byte that pads the one before.
_NOT_SOUND = re.compile(rb"\0?(RIFF|RF64|BW64|ID3[\2-\4]|TAG|APETAGEX|[\w ]{4}...[\0-\3])", re.DOTALL)
_FORMAT = struct.Struct("<HHIIHH")
_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_SAMPLE_BYTES = {_INTEGER: (1, 2, 3, 4), _FLOAT: (4, 8)}
_MOST_CHANNELS = 64


class Layout(NamedTuple):
    coding: int
    channels: int
    rate: int
    bytes_per_s: int
    frame_bytes: int
    bits: int

    @property
    def is_plain(self) -> bool:
        """Whether `blocks` can decode it."""
        width = (self.bits + 7) // 8
        usual = 0 < self.channels <= _MOST_CHANNELS and self.rate in RATES_HZ
        return (
            usual
            and width in _SAMPLE_BYTES.get(self.coding, ())
            and self.frame_bytes == width * self.channels
        )

    def seconds(self, size: int) -> float:
        return size / max(1, self.rate * self.frame_bytes if self.is_plain else self.bytes_per_s)


class Wav(NamedTuple):
    layout: Layout
    stated_s: float | None
    """None if the header was written before the length was known."""
    held_s: float
    tags: dict[str, bytes]


def chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and length, with the file at its content.

    The walk goes on into a WAV that was appended. A recorder that loses power leaves more sound than its
    header states, and that sound comes as one more `data` chunk.
    """
    file.seek(0)
    if (head := file.read(12))[:4] not in _FORMS or head[8:] != b"WAVE":
        return
    start, long_length, allowed = 12, 0, _MOST_CHUNKS
    while allowed := allowed - 1:
        file.seek(start)
        if len(header := file.read(8)) < 8:
            return
        name, length = struct.unpack("<4sI", header)
        if name in _FORMS:
            length = 4
        elif name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data" and any(length in sizes for sizes in _UNKNOWN_SIZES):
            length = min(long_length, TO_THE_END) or TO_THE_END
        yield name, length
        if (start := start + 8 + length) >= 1 << 44:
            return
        if name == b"data":
            allowed = _MOST_CHUNKS if length >= _LEAST_SOUND_BYTES else allowed
            file.seek(start)
            if len(after := file.read(_LEAST_SOUND_BYTES)) == _LEAST_SOUND_BYTES and not _NOT_SOUND.match(
                after
            ):
                file.seek(start)
                yield name, TO_THE_END
                return
            start += length % 2 if after.startswith(b"\0") else 0
        else:
            start += length % 2


def read_wav(file: BinaryIO) -> Wav | None:
    """What a WAV says of itself; None for any other file. A stream is read only up to its sound."""
    size = size_of(file) if file.seekable() else 0
    tags: dict[str, bytes] = {}
    parts = []
    for layout, length in _sound_chunks(file, tags):
        parts.append((layout, length, min(length, max(0, size - file.tell()))))
        if not file.seekable():
            return Wav(layout, None, 0, tags)
    if not parts:
        return None
    layout, length, _ = parts[0]
    held_s = sum(each.seconds(held) for each, _, held in parts)
    return Wav(layout, layout.seconds(length) if 0 < length < TO_THE_END else None, held_s, tags)


def blocks(file: BinaryIO) -> Iterator[tuple[Floats, int]]:
    """Samples of shape (frames, channels), with full scale at 1, and their rate."""
    rest = b""
    for layout, left in _sound_chunks(file, {}):
        if not layout.is_plain:
            raise undecodable("its sound data changes format midway")
        frames = block_frames(layout.rate, live=not file.seekable())
        # A header that is too short may end within a frame.
        rest = rest if left == TO_THE_END else b""
        while content := file.read(min(left, frames * layout.frame_bytes)):
            left, content = left - len(content), rest + content
            whole = len(content) - len(content) % layout.frame_bytes
            rest = content[whole:]
            if whole:
                yield _samples(content[:whole], layout).reshape(-1, layout.channels), layout.rate


def _sound_chunks(file: BinaryIO, tags: dict[str, bytes]) -> Iterator[tuple[Layout, int]]:
    """The layout and length of each, with the file at its content. Metadata on the way goes into `tags`."""
    layout = None
    for name, length in chunks(file):
        if name == b"fmt " and len(content := file.read(min(length, 26))) >= _FORMAT.size:
            layout = Layout(*_FORMAT.unpack_from(content))
            if layout.coding == _EXTENSIBLE:
                layout = layout._replace(coding=int.from_bytes(content[24:], "little"))
        elif name in _METADATA:
            content = file.read(min(length, _LONGEST_METADATA))
            if name != b"LIST" or content.startswith(b"INFO"):
                tags.setdefault("comment" if name == b"LIST" else name.decode(), content)
        elif name == b"data" and layout:
            yield layout, length


def _samples(content: bytes, layout: Layout) -> Floats:
    width = layout.frame_bytes // layout.channels
    if layout.coding == _FLOAT:
        return finite(np.frombuffer(content, f"<f{width}")).astype(np.float32)
    if width == 1:
        return (np.frombuffer(content, np.uint8).astype(np.float32) - 128) / 128
    if width == 3:
        # Each is read with the byte before it, which the shift drops.
        integers = np.ndarray(len(content) // 3, "<i4", b"\0" + content, strides=3) >> 8
    else:
        integers = np.frombuffer(content, f"<i{width}")
    samples: Floats = integers.astype(np.float32)
    samples *= 2.0 ** (1 - 8 * width)
    return samples
