"""What the two kinds of forecaster share: reading a request, and being back-tested."""

import dataclasses
from typing import ClassVar

from fieldsense.forecasting.backtest import BacktestCurve
from fieldsense.forecasting.options import ForecastOptions
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import ForecastReply, PastReading, format_time, rounded
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.tables import Readings, TableOptions, read_readings
from fieldsense.model.predictor import Predictor, Request

SENSORS = ("do", "ph", "influent_cod", "influent_tp", "influent_nh3")
"""The published method's inputs."""
BACKTEST_READINGS = 1000
"""A reply's back-test covers at most this many of the latest readings."""


class Forecaster(Predictor):
    options: ClassVar = ForecastOptions

    targets: tuple[str, ...]
    own_columns: tuple[str, ...] = ()
    """The columns that the table reader would not know by name."""

    @property
    def input_kind(self) -> InputKind:
        return "table"

    def predict(self, request: Request, options: ForecastOptions, limits: Limits) -> ForecastReply:
        if options.limit:
            options = dataclasses.replace(options, limit=options.limits_of(self.targets))
        readings = self.read(request, options, limits)
        reply = self.answer(readings, options)
        reply["warnings"][:0] = readings.warnings
        if options.history:
            reply["history"] = _past_readings(readings, self.targets, options.history)
        return reply

    def read(self, request: Request, options: TableOptions, limits: Limits = DEFAULT_LIMITS) -> Readings:
        if self.own_columns:
            options = dataclasses.replace(options, keep=(*options.keep, *self.own_columns))
        return read_readings(request, options, limits)

    def answer(self, readings: Readings, asked: ForecastOptions) -> ForecastReply:
        raise NotImplementedError

    def replay(self, plant: Plant, target: str, steps: int, since: int) -> BacktestCurve | None:
        """What it would have answered, `steps` earlier, for each measurement from the time `since` on."""
        raise NotImplementedError


def _past_readings(readings: Readings, targets: tuple[str, ...], count: int) -> list[PastReading]:
    """The latest `count` of each target, oldest first. Zeros and spikes stay, so that they can be seen."""
    plant = plant_of(readings, targets)
    return [
        {
            "target": target,
            "time": format_time(time, readings.utc_offset) if plant.timed else None,
            "value": rounded(value),
        }
        for target, series in plant.series.items()
        for time, value in zip(series.measured_times[-count:], series.measured[-count:], strict=True)
    ]
