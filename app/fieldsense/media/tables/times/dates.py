"""A column of dates as times. One order of day and month holds for the whole column."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.errors import InputError
from fieldsense.media.tables.numbers import is_number, parse_numbers, text_of
from fieldsense.media.tables.options import TableOptions, option_hint
from fieldsense.media.tables.readings import DAY_S, Values
from fieldsense.media.tables.table import Cells, distinct, sample_of, shown
from fieldsense.media.tables.times.date_text import CLOCK, Clock, DateFields, is_date, parse_clock, parse_date

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = ((datetime(year, 1, 1) - _EPOCH).total_seconds() for year in (1900, 2201))
_SPREADSHEET_EPOCH = 25_569  # The serial number of 1970-01-01.
_ORDERS = ("dmy", "mdy", "ymd")
_NO_DATE = DateFields((0, 0, 0), ())


@dataclass(frozen=True)
class Stamps:
    """Clock time in seconds from 1970, and the offset from UTC. Each is NaN where a cell has none."""

    seconds: Values
    offsets: Values


def parse_dates(name: str, cells: Cells, options: TableOptions) -> Stamps:
    sample = sample_of(cells)
    if 2 * sum(not is_date(cell) and is_number(cell) for cell in sample) > len(sample):
        stamps = _counted(name, cells, options)
    else:
        stamps = _standard(cells) or _written(name, cells, options)
    stamps.seconds[(stamps.seconds < _FIRST) | (stamps.seconds >= _LAST)] = np.nan
    return stamps


def _standard_moment(cell: Any) -> datetime:
    """A workbook's own date, or ISO 8601 text. Anything else raises ValueError."""
    if isinstance(cell, datetime):
        return cell
    if isinstance(cell, date):
        return datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, str) and cell[4:5] == "-" and cell[10:11] in "T ":
        return datetime.fromisoformat(cell)
    raise ValueError


def _standard(cells: Cells) -> Stamps | None:
    try:
        moments = list(map(_standard_moment, cells.tolist()))
    except ValueError:
        return None
    offsets = np.full(len(moments), np.nan)
    if any(moment.tzinfo for moment in moments):
        zones = [moment.utcoffset() for moment in moments]
        offsets[:] = [np.nan if zone is None else zone.total_seconds() for zone in zones]
        moments = [moment.replace(tzinfo=None) for moment in moments]
    return Stamps(np.round([(moment - _EPOCH).total_seconds() for moment in moments]).astype(float), offsets)


def _counted(name: str, cells: Cells, options: TableOptions) -> Stamps:
    """Spreadsheet serial numbers, Unix seconds or milliseconds, or digits such as 20240131."""
    text = text_of(cells)
    numbers = parse_numbers(cells, text, "," if "," in text else ".").values
    usual = float(np.median(numbers[numbers > 0])) if (numbers > 0).any() else 0
    unstated = np.full(len(cells), np.nan)
    if 20_000 < usual < 80_000:
        seconds = np.where(numbers > 20_000, (numbers - _SPREADSHEET_EPOCH) * DAY_S, np.nan)
        # A serial number cut to five decimals is up to a second off its minute.
        minutes = np.round(seconds / 60) * 60
        has_seconds = (abs(seconds - minutes) > 1).any()
        return Stamps(np.where(has_seconds, np.round(seconds), minutes), unstated)
    for per_second in (1, 1000):
        if 3e8 < usual / per_second < 1.99e9:  # Past that, ten digits are a date and an hour.
            return Stamps(np.round(numbers / per_second), np.zeros(len(cells)))
    digits = [f"{number:.0f}" if number > 1e7 else "" for number in numbers.tolist()]
    return _written(name, np.array(digits, object), options)


def _written(name: str, cells: Cells, options: TableOptions) -> Stamps:
    """Each distinct date and each distinct clock time is parsed once."""
    pieces = [tuple(CLOCK.split(str(cell).strip()[:100], 1)) for cell in cells.tolist()]
    date_texts, date_of = distinct(
        [piece[0] if len(piece) == 1 else piece[0] + " " + piece[2] for piece in pieces]
    )
    clock_texts, clock_of = distinct([piece[1] if len(piece) > 1 else "" for piece in pieces])
    dates = [parse_date(text) or _NO_DATE for text in date_texts]
    clocks = clock_stamps([parse_clock(text) for text in clock_texts])
    _refuse_half_converted(name, cells, dates)
    days = _days(name, cells, dates, date_of, options)
    within_day = np.array([fields.seconds for fields in dates])[date_of] + clocks.seconds[clock_of]
    return Stamps(days * DAY_S + within_day, clocks.offsets[clock_of])


