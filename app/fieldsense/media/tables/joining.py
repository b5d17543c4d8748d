"""Join the readings of several files or sheets by time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fieldsense.errors import InputError
from fieldsense.media.limits import Limits
from fieldsense.media.tables.long_form import joined_rows
from fieldsense.media.tables.readings import Readings, Times
from fieldsense.media.tables.table import check_extent, listed, shown


def follow_each_other(parts: Sequence[Readings]) -> bool:
    """Whether they are one log cut into periods: the same quantities, at times that do not overlap."""
    spans = sorted((part.times[0], part.times[-1]) for part in parts if part.times is not None)
    apart = len(spans) == len(parts) and all(one[1] < other[0] for one, other in pairwise(spans))
    return apart and bool(set.intersection(*(set(part.values) for part in parts)))


def joined(names: Sequence[str], parts: Sequence[Readings], limits: Limits) -> Readings:
    """One row for each time that any part has. Where two give the same quantity, the later part counts."""
    offset = next((part.utc_offset for part in reversed(parts) if part.utc_offset is not None), None)
    times_by_part: list[Times] = []
    for name, part in zip(names, parts, strict=True):
        if part.times is None:
            raise InputError(f"{shown(name)} has no times, so it cannot be joined to the others")
        shift = 0 if offset is None or part.utc_offset is None else (offset - part.utc_offset).total_seconds()
        times_by_part.append(part.times + np.timedelta64(int(shift), "s"))
    times = np.concatenate(times_by_part)
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    row_of = joined_rows(times, part_of)
    first = np.unique(row_of, return_index=True)[1]
    quantities = dict.fromkeys(quantity for part in parts for quantity in part.values)
    check_extent(len(first), len(quantities), limits)

    values = {quantity: np.full(len(first), np.nan) for quantity in quantities}
    warnings = []
    for name, part, rows in zip(
        names, parts, np.split(row_of, np.flatnonzero(np.diff(part_of)) + 1), strict=True
    ):
        for quantity, column in part.values.items():
            earlier = values[quantity][rows]
            shared = ~np.isnan(earlier + column)
            if differing := np.count_nonzero(~np.isclose(earlier, column, 1e-3) & shared):
                problem = f"{shown(name)} gives {quantity} another value than an earlier table does"
                if quantity.startswith("effluent_") and 2 * differing > shared.sum():
                    raise InputError(
                        f"{problem}, for the same times. Join only one plant's tables, and say inlet or "
                        "outlet in the name of each file, sheet or column",
                        "conflicting_tables",
                    )
                warnings.append(f"{problem}, in {differing:,} of its rows; the later one is used")
            values[quantity][rows] = np.where(np.isnan(column), earlier, column)
    warnings.append(f"joined by time: {listed(names)}")
    warnings += [f"{name}: {each}" for name, part in zip(names, parts, strict=True) for each in part.warnings]
    columns = {(each["name"], each["read_as"]): each for part in parts for each in part.columns}
    unread = list(dict.fromkeys(name for part in parts for name in part.unread))
    flow_units = {name: unit for part in parts for name, unit in part.flow_units.items()}
    for name in list(flow_units):
        if len({part.flow_units.get(name) for part in parts if name in part.values}) > 1:
            raise InputError(f"{listed(names)} do not state the same unit for {name}; give them one unit")
    return Readings(times[first], values, list(columns.values()), warnings, offset, unread, flow_units)
