"""When and where a recording began, from what recorders write in the file or in its name."""

import re
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

_AUDIOMOTH_COMMENT = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4})(?: \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\))?"
)
# Only offsets that some zone has, since a counter such as -0001 may follow the time too.
_WRITTEN_TIME = re.compile(
    r"(?<!\d)(\d{4})[-_.:/]?(\d\d)[-_.:/]?(\d\d)[_$T -](\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(\.\d{1,6})?(?!\d)"
    r"(Z(?![A-Za-z])|[_ ]?UTC(?![+-]\d)|(?:[_ ]?UTC)?[+-](?:0\d|1[0-4])[:_]?(?:00|30|45)(?!\d))?"
)
_HEX_NAME = re.compile(r"([0-9A-F]{8})\.\w+", re.IGNORECASE)
_TRIGGERED_NAME = re.compile(r".*\d{8}_\d{6}T\.WAV", re.IGNORECASE)
_YEARS = range(1970, 2200)
# AudioMoths named files by Unix time until 2018, and old firmware lived on for a while.
_HEX_YEARS = range(2016, 2023)
_WAMD_START, _WAMD_FIRST_FIX, _WAMD_POSITION = 5, 6, 20
_BEXT_DATE, _BEXT_TIME = slice(320, 330), slice(330, 338)
_DEGREES = r"([+-]?\d{1,3}(?:\.\d+)?)(?:[, ]*([NSEW])\b)?"
_WRITTEN_POSITION = re.compile(rf"(?:WGS84,)?\s*{_DEGREES}(?:[, ]+|(?=[+-])){_DEGREES}")
# As Frontier Labs' recorders write it: [-27.3888 152.8808] or -27.3888+152.8808.
_POSITION_IN_NAME = re.compile(
    r"(?<=\[)[+-]?\d\d?\.\d{3,}[ +-]+\d{1,3}\.\d{3,}|[+-]\d\d\.\d{3,}[+-]\d{3}\.\d{3,}"
)


def start_time(tags: Mapping[str, bytes], name: str) -> datetime | None:
    """The first that can be read, with an offset from UTC if any source states one for that same time.

    A Broadcast WAV's date comes last, since an editor sets it to the day of saving.
    """
    bext = tags.get("bext", b"")
    readers: tuple[Callable[[], datetime | None], ...] = (
        lambda: _from_iso(_guano(tags, "Timestamp")),
        lambda: _from_iso(_wamd(tags, _WAMD_START)),
        lambda: _from_comment(_text(tags.get("comment", b""))),
        lambda: _from_name(_base(name)),
        lambda: _from_name(_text(bext[_BEXT_DATE] + b" " + bext[_BEXT_TIME])),
    )
    found = []
    for read in readers:
        with suppress(ValueError):
            if (start := read()) and start.year in _YEARS:
                found.append(start)
    zoned = (each for each in found if each.tzinfo and each.replace(tzinfo=None) == found[0])
    return next(zoned, found[0]) if found else None


def position_of(tags: Mapping[str, bytes], name: str) -> tuple[float, float] | None:
    """Latitude and longitude. A recorder without a fix writes 0, 0, which counts as none."""
    in_name = _POSITION_IN_NAME.search(_base(name))
    for text in (
        _guano(tags, "Loc Position"),
        _wamd(tags, _WAMD_FIRST_FIX),
        _wamd(tags, _WAMD_POSITION),
        _text(tags.get("location", b"")),
        in_name[0] if in_name else "",
    ):
        if match := _WRITTEN_POSITION.match(text):
            latitude = -abs(float(match[1])) if match[2] == "S" else float(match[1])
            longitude = -abs(float(match[3])) if match[4] == "W" else float(match[3])
            if (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180:
                return latitude, longitude
    return None


def skips_silence(name: str) -> bool:
    """Whether this is an AudioMoth's triggered recording, whose length says nothing of the clock."""
    return bool(_TRIGGERED_NAME.fullmatch(name))


def _base(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _text(content: bytes) -> str:
    return content.decode(errors="replace").strip(" \t\0")


def _guano(tags: Mapping[str, bytes], key: str) -> str:
    fields = (line.partition(b":") for line in tags.get("guan", b"").splitlines())
    return next((_text(value) for name, _, value in fields if _text(name) == key), "")


def _wamd(tags: Mapping[str, bytes], key: int) -> str:
    chunk, at = tags.get("wamd", b""), 0
    while at + 6 <= len(chunk):
        field, length = struct.unpack_from("<HI", chunk, at)
        at += 6 + length
        if field == key:
            return _text(chunk[at - length : at])
    return ""


def _from_iso(text: str) -> datetime:
    # Song Meters write an offset's hour with one digit.
    return datetime.fromisoformat(re.sub(r"([+-])(\d:\d\d)$", r"\g<1>0\2", text))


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
    # The last date counts, since the user's own prefix may hold another.
    if dates := _WRITTEN_TIME.findall(name):
        *digits, zone = dates[-1]
        offset = zone and (re.sub(r"[^\d+-]", "", zone) or "Z")
        return datetime.fromisoformat(f"{''.join(digits[:3])}T{''.join(digits[3:])}{offset}")
    if match := _HEX_NAME.fullmatch(name):
        start = datetime.fromtimestamp(int(match[1], 16), UTC)
        return start if start.year in _HEX_YEARS else None
    return None
