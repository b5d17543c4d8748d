"""Times as whole seconds, and how replies spell them."""

from datetime import timedelta, timezone

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.errors import InputError
from fieldsense.forecasting.features.cycles import DAY_S

_LATEST = int(np.datetime64("9999-12-31T23:59:59").astype(np.int64))


def usual_step(times: Integers) -> int:
    """The median interval of the latest readings, since a logger's rate may have changed. Else a day."""
    intervals = np.sort(np.diff(times[-201:]))
    return int(intervals[(len(intervals) - 1) // 2]) if len(intervals) else DAY_S


def spelt_time(seconds: int, utc_offset: timedelta | None = None) -> str:
    if seconds > _LATEST:
        raise InputError("the forecast would fall after the year 9999; check the times of the readings")
    moment = np.datetime64(int(seconds), "s").item()
    return str((moment if utc_offset is None else moment.replace(tzinfo=timezone(utc_offset))).isoformat())


def spelt_duration(seconds: int) -> str:
    units = ((DAY_S, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1, "second"))
    count = f"{round(seconds / size, 1):g}"
    return f"{count} {unit}{'' if count == '1' else 's'}"
