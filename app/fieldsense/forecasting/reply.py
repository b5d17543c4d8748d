"""The shape of a forecast reply."""

from typing import NotRequired

from typing_extensions import TypedDict

from fieldsense.media.tables import ColumnReport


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
