"""What a table or a JSON request is read into."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

DAY_S = 86_400
Times: TypeAlias = NDArray[np.datetime64]
Values: TypeAlias = NDArray[np.float64]


class ColumnReport(TypedDict):
    """How one source column was read."""

    name: str  # As `TableOptions.columns` addresses it: a repeated name is numbered, as in TP#2.
    read_as: str | None  # "time", a key of `Readings.values`, or None when it is unused.
    note: str  # Why it is unused, or what was done to it. It may be empty.


@dataclass(slots=True)
class Readings:
    """Rows of readings, oldest first. Repeated times keep their order in the source.

    `times` is datetime64[s], or None when the input has none. When the source states offsets from UTC,
    `times` is the clock time at `utc_offset`, which is that of the latest reading.
    Each of `values` has one number a row, NaN where it is missing. Concentrations are in mg/L.
    `unread` names the columns of numbers that were not understood. `flow_units` has the unit that each
    flow's heading states, if it states one.
    """

    times: Times | None
    values: dict[str, Values]
    columns: list[ColumnReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    utc_offset: timedelta | None = None
    unread: list[str] = field(default_factory=list)
    flow_units: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.values.values()), ()))
