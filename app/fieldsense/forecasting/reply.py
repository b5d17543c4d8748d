"""The shape of a forecast reply, and how it writes numbers, times and durations."""

from datetime import timedelta, timezone
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from fieldsense.errors import InputError
from fieldsense.media.tables import ColumnReport
from fieldsense.media.tables.readings import DAY_S

_LATEST = int(np.datetime64("9999-12-31T23:59:59").astype(np.int64))


class Forecast(TypedDict):
    """One target at one step ahead. `low` to `high` is a 90 % interval. Concentrations are in mg/L."""

    target: str
    step: int
    time: str | None
    value: float
    low: float
    high: float
    limit: NotRequired[float]
    chance_of_exceeding: NotRequired[float]


class Backtest(TypedDict):
    """How forecasts `steps` ahead did on the caller's own readings.

    Persistence repeats the last reading. `ratio` is `rmse` over its RMSE, so under 1 is better; it is
    null when persistence made no error. `coverage` is the share of readings inside their 90 % interval.
    """

    target: str
    steps: int
    points: int
    rmse: float
    persistence_rmse: float
    ratio: float | None
    coverage: float


class PastReading(TypedDict):
    target: str
    time: str | None
    value: float


class ForecastReply(TypedDict):
    """`backtest` is empty when the request holds too little history for one. `history` comes on request."""

    forecasts: list[Forecast]
    backtest: list[Backtest]
    columns: list[ColumnReport]
    warnings: list[str]
    history: NotRequired[list[PastReading]]


def rounded(value: float) -> float:
    """Five significant digits, which is more than any analyser gives."""
    return float(f"{value:.5g}")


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
