"""Find the columns that give the time, and keep the rows that have one."""

import re
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Booleans
from fieldsense.errors import InputError
from fieldsense.media.tables.aliases import SUMMARY
from fieldsense.media.tables.names import fold
from fieldsense.media.tables.numbers import is_number, parse_numbers, text_of
from fieldsense.media.tables.options import TableOptions, column_hint, option_hint
from fieldsense.media.tables.readings import DAY_S, Times, Values
from fieldsense.media.tables.table import (
    LONG_HISTORY,
    Cells,
    Table,
    distinct,
    left_out,
    listed,
    mostly,
    sample_of,
    shown,
)
from fieldsense.media.tables.times.date_text import CLOCK, is_clock, is_date, parse_clock, year_and_month
from fieldsense.media.tables.times.dates import Stamps, clock_stamps, parse_dates

_DAY = re.compile(r"\s*(?:0?[1-9]|[12]\d|3[01])(?:\.0?|st|nd|rd|th| ?[日号])?\s*")
_SUMMARY = re.compile(rf"(?<![a-z])(?:{SUMMARY})(?![a-z])")


class Timeline(NamedTuple):
    table: Table  # Without the rows that are no readings.
    columns: list[int]
    times: Times | None = None
    utc_offset: timedelta | None = None


def read_timeline(
    table: Table, asked: dict[int, str], options: TableOptions, warnings: list[str]
) -> Timeline:
    free = [index for index, read_as in asked.items() if read_as == "time"] or [
        index for index, each in enumerate(table.headings) if not (each.meaning.quantity or index in asked)
    ]
    if not free:
        return Timeline(_without_summaries(table, warnings), [])
    samples = {index: sample_of(table.cells[:, index]) for index in free}
    samples = {index: sample for index, sample in samples.items() if set(sample) - {"null"}}
    roles = {table.headings[index].role: index for index in samples}
    dates = _date_columns(table, samples, "time" in asked.values())
    if parts := _date_in_parts(table, samples, roles, dates):
        columns, cells = parts
    elif dates:
        columns, cells = [_only(table, dates)], table.cells[:, dates[0]]
    else:
        return Timeline(_without_summaries(table, warnings), [])
    name = table.headings[columns[0]].name
    stamps = parse_dates(name, cells, options)
    if (clocks := _clock_columns(table, samples, columns)) and not (stamps.seconds % DAY_S > 0).any():
        columns.append(_only(table, clocks))
        stamps = _with_clock(stamps, cells, table.cells[:, clocks[0]])
        if "minute" in roles and clocks[0] == roles.get("hour"):
            columns.append(roles["minute"])
            minutes = table.cells[:, roles["minute"]]
            stamps.seconds[:] += 60 * parse_numbers(minutes, text_of(minutes), ".").values
    timed = np.isfinite(stamps.seconds)
    if not timed.all():
        _account_for_untimed(table, columns, ~timed, warnings)
        table, stamps = table.take(timed), Stamps(stamps.seconds[timed], stamps.offsets[timed])
    if len(table.cells) > 1 and (stray := _stray(stamps.seconds)).any():
        example = np.datetime64(int(stamps.seconds[stray][0]), "s").astype("datetime64[D]")
        warnings.insert(0, left_out(table, stray, f"dated far from the rest ({example}), so check the year"))
        table, stamps = table.take(~stray), Stamps(stamps.seconds[~stray], stamps.offsets[~stray])
    return Timeline(table, columns, *_in_one_zone(stamps, warnings))


def _date_columns(table: Table, samples: dict[int, list[Any]], asked: bool) -> list[int]:
    """The best candidates: dates under a time's name, then dates under any name, then the name alone."""
    ranks = {}
    for index, sample in samples.items():
        meaning = table.headings[index].meaning
        named, dated = asked or meaning.is_time, mostly(is_date, sample)
        if dated and named:
            ranks[index] = -1 if table.headings[index].name == "time" else 0
        elif dated and len(table.cells) > 1:
            ranks[index] = 2
        elif named and (asked or not meaning.unknown):
            ranks[index] = 1 if mostly(_is_date_number, sample) else 3
    return [index for index, rank in ranks.items() if rank == min(ranks.values())]


