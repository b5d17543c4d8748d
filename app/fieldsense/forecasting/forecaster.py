"""What the two kinds of forecaster share: reading a request, and being back-tested."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from fieldsense.errors import UsageError
from fieldsense.forecasting.backtest import BacktestCurve
from fieldsense.forecasting.options import ForecastOptions, Limit, PermitOptions
from fieldsense.forecasting.plants.plant import Plant
from fieldsense.forecasting.plants.targets import LOAD, add_loads, own_names, resolved
from fieldsense.forecasting.reply import ForecastReply, PastReading, rounded
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.tables import Readings, read_readings
from fieldsense.media.tables.names import CANONICAL
from fieldsense.model.predictor import Predictor

SENSORS = ("do", "ph", "influent_cod", "influent_tp", "influent_nh3")
"""The published method's inputs."""
BACKTEST_READINGS = 1000
"""A reply's back-test covers at most this many of the latest readings."""


class PlantRequest(NamedTuple):
    """A request that has been read. `targets` and `limits` use the names of `readings.values`."""

    readings: Readings
    targets: tuple[str, ...]
    limits: tuple[Limit, ...]

    def limits_on(self, target: str) -> list[Limit]:
        return [limit for limit in self.limits if limit.target == target]

    def reading_limits(self, target: str) -> list[float]:
        """Those on each reading. A forecast's entry gives its chance for the last of them."""
        return [limit.value for limit in self.limits_on(target) if limit.period is None]


class Forecaster(Predictor):
    options: ClassVar = ForecastOptions

    targets: tuple[str, ...]
    own_columns: tuple[str, ...] = ()
    """The columns that the table reader would not know by name."""

    @property
    def input_kind(self) -> InputKind:
        return "table"

    def predict(self, request: Any, options: ForecastOptions, limits: Limits) -> ForecastReply:
        return self.answer(self.read(request, options, limits), options)

    def read(self, source: Any, options: PermitOptions, limits: Limits = DEFAULT_LIMITS) -> PlantRequest:
        """The targets are the model's own unless others are asked for, and any that has a limit."""
        if not (options.targets or options.permit or self.own_columns):
            return PlantRequest(read_readings(source, options, limits), self.targets, ())
        named = (*options.targets, *(limit.target for limit in options.permit))
        keep = (*options.keep, *self.own_columns, *own_names(named))
        readings = read_readings(source, dataclasses.replace(options, keep=keep), limits)
        meant = {name: resolved(name, [readings], self.targets) for name in named}
        known = {*CANONICAL, *self.targets, *readings.values}
        for name, target in meant.items():
            if target.removesuffix(LOAD) not in known and target not in known:
                raise UsageError(
                    f"{name!r} is neither a column of the table nor a name that we know; "
                    f"the table has {', '.join([*readings.values, *readings.unread])}"
                )
        targets = tuple(dict.fromkeys((*(() if options.targets else self.targets), *meant.values())))
        add_loads(readings, targets, options.flow_unit)
        return PlantRequest(
            readings, targets, tuple(each._replace(target=meant[each.target]) for each in options.permit)
        )

    def answer(self, request: PlantRequest, options: ForecastOptions) -> ForecastReply:
        raise NotImplementedError

    def replay(
        self, plant: Plant, target: str, steps: int, since: int, limits: Sequence[float] = ()
    ) -> BacktestCurve | None:
        """What it would have answered, `steps` earlier, for each measurement from the time `since` on."""
        raise NotImplementedError


def past_readings(plant: Plant, target: str, count: int, curve: BacktestCurve | None) -> list[PastReading]:
    """The latest `count`, oldest first. Zeros and spikes stay, so that they can be seen."""
    series, found = plant.series[target], list[PastReading]()
    row_of = {time: row for row, time in enumerate(curve.times.tolist())} if curve else {}
    for time, value in zip(series.measured_times[-count:].tolist(), series.measured[-count:], strict=True):
        found.append({"target": target, "time": plant.time_text(time), "value": rounded(value)})
        if curve and (row := row_of.get(time)) is not None:
            forecast, low, high = (
                rounded(each.item(row)) for each in (curve.forecast, curve.low, curve.high)
            )
            found[-1].update({"forecast": forecast, "low": low, "high": high})
    return found
