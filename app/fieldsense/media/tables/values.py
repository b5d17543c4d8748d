"""A column's numbers in our units, with impossible ones refused or set aside."""

from functools import cached_property
from typing import Any

import numpy as np

from fieldsense.arrays import Booleans
from fieldsense.errors import InputError
from fieldsense.media.tables.columns import ColumnUse
from fieldsense.media.tables.numbers import (
    Kind,
    Numbers,
    decimal_mark,
    is_number,
    parse_numbers,
    proven_marks,
    text_of,
)
from fieldsense.media.tables.options import column_hint
from fieldsense.media.tables.readings import Values
from fieldsense.media.tables.table import LONG_HISTORY, Table, mostly, sample_of, shown

_READ_AS = {
    Kind.MISSING: "no number, taken as missing",
    Kind.BELOW: "below a detection limit, taken as half the limit",
    Kind.ABOVE: "above a measuring range, taken as its top",
}


class ValueReader:
    """Reads the columns of one table. `decimal` is the mark that the caller stated, if any."""

    def __init__(self, table: Table, decimal: str | None, warnings: list[str]) -> None:
        self._table, self._decimal, self._warnings = table, decimal, warnings

    def read(self, index: int, use: ColumnUse) -> Values:
        cells = self._table.cells[:, index]
        if use.scale == 1 and _all_within(cells.tolist(), use.low, use.high):
            return cells.astype(float)
        text, name = text_of(cells), self._table.headings[index].name
        mark = self._decimal or decimal_mark(name, text, lambda: self._marks, self._table.points_are_decimal)
        return _checked(self._table, index, use, parse_numbers(cells, text, mark), self._warnings)

    @cached_property
    def _marks(self) -> set[str]:
        numeric = [column for column in self._table.cells.T if mostly(is_number, sample_of(column))]
        return set().union(*(proven_marks(text_of(column)) for column in numeric))


def _all_within(cells: list[Any], low: float, high: float) -> bool:
    """Whether there is nothing to parse or to report, as in most JSON and workbooks."""
    for cell in cells:
        if type(cell) not in (float, int) or not (low <= cell <= high and -1e300 < cell < 1e300):
            return False
    return True


def _checked(table: Table, index: int, use: ColumnUse, numbers: Numbers, warnings: list[str]) -> Values:
    name = table.headings[index].name
    values = numbers.values * use.scale + use.shift

    def cells(which: Booleans) -> str:
        first, count = np.argmax(which), np.count_nonzero(which)
        place = f" in {table.place(first)}" if len(values) > 1 else ""
        others = f" (and {count - 1:,} more such)" if count > 1 else ""
        return f"{shown(name)} is {shown(table.cells[first, index])}{place}{others}"

    bad = (numbers.kinds == Kind.TEXT) | (values < use.low) | (values > use.high)
    if bad.any():
        problem = f"{cells(bad)}; it must be a number{_range(use)}"
        if len(values) == 1:
            raise InputError(problem, "impossible_value")
        if len(values) < LONG_HISTORY or bad.sum() > np.isfinite(values[~bad]).sum():
            raise InputError(
                f"{problem}. Correct it, or leave the column out with {column_hint(name, 'ignore')}",
                "impossible_value",
                {"option": "column", "choices": [f"{name}:ignore"]},
            )
        warnings.append(f"{problem}, so it is taken as missing")
        values[bad] = np.nan
    for kind, reading in _READ_AS.items():
        if (which := (numbers.kinds == kind) & ~bad).any():
            warnings.append(f"{cells(which)}: {reading}")
    return values


def _range(use: ColumnUse) -> str:
    if use.low == -np.inf:
        return ""
    return f" from {use.low:g} " + ("up" if use.high == np.inf else f"to {use.high:,g}")