def _is_date_number(cell: Any) -> bool:
    return is_number(cell) and re.match(r"\s*\d{5}", str(cell)) is not None


def _clock_columns(table: Table, samples: dict[int, list[Any]], taken: list[int]) -> list[int]:
    named, unnamed = [], []
    for index, sample in samples.items():
        meaning = table.headings[index].meaning
        if index in taken:
            continue
        if table.headings[index].role == "hour" or (meaning.is_time and not meaning.unknown):
            if mostly(is_clock, sample) or mostly(is_number, sample):
                named.append(index)
        elif mostly(is_clock, sample):
            unnamed.append(index)
    return named or unnamed


def _only(table: Table, candidates: list[int]) -> int:
    if len(candidates) > 1:
        names = [table.headings[index].name for index in candidates]
        raise InputError(
            f"{listed(names)} could each be the time; choose with {column_hint(names[0], 'time')}",
            "ambiguous_column",
            {"option": "column", "choices": [f"{name}:time" for name in names]},
        )
    return candidates[0]


def _date_in_parts(
    table: Table, samples: dict[int, list[Any]], roles: dict[str | None, int], dates: list[int]
) -> tuple[list[int], Cells] | None:
    """Where the day has a column to itself: the columns that give the date, and the dates as text.

    The month is in another column, or else in the title or the sheet's name.
    """
    whole = [index for index in dates if index != roles.get("month") and mostly(is_date, samples[index])]
    named = [roles[role] for role in ("day", "date") if role in roles]
    day = next((index for index in named if mostly(_is_day, samples[index])), None)
    if whole or day is None:
        return None
    years, months = (
        _filled_down(table.cells[:, roles[role]]) if role in roles else [""] * len(table.cells)
        for role in ("year", "month")
    )
    title_year, title_month = year_and_month(table.title)
    if "month" not in roles and not title_month:
        return None

    @cache
    def start(year_cell: Any, month_cell: Any) -> str:
        year, month = year_and_month(f"{_digits(month_cell)}月" if is_number(month_cell) else str(month_cell))
        year_text = _digits(year_cell) or year or title_year
        month = month if "month" in roles else title_month
        # The marks leave no doubt about the order.
        return f"{f'{year_text} 年 ' if year_text else ''}{month or '?'} 月"

    texts = [
        f"{start(year, month)} {_digits(cell)} 日" if _is_day(cell) else cell
        for year, month, cell in zip(years, months, table.cells[:, day].tolist(), strict=True)
    ]
    return [*(roles[role] for role in ("year", "month") if role in roles), day], np.array(texts, object)


def _digits(cell: Any) -> str:
    return re.sub(r"\.0$|\D", "", str(cell))


def _is_day(cell: Any) -> bool:
    return bool(_DAY.fullmatch(str(cell)))


def _filled_down(cells: Cells) -> list[Any]:
    """A merged cell is saved once, and covers the blanks below it."""
    return list(cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))])


def _stray(seconds: Values) -> Booleans:
    """The rows whose year must be mistyped: most of a year from all others, or from both their neighbours."""
    times = np.unique(seconds)
    if len(times) < 5:
        return np.zeros(len(seconds), bool)
    step = np.median(np.diff(times))
    far = max(300 * DAY_S, 10 * step)
    spell = np.r_[0, np.cumsum(np.diff(times) > far)]
    sizes = np.bincount(spell)
    stray: Booleans = ((sizes <= 2) & (4 * sizes <= sizes.max()))[spell[np.searchsorted(times, seconds)]]
    moves = np.diff(seconds)
    if max(np.mean(moves >= 0), np.mean(moves <= 0)) > 0.9:
        stray[1:-1] |= (np.minimum(abs(moves[:-1]), abs(moves[1:])) > far) & (moves[:-1] * moves[1:] < 0)
    return stray


