"""A column's numbers in our units, with impossible ones refused or set aside."""

import numpy as np

from fieldsense.arrays import Booleans
from fieldsense.errors import InputError
from fieldsense.media.tables.columns import Use
from fieldsense.media.tables.numbers import Kind, Numbers
from fieldsense.media.tables.options import column_way_out
from fieldsense.media.tables.readings import Values
from fieldsense.media.tables.table import LONG_HISTORY, Table, shown

_READ_AS = {
    Kind.MISSING: "no number, taken as missing",
    Kind.BELOW: "below a detection limit, taken as half the limit",
    Kind.ABOVE: "above a measuring range, taken as its top",
}


def checked_values(table: Table, index: int, use: Use, numbers: Numbers, warnings: list[str]) -> Values:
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
                f"{problem}. Correct it, or leave the column out with {column_way_out(name, 'ignore')}",
                "impossible_value",
                {"option": "column", "choices": [f"{name}:ignore"]},
            )
        warnings.append(f"{problem}, so it is taken as missing")
        values[bad] = np.nan
    for kind, reading in _READ_AS.items():
        if (which := (numbers.kinds == kind) & ~bad).any():
            warnings.append(f"{cells(which)}: {reading}")
    return values


def _range(use: Use) -> str:
    if use.low == -np.inf:
        return ""
    return f" from {use.low:g} " + ("up" if use.high == np.inf else f"to {use.high:,g}")
