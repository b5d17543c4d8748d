"""What a caller may choose about a forecast, a back-test, or the tables that a forecaster learns from."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

from fieldsense.errors import UsageError
from fieldsense.media.tables import TableOptions
from fieldsense.options import option, pairs

MAX_STEPS = 336
"""Two weeks of hourly readings, or over two days of 10-minute ones."""
MAX_HISTORY = 10_000
MAX_TARGETS, MAX_LIMITS = 20, 50

Every: TypeAlias = Literal["hour", "day"]
Period: TypeAlias = Literal["day", "week", "month"]
_PERIODS: dict[str, Period] = {
    **{"day": "day", "week": "week", "month": "month"},
    **{"daily": "day", "weekly": "week", "monthly": "month"},
}


class Limit(NamedTuple):
    """A permit's limit on the mean of each calendar `period`, or without one on every reading."""

    target: str
    value: float
    period: Period | None = None


def permit_limits(given: Any) -> tuple[Limit, ...]:
    """From texts such as "effluent_tp:0.5/month", or a dict of each target's number, text or list."""
    if isinstance(given, Mapping):
        listed = {name: each if isinstance(each, (list, tuple)) else [each] for name, each in given.items()}
        return tuple(_limit(str(name), each) for name, values in listed.items() for each in values)
    texts = [given] if isinstance(given, str) else given or ()
    if not (isinstance(texts, (list, tuple)) and all(isinstance(text, str) for text in texts)):
        raise UsageError(f"limit is {given!r}; give each target its number, as in {{'effluent_tp': 0.5}}")
    # Several may be joined by commas. A comma before a digit is a decimal mark.
    split = [each for text in texts for each in re.split(r",(?!\d)", text)]
    return tuple(
        _limit(*pair) for each in split for pair in pairs("limit", [each], "effluent_tp:0.5").items()
    )


def _limit(target: str, value: object) -> Limit:
    period = None
    if isinstance(text := value, str):
        number, per, word = text.lower().replace("mg/l", "").partition("/")
        if per and not (period := _PERIODS.get(word.strip())):
            raise UsageError(f"the limit for {target} is {text!r}; its period must be day, week or month")
        try:
            value = float(number)
        except ValueError:
            raise UsageError(f"the limit for {target} must be a number such as 0.5, not {text!r}") from None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise UsageError(f"the limit for {target} is {value!r}; it must be a number above 0")
    return Limit(target, float(value), period)


@dataclass(frozen=True, kw_only=True)
class PlantOptions(TableOptions):
    """What to take from a plant's table."""

    targets: Sequence[str] = option(
        (),
        "a column to forecast, such as effluent_cod, or a load such as effluent_tp_load",
        name="target",
        metavar="COLUMN",
    )
    every: Every | None = option(None, "forecast the means of hours or of days")
    flow_unit: Literal["m3/d", "m3/h", "m3/s", "l/s", "ml/d", "mgd"] | None = option(
        None, "for loads, where the flow's heading has no unit"
    )


@dataclass(frozen=True, kw_only=True)
class PermitOptions(PlantOptions):
    """What forecasts and back-tests share."""

    steps: int = option(1, "forecast this many steps ahead (default: 1)", low=1, high=MAX_STEPS)
    limit: Mapping[str, float] = option(
        {},
        "a permit limit: effluent_tp:0.5 for every reading, or effluent_tp:0.5/month for the mean of each "
        "day, week or month",
        metavar="TARGET:VALUE",
        parse=list,
    )

    @cached_property
    def permit(self) -> tuple[Limit, ...]:
        """`limit`, parsed."""
        return tuple(dict.fromkeys(permit_limits(self.limit)))

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.permit) > MAX_LIMITS or len(self.targets) > MAX_TARGETS:
            raise UsageError(f"a request may have {MAX_TARGETS} targets and {MAX_LIMITS} limits; split it")


@dataclass(frozen=True, kw_only=True)
class BacktestOptions(PermitOptions):
    """Back-testing on a plant's table."""

    curves: bool = option(False, "also give each reading beside its forecast")


@dataclass(frozen=True, kw_only=True)
class ForecastOptions(PermitOptions):
    """Forecasting from a plant's table."""

    history: int | None = option(
        None,
        "also give this many of each target's latest readings, with their back-test",
        low=1,
        high=MAX_HISTORY,
    )