def _with_clock(dates: Stamps, date_cells: Cells, cells: Cells) -> Stamps:
    """Dates plus a column of clock times. A date that is written once holds for the rows below it."""
    spellings, spelling_of = distinct(cells.tolist())
    texts = [_clock_text(cell) for cell in spellings]
    clocks = clock_stamps([parse_clock(text) if CLOCK.fullmatch(text) else None for text in texts])
    numbers = parse_numbers(spelt := np.array(spellings, object), text_of(spelt), ".").values
    if np.isfinite(numbers).sum() > np.isfinite(clocks.seconds).sum():
        top = np.nanmax(numbers)  # Parts of a day, hours, or 0830.
        hours = numbers * 24 if top < 1 else numbers if top <= 24 else numbers // 100 + numbers % 100 / 60
        clocks.seconds[:] = np.where((hours >= 0) & (hours <= 24), np.round(hours * 3600), np.nan)
    within_day = clocks.seconds[spelling_of]
    within_day[(cells == "") & (date_cells != "")] = 0
    above = np.maximum.accumulate(np.where(date_cells != "", np.arange(len(cells)), 0))
    return Stamps(dates.seconds[above] + within_day, clocks.offsets[spelling_of])


def _clock_text(cell: Any) -> str:
    if isinstance(cell, timedelta) and cell == timedelta(days=1):
        return "24:00"
    return str(cell).strip()


def _is_summary(row: Cells) -> bool:
    return any(isinstance(cell, str) and _SUMMARY.search(fold(cell[:100])) for cell in row)


def _without_summaries(table: Table, warnings: list[str]) -> Table:
    if table.row_word == "reading":
        return table
    labels, label_of = distinct(table.cells[:, 0].tolist())
    is_label = [
        isinstance(label, str) and bool(_SUMMARY.fullmatch(fold(label).strip(":"))) for label in labels
    ]
    summaries = np.array(is_label)[label_of]
    if summaries.any():
        warnings.append(left_out(table, summaries, "summaries"))
    return table.take(~summaries)


def _account_for_untimed(table: Table, columns: list[int], untimed: Booleans, warnings: list[str]) -> None:
    """Summaries and notes are left out. Readings without a time are too, if they are few among many."""
    name = table.headings[columns[0]].name
    timed = np.flatnonzero(~untimed)
    allowed = len(untimed) // 10 if len(untimed) >= LONG_HISTORY else 0
    remarks, lost = [], []
    for row in np.flatnonzero(untimed).tolist():
        cells = table.cells[row]
        text = " ".join(str(cell) for cell in cells[columns]).strip()
        outside = len(timed) > 0 and not timed[0] < row < timed[-1]
        is_label = outside and text != "" and not re.search(r"\d", text)
        has_values = any(map(is_number, np.delete(cells, columns)))
        if table.row_word != "reading" and len(timed) and (is_label or not has_values or _is_summary(cells)):
            remarks.append(row)
            continue
        lost.append(row)
        if len(lost) > allowed or not len(timed):
            first = " ".join(str(cell) for cell in table.cells[lost[0], columns]).strip()
            raise InputError(
                f"{shown(name)} is {shown(first) if first else 'empty'} in {table.place(lost[0])}, "
                "which is no date that we can read; write it like 2024-01-31 08:00, check "
                f"{option_hint('date_order', 'dmy')}, or name the right column with "
                f"{column_hint('NAME', 'time')}",
                "unreadable_date",
                {"option": "column", "columns": [heading.name for heading in table.headings]},
            )
    if remarks:
        warnings.append(left_out(table, remarks, "summaries or notes"))
    if lost:
        warnings.append(left_out(table, lost, f"having no readable time in {shown(name)}"))


def _in_one_zone(stamps: Stamps, warnings: list[str]) -> tuple[Times, timedelta | None]:
    """Clock times at the latest reading's offset, so that a change to summer time leaves no gap."""
    seconds, stated = stamps.seconds, np.isfinite(stamps.offsets)
    if not stated.any():
        return seconds.astype(np.int64).astype("datetime64[s]"), None
    offset = float(stamps.offsets[np.nanargmax(seconds - stamps.offsets)])
    if not stated.all():
        warnings.append("some times state no offset from UTC; they are taken at that of the latest that does")
    seconds = np.where(stated, seconds - stamps.offsets + offset, seconds)
    return seconds.astype(np.int64).astype("datetime64[s]"), timedelta(seconds=offset)
