"""Say what a file is when it is not what a model takes."""

import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias

from fieldsense.errors import UnsupportedFormatError

InputKind: TypeAlias = Literal["audio", "image", "table"]

AUDIO_FORMATS = "WAV, FLAC, MP3, Ogg, M4A or WebM"
_WANTED: dict[InputKind, str] = {
    "audio": f"audio: {AUDIO_FORMATS}",
    "image": "an image: JPEG, PNG, TIFF, WebP or HEIC",
    "table": "readings: JSON, CSV, TSV, xlsx or xls",
}
_SIGNATURES: dict[InputKind, re.Pattern[bytes]] = {
    "image": re.compile(
        rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftyp(hei|mif1|avi[fs])", re.DOTALL
    ),
    "audio": re.compile(
        rb"(RIFF|RF64|BW64)....WAVE|riff\.\x91|FORM....AIF|\.snd|caff|wvpk|fLaC|OggS|#!AMR|ID3"
        rb"|\xff[\xfb\xfa\xf3\xf2\xe3\xf1\xf9\xfd]|....ftyp|\x1aE\xdf\xa3|0&\xb2u",
        re.DOTALL,
    ),
}


def kind_of(file: BinaryIO) -> InputKind | None:
    """What the first bytes say that the file is. Tables have no signature."""
    file.seek(0)
    head = file.read(16)
    file.seek(0)
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(head)), None)


def kind_of_path(path: Path) -> InputKind | None:
    """As `kind_of`. What is not a regular file, or cannot be opened, is of no kind."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return kind_of(file)
    return None


def wrong_kind(file: BinaryIO, wanted: InputKind) -> UnsupportedFormatError | None:
    """The error for a file that failed to open, or None if it is of the right kind and so damaged."""
    found = kind_of(file)
    if found == wanted:
        return None
    what = {"audio": "audio", "image": "an image", None: "in no supported format", "table": "a table"}[found]
    return UnsupportedFormatError(f"the file is {what}; this model takes {_WANTED[wanted]}")
