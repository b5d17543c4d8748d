"""Times, durations and counts as replies write them."""

from datetime import timedelta, timezone

import numpy as np

from fieldsense.errors import InputError
from fieldsense.media.tables.readings import DAY_S

_LATEST = int(np.datetime64("9999-12-31T23:59:59").astype(np.int64))


def format_time(seconds: int, utc_offset: timedelta | None = None) -> str:
    if seconds > _LATEST:
        raise InputError("the forecast would fall after the year 9999; check the times of the readings")
    moment = np.datetime64(int(seconds), "s").item()
    return str((moment if utc_offset is None else moment.replace(tzinfo=timezone(utc_offset))).isoformat())


def format_duration(seconds: int) -> str:
    units = ((DAY_S, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1, "second"))
    count = f"{round(seconds / size, 1):g}"
    return f"{count} {unit}{'' if count == '1' else 's'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
