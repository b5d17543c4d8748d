"""A short cut for one clean JSON reading, the commonest request. Anything unusual takes the long way."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fieldsense.media.tables.names import CANONICAL
from fieldsense.media.tables.options import TableOptions
from fieldsense.media.tables.readings import ColumnReport, Readings
from fieldsense.media.tables.times.dates import standard_moment


def read_single(reading: Mapping[str, Any], options: TableOptions) -> Readings | None:
    if options.columns or options.side:
        return None
    values, times, offset = {}, None, None
    for name, value in reading.items():
        if name == "time":
            try:
                moment = standard_moment(value)
            except ValueError:
                return None
            if moment.microsecond or not 1900 <= moment.year <= 2200:
                return None
            times, offset = np.array([moment.replace(tzinfo=None)], "datetime64[s]"), moment.utcoffset()
        elif (quantity := CANONICAL.get(name)) and type(value) in (float, int):
            if not quantity.low <= value <= min(quantity.high, 1e300):
                return None
            values[name] = np.array([value], float)
        else:
            return None
    columns: list[ColumnReport] = [{"name": name, "read_as": name, "note": ""} for name in reading]
    return Readings(times, values, columns, [], offset) if values else None
