"""The shape of a forecast reply, and how it writes numbers, times and durations."""

from datetime import timedelta, timezone
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from fieldsense.errors import InputError
from fieldsense.forecasting.options import Every, Period
from fieldsense.media.tables import ColumnReport
from fieldsense.media.tables.readings import DAY_S

_LATEST = int(np.datetime64("9999-12-31T23:59:59").astype(np.int64))


class Forecast(TypedDict):
    """One target at one step ahead. `low` to `high` is a 90 % interval. Concentrations are in mg/L.

    `basis` is "history" for a forecast from the plant's own readings, "typical" for the level of other
    plants, which has no time and no chance of exceeding, and "sensors" for the soft sensor's estimate.
    """

    target: str
    step: int
    time: str | None
    value: float
    low: float
    high: float
    basis: Literal["history", "typical", "sensors"]
    limit: NotRequired[float]
    chance_of_exceeding: NotRequired[float]


class Risk(TypedDict):
    """The `chance` that a limit is broken at any time from the first step up to `until`.

    With a `period`, the limit is on the mean of each calendar day, week or month, and `so_far` is the mean of
    the readings already in the first step's. `in_breach` is about the latest reading, or its period's mean.
    """

    target: str
    limit: float
    period: Period | None
    chance: float
    until: str | None
    in_breach: bool
    so_far: float | None


class Driver(TypedDict):
    """A column that has helped. This is association in the plant's history, and not cause and effect.

    `contribution` is what it adds to the first step, in the target's unit. `gain` is the share by which it
    lowered the error of past forecasts.
    """

    target: str
    column: str
    contribution: float
    gain: float


class Backtest(TypedDict):
    """How forecasts `steps` ahead did on the caller's own readings.

    Persistence repeats the last reading. `ratio` is `rmse` over its RMSE, so under 1 is better; it is
    null when persistence made no error. `coverage` is the share of readings inside their 90 % interval.
    `smoothed_rmse` is that of the exponentially weighted mean that had done best at each time.
    """

    target: str
    steps: int
    points: int
    rmse: float
    persistence_rmse: float
    smoothed_rmse: float
    ratio: float | None
    coverage: float


class PastReading(TypedDict):
    """A reading and, where the back-test covers it, what was forecast one step before."""

    target: str
    time: str | None
    value: float
    forecast: NotRequired[float]
    low: NotRequired[float]
    high: NotRequired[float]


class ForecastReply(TypedDict):
    """`backtest` is empty when the request holds too little history for one. `history` comes on request.

    `warnings` has the gravest first. It begins with the `alerts`: breaches, and unusual readings.
    With `every`, the forecasts, back-tests and history are means of each hour or day.
    """

    forecasts: list[Forecast]
    risks: list[Risk]
    alerts: list[str]
    drivers: list[Driver]
    backtest: list[Backtest]
    columns: list[ColumnReport]
    warnings: list[str]
    history: NotRequired[list[PastReading]]
    every: NotRequired[Every]


def empty_reply(columns: list[ColumnReport], with_history: object) -> ForecastReply:
    reply: ForecastReply = {
        "forecasts": [],
        "risks": [],
        "alerts": [],
        "drivers": [],
        "backtest": [],
        "columns": columns,
        "warnings": [],
    }
    if with_history:
        reply["history"] = []
    return reply


def rounded(value: float) -> float:
    """Five significant digits, which is more than any analyser gives."""
    return float(f"{value:.5g}")


def format_number(value: float) -> str:
    """Three significant digits, as a person would write them."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else np.format_float_positional(value, 3, False, False, "-")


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


def reading_noun(every: Every | None) -> str:
    """What one value of a series is."""
    return {None: "reading", "hour": "hourly mean", "day": "daily mean"}[every]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
