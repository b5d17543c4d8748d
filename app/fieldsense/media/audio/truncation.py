"""Signs that a recording was cut, which FFmpeg passes over in silence."""

from typing import BinaryIO

from fieldsense.media.audio.wav import chunks
from fieldsense.media.source import size_of

# Programs that write a WAV to a pipe cannot go back to its header, and leave a size near 2 or 4 GiB.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 1 << 32))
_OGG_HEADER = 27
_LONGEST_OGG_PAGE = _OGG_HEADER + 255 + 255 * 255


def ends_early(file: BinaryIO) -> bool:
    """Whether a WAV stops inside its sound chunk, or an Ogg inside a page."""
    size = size_of(file)
    if (mark := file.read(4)) == b"RIFF":
        return _wav_ends_early(file, size)
    return mark == b"OggS" and _ogg_ends_early(file, size)


def declares_length(file: BinaryIO) -> bool:
    """Whether FFmpeg's duration is a fact. For MP3 without a Xing frame, and raw AAC, it is a guess."""
    file.seek(0)
    head = file.read(10)
    start = 0
    if head[:3] == b"ID3":
        start = 10 + sum(
            (byte & 0x7F) << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False)
        )
    file.seek(start)
    head = file.read(64)
    marks = (b"fLaC", b"ftyp", b"\x1aE\xdf\xa3", b"Xing", b"Info", b"VBRI", b"FORM")
    return any(mark in head for mark in marks)


def _wav_ends_early(file: BinaryIO, size: int) -> bool:
    for name, length in chunks(file):
        if not name:
            return True
        if name == b"data":
            # Some recorders count their own header into the chunk, so allow for that much.
            missing = file.tell() + length - size
            return missing > min(512, length // 100) and not any(length in sizes for sizes in _UNKNOWN_SIZES)
    return False


def _ogg_ends_early(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - _LONGEST_OGG_PAGE))
    _, mark, page = file.read().rpartition(b"OggS\0")
    page = mark + page
    if len(page) < _OGG_HEADER:
        return True
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) < body + sum(page[_OGG_HEADER:body])