def clock_stamps(clocks: list[Clock | None]) -> Stamps:
    seconds, offsets = np.array([clock or (None, None) for clock in clocks], float).T
    return Stamps(seconds, offsets)


def _refuse_half_converted(name: str, cells: Cells, dates: list[DateFields]) -> None:
    """A spreadsheet set to the other order swaps days 1 to 12, and leaves the rest as text."""
    as_text = [max(fields.numbers[:2]) for fields in dates if len(fields.orders) > 1]
    if as_text and min(as_text) > 12:
        converted = [cell for cell in cells.tolist() if isinstance(cell, date)]
        if converted and all(cell.day <= 12 for cell in converted):
            raise InputError(
                f"{shown(name)} has dates for days up to 12 and text for the others, so the spreadsheet "
                "has probably swapped day and month; send the original CSV, or import it in the right order",
                "ambiguous_date",
            )


def _days(
    name: str, cells: Cells, dates: list[DateFields], date_of: Integers, options: TableOptions
) -> Values:
    """Days from 1970 under the one order that fits."""
    yearless = np.array([fields.numbers[2] < 0 for fields in dates])[date_of]
    dated = np.array([bool(fields.orders) for fields in dates])[date_of]
    needs_year = 2 * yearless.sum() > dated.sum()
    if needs_year and options.year is None:
        raise InputError(
            f"the dates in {shown(name)}, such as {shown(cells[np.argmax(yearless)])}, have no year; "
            f"give the oldest row's with {option_hint('year', 2024)}",
            "ambiguous_date",
            {"option": "year"},
        )
    stated = options.date_order or _order_in_name(name)
    doubtful = not stated and any(len(fields.orders) > 1 for fields in dates)
    readings = {
        order: _days_in_order(dates, date_of, order, options.year if needs_year else None)
        for order in (_ORDERS if doubtful else (stated or "ymd",))
    }
    (order, days), *others = _fitting(readings).items()
    for other, other_days in others:
        if (differs := np.nan_to_num(days) != np.nan_to_num(other_days)).any():
            raise InputError(
                f"the dates in {shown(name)}, such as {shown(cells[np.argmax(differs)])}, may have the day, "
                f"month or year first; say which with {option_hint('date_order', order)} "
                f"or date_order={other}",
                "ambiguous_date",
                {"option": "date_order", "choices": [order, *dict(others)]},
            )
    return days


def _order_in_name(name: str) -> str | None:
    """As in "Date (dd/mm/yyyy)"."""
    match = re.search(r"\b([dmy])\1*[/.-]([dmy])\2*[/.-]([dmy])\3*\b", name[:200].lower())
    return order if match and (order := "".join(match.groups())) in _ORDERS else None


def _fitting(readings: dict[str, Values]) -> dict[str, Values]:
    """The orders that read the most dates, less any that takes days for years and so spans decades."""
    most = max(np.isfinite(days).sum() for days in readings.values())
    spans = {
        order: np.nanmax(days) - np.nanmin(days) if most else 0
        for order, days in readings.items()
        if np.isfinite(days).sum() == most
    }
    return {order: readings[order] for order, span in spans.items() if span <= 2 * min(spans.values()) + 366}


def _days_in_order(dates: list[DateFields], date_of: Integers, order: str, first_year: int | None) -> Values:
    def year_month_day(fields: DateFields) -> tuple[int, ...]:
        own = fields.orders[0] if len(fields.orders) == 1 else order
        if order == "ymd" and fields.numbers[2] < 0 and len(fields.orders) > 1:
            own = "mdy"
        return tuple(fields.numbers[own.index(part)] for part in "ymd") if own in fields.orders else (0, 0, 0)

    year, month, day = np.array([year_month_day(fields) for fields in dates])[date_of].T
    valid = (month >= 1) & (month <= 12) & (day >= 1)
    if first_year is None:
        valid &= year >= 0
    elif (yearless := valid & (year < 0)).any():
        # December next to January is a new year, whichever way the rows run.
        steps = np.diff(month[yearless], prepend=month[yearless][0])
        turns = np.cumsum((steps < -6).astype(int) - (steps > 6))
        year[yearless] = first_year + turns - turns.min()
    year = np.where(year < 70, year + 2000, np.where(year < 100, year + 1900, year))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    return np.where(valid & (days.astype("datetime64[M]") == months), days.astype(float), np.nan)
