"""Split one written time into its date's fields and its clock time."""

import re
from datetime import date, time, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from fieldsense.media.tables.names import fold

if TYPE_CHECKING:
    from dateutil.parser import parserinfo

_HALF_DAY = r"\s?[AaPp]\.?[Mm]\b\.?"
_CLOCKS = (
    rf"(?<!\d)(?:[上下]午 ?)?\d\d?(?:[:：h]\d\d?(?:[:：]\d\d?(?:[.,]\d+)?)?|(?={_HALF_DAY})"  # 8:30, 8 pm
    r"|[时点](?:\d\d?分?(?:\d\d?秒)?)?)",
    r"(?<=\d )\d\d?\.\d\d(?:\.\d\d)?$",  # 31.01.2024 08.30
    r"(?<=^\d{8})[T_ ]?(?:\d\d){1,3}",  # 20240131T0830
)
CLOCK = re.compile(
    rf"(?=[\d上下T_ ])((?:{'|'.join(_CLOCKS)})(?:{_HALF_DAY})?"
    r"(?:\s?(?:Z|UTC|GMT|[A-Z]{1,3}[SDE]T)\b)?(?:\s?[+-]\d\d?(?::?\d\d)?$)?)"
)
_CLOCK_FIELD = re.compile(r"(?<=:)\d\d[.,]\d+|\d\d?")
_ZONE = re.compile(r"(?:([+-])(\d\d?):?(\d\d)?|z|utc|gmt)$")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_ISO = re.compile(r"\d{4}-[01]\d-[0-3]\d(T\d|$)")
_WEEKDAY = re.compile(r"(?:星期|周).")


class Clock(NamedTuple):
    seconds: int
    offset: int | None = None  # Seconds east of UTC.


class DateFields(NamedTuple):
    """Three numbers as written, and the orders that their spelling allows. A missing year is -1."""

    numbers: tuple[int, int, int]
    orders: tuple[str, ...]
    seconds: int = 0


def parse_clock(text: str) -> Clock | None:
    """A match of CLOCK. 24:00 is the end of its day."""
    text, offset = fold(text), None
    if zone := _ZONE.search(text):
        offset = (int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60) * (-1 if zone[1] == "-" else 1)
        text = text[: zone.start()]
    numbers = [float(number.replace(",", ".")) for number in _CLOCK_FIELD.findall(text)]
    hour, minute, second = [*numbers, 0, 0, 0][:3]
    if (half := re.search(r"([ap])\.?m|([上下])午", text)) and hour <= 12:
        hour = hour % 12 + (12 if (half[1] or half[2]) in "p下" else 0)
    seconds = _seconds(hour, minute, second)
    return None if seconds is None or abs(offset or 0) > 18 * 3600 else Clock(seconds, offset)


def parse_date(text: str) -> DateFields | None:
    text = _WEEKDAY.sub(" ", fold(text[:100]))
    if compact := _COMPACT.fullmatch(text):
        text = " ".join(compact.groups())
    digits: list[str] = []
    month_at = None
    for word in re.findall(r"[0-9]+|[^\W\d_]+", text):
        if word.isascii() and word.isdigit():
            digits.append(word)
        elif word == "月" and digits:
            month_at = len(digits) - 1
        elif month := _english().month(word):
            month_at = len(digits)
            digits.append(str(month))
        elif word not in "年日号" and not _english().jump(word) and _english().weekday(word) is None:
            return None
    if not 2 <= len(digits) <= 6 or any(len(field) in (3, 5) or len(field) > 5 for field in digits):
        return None
    numbers = [int(field) for field in digits]
    if len(digits) == 2:
        return _two_fields(digits, month_at)
    seconds = _seconds(*[*numbers[3:], 0, 0, 0][:3])
    orders = _orders(digits, month_at, "年" in text)
    if seconds is None or not orders:
        return None
    return DateFields((numbers[0], numbers[1], numbers[2]), orders, seconds)


def year_and_month(text: str) -> tuple[int | None, int | None]:
    """Those that a title or a cell names, as in "Mar 2024", "2024-03" or "3月", if it names one of each."""
    text = fold(text[:2000])
    years = {int(year) for year in re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text)}
    numbered = re.findall(r"(\d\d?) ?月|(?<!\d)\d{4}[-./_](\d\d?)(?!\d)|^(\d\d?)[-./]\d{4}", text)
    months = {int("".join(found)) for found in numbered}
    for word, short_year in re.findall(r"([a-z]+)(?:[-' ](\d\d)(?!\d))?", text):
        if month := _english().month(word):
            months.add(month)
            years = years or ({2000 + int(short_year)} if short_year else set())
    return years.pop() if len(years) == 1 else None, months.pop() if len(months) == 1 else None


def _orders(digits: list[str], month_at: int | None, says_year_first: bool) -> tuple[str, ...]:
    if len(digits[0]) == 4 or says_year_first:
        return ("ymd",)
    if len(digits[2]) == 1:
        return ("ymd",) if len(digits[0]) == 2 else ()
    if month_at is not None:
        return {0: ("mdy",), 1: ("dmy",)}.get(month_at, ())
    return ("dmy", "mdy", "ymd") if len(digits[0]) == len(digits[2]) == 2 else ("dmy", "mdy")


def _two_fields(digits: list[str], month_at: int | None) -> DateFields:
    """A year and a month, which is taken at its first day; or a day and a month."""
    first, second = map(int, digits)
    if len(digits[0]) == 4:
        return DateFields((first, second, 1), ("ymd",))
    if len(digits[1]) == 4:
        return DateFields((second, first, 1), ("ymd",))
    return DateFields(
        (first, second, -1), ("dmy", "mdy") if month_at is None else (("mdy", "dmy")[month_at],)
    )


def is_date(cell: Any) -> bool:
    """Whether a cell is a date by its look alone. A bare number never is."""
    if not isinstance(cell, str):
        return isinstance(cell, date)
    if _ISO.match(cell):
        return True
    if re.fullmatch(r"[\s<>+-]*\d*[.,]?\d*\s*|[\d., ]*(,\d+|,\d{3}\.\d+)\s*", cell[:100]):
        return False
    fields = parse_date(CLOCK.sub(" ", cell[:100]))
    return fields is not None and sorted(fields.numbers)[1] <= 31 and 0 not in fields.numbers[1:2]


def is_clock(cell: Any) -> bool:
    return (
        bool(CLOCK.fullmatch(cell.strip())) if isinstance(cell, str) else isinstance(cell, time | timedelta)
    )


def _seconds(hour: float, minute: float, second: float) -> int | None:
    seconds = round(hour * 3600 + minute * 60 + second)
    return seconds if minute < 60 and second < 61 and seconds <= 86_400 else None


@cache
def _english() -> "parserinfo":
    from dateutil.parser import parserinfo

    return parserinfo()
