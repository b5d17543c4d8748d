"""What a caller may choose about a forecast, a back-test, or the tables that a forecaster learns from."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from fieldsense.errors import UsageError
from fieldsense.media.tables import TableOptions
from fieldsense.options import option, pairs

MAX_STEPS = 336
"""Two weeks of hourly readings, or over two days of 10-minute ones."""
MAX_HISTORY = 10_000


def permit_limits(texts: Iterable[str]) -> dict[str, float]:
    # Several may be joined by commas. A comma before a digit is a decimal mark.
    listed = [each for text in texts for each in re.split(r",(?!\d)", text)]
    limits = {}
    for target, value in pairs("limit", listed, "effluent_tp:0.5").items():
        try:
            limits[target] = float(value)
        except ValueError:
            raise UsageError(f"the limit for {target} must be a number such as 0.5, not {value!r}") from None
    return limits


@dataclass(frozen=True, kw_only=True)
class PlantOptions(TableOptions):
    """Learning from a plant's table."""

    targets: Sequence[str] = option((), "a column to forecast", name="target", metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class BacktestOptions(TableOptions):
    """Back-testing on a plant's table."""

    steps: int = option(1, "forecast this many steps ahead (default: 1)", low=1, high=MAX_STEPS)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions(BacktestOptions):
    """Forecasting from a plant's table."""

    limit: Mapping[str, float] = option(
        {},
        "a permit limit such as effluent_tp:0.5, for the chance of exceeding it",
        metavar="TARGET:VALUE",
        parse=permit_limits,
    )
    history: int | None = option(
        None, "also give this many of each target's latest readings", low=1, high=MAX_HISTORY
    )

    def limits_of(self, targets: Sequence[str]) -> dict[str, float]:
        """`limit`, checked, and by the model's own spelling of its targets."""
        given: object = self.limit or {}
        if not isinstance(given, Mapping):
            raise UsageError(
                f"limit is {given!r}; give each target its number, as in {{{targets[0]!r}: 0.5}}"
            )
        limits = {}
        for name, limit in given.items():
            target = next((target for target in targets if target.casefold() == str(name).casefold()), None)
            if target is None:
                raise UsageError(
                    f"there is a limit for {name!r}, but this model forecasts {', '.join(targets)}"
                )
            if isinstance(limit, bool) or not isinstance(limit, Real) or not 0 < float(limit) < math.inf:
                raise UsageError(f"the limit for {name} is {limit!r}; it must be a number above 0")
            limits[target] = float(limit)
        return limits
