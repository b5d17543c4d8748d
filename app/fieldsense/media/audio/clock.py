"""When a recording began, from what AudioMoths and Song Meters write in the file or in its name."""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import BinaryIO

from fieldsense.media.audio.wav import chunks

_AUDIOMOTH_COMMENT = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4})(?: \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\))?"
)
_DATE_IN_NAME = re.compile(r"(?<!\d)(\d{8})[_$T-](\d{6})(?!\d)")
_HEX_NAME = re.compile(r"([0-9A-F]{8})\.\w+", re.IGNORECASE)
_TRIGGERED_NAME = re.compile(r".*\d{8}_\d{6}T\.WAV", re.IGNORECASE)
_YEARS = range(1970, 2200)
# AudioMoths named files by Unix time until 2018, and old firmware lived on for a while.
_HEX_YEARS = range(2016, 2023)
_WAMD_START = 5
_METADATA = (b"guan", b"wamd")
_LONGEST_METADATA = 1 << 20


def start_time(file: BinaryIO, *, name: str, comment: str) -> datetime | None:
    """Metadata comes before the name, since it knows the time zone. What cannot be read is passed over.

    The time has no zone where the recorder states none.
    """
    found = {
        kind: file.read(min(size, _LONGEST_METADATA)) for kind, size in chunks(file) if kind in _METADATA
    }
    readers: tuple[Callable[[], datetime | None], ...] = (
        lambda: _from_guano(found.get(b"guan", b"")),
        lambda: _from_wamd(found.get(b"wamd", b"")),
        lambda: _from_comment(comment),
        lambda: _from_name(name),
    )
    for read in readers:
        with suppress(ValueError):
            if (start := read()) and start.year in _YEARS:
                return start
    return None


def skips_silence(name: str) -> bool:
    """Whether this is an AudioMoth's triggered recording, whose length says nothing of the clock."""
    return bool(_TRIGGERED_NAME.fullmatch(name))


def _from_guano(chunk: bytes) -> datetime | None:
    for line in chunk.decode(errors="replace").splitlines():
        key, _, value = line.partition(":")
        if key.strip() == "Timestamp":
            return _from_iso(value)
    return None


def _from_wamd(chunk: bytes) -> datetime | None:
    at = 0
    while at + 6 <= len(chunk):
        field, length = struct.unpack_from("<HI", chunk, at)
        at += 6 + length
        if field == _WAMD_START:
            return _from_iso(chunk[at - length : at].decode())
    return None


def _from_iso(text: str) -> datetime:
    # Song Meters write an offset's hour with one digit.
    return datetime.fromisoformat(re.sub(r"([+-])(\d:\d\d)$", r"\g<1>0\2", text.strip(" \t\0")))


def _from_comment(comment: str) -> datetime | None:
    if not (match := _AUDIOMOTH_COMMENT.search(comment)):
        return None
    clock, sign, hours, minutes = match.groups()
    start = datetime.strptime(clock, "%H:%M:%S %d/%m/%Y")
    if "UTC" not in match[0]:
        return start
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return start.replace(tzinfo=timezone(-offset if sign == "-" else offset))


def _from_name(name: str) -> datetime | None:
    name = re.split(r"[/\\]", name)[-1]
    # The last date counts, since the user's own prefix may hold another.
    if dates := _DATE_IN_NAME.findall(name):
        return datetime.fromisoformat("T".join(dates[-1]))
    if match := _HEX_NAME.fullmatch(name):
        start = datetime.fromtimestamp(int(match[1], 16), UTC)
        return start if start.year in _HEX_YEARS else None
    return None
