"""The published soft sensor: effluent from the sensor readings of the same moment."""

import math

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.backtest import BacktestCurve, curve_of, persistence_warning
from fieldsense.forecasting.distribution import Distribution
from fieldsense.forecasting.forecaster import BACKTEST_READINGS, Forecaster
from fieldsense.forecasting.options import ForecastOptions
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import ForecastReply, format_time
from fieldsense.forecasting.sensors import Sensors, latest_reading, sensor_rows
from fieldsense.media.tables import Readings
from fieldsense.scorers import Scorer


class ReadingForecaster(Forecaster, kind="reading-forecaster"):
    """`errors` is (targets, chances): the quantiles of held-out errors.

    `wider_errors` also spans the errors of the plant's mean, for readings that are incomplete or unusual.
    """

    sensors: Sensors
    scorer: Scorer
    errors: Floats
    wider_errors: Floats

    def answer(self, readings: Readings, asked: ForecastOptions) -> ForecastReply:
        _refuse_steps(asked.steps)
        names = self.sensors.names
        row, reading = latest_reading(readings, names)
        if row is None:
            raise InputError(
                f"there is no reading of {', '.join(names)}; this model needs one or more of them",
                "missing_readings",
                {"option": "column", "columns": [column["name"] for column in readings.columns]},
            )
        warnings = self.sensors.unusual(reading)
        if missing := [name for name, value in zip(names, reading, strict=True) if math.isnan(value)]:
            warnings.append(f"missing, and taken at the training mean: {', '.join(missing)}")
        errors = self.wider_errors if warnings else self.errors
        if unused := [name for name in readings.values if name not in names and name not in self.targets]:
            warnings.append(f"not used by this model: {', '.join(unused)}")

        values = np.maximum(self.scorer.scores(np.array([self.sensors.standardised(reading)]))[0], 0)
        distribution = Distribution(values, values[:, None] + errors)
        time = None
        if readings.times is not None:
            time = format_time(readings.times[row].astype(np.int64), readings.utc_offset)
        reply: ForecastReply = {
            "forecasts": [
                distribution.forecast(index, target, 0, time, asked.limit.get(target))
                for index, target in enumerate(self.targets)
            ],
            "backtest": [],
            "columns": readings.columns,
            "warnings": warnings,
        }
        if len(readings) > 1:
            warnings.append("this model uses no history: it answers for the latest reading alone")
            self._add_backtest(reply, plant_of(readings, self.targets))
        return reply

    def _add_backtest(self, reply: ForecastReply, plant: Plant) -> None:
        reply["warnings"] += plant.warnings
        for target, series in plant.series.items():
            if curve := self.replay(plant, target, 1, series.measured_times[-BACKTEST_READINGS:][0]):
                reply["backtest"].append(score := curve.score(target, 1))
                reply["warnings"] += persistence_warning(score)

    def replay(self, plant: Plant, target: str, steps: int, since: int) -> BacktestCurve | None:
        _refuse_steps(steps)
        series = plant.series[target]
        rows = sensor_rows(plant, self.sensors.names)[np.searchsorted(plant.times, series.measured_times)]
        previous = np.searchsorted(series.times, series.measured_times) - 1
        scored = (series.measured_times >= since) & (previous >= 0) & ~np.isnan(rows).all(axis=1)
        if not scored.any():
            return None
        distribution = self._distribution(rows[scored], self.targets.index(target))
        persistence = series.values[previous[scored]]
        return curve_of(series.measured_times[scored], series.measured[scored], persistence, distribution)

    def _distribution(self, rows: Floats, target: int) -> Distribution:
        values = np.maximum(self.scorer.scores(self.sensors.standardised_rows(rows))[:, target], 0)
        ordinary = (rows >= self.sensors.lowest) & (rows <= self.sensors.highest)
        errors = np.where(ordinary.all(axis=1, keepdims=True), self.errors[target], self.wider_errors[target])
        return Distribution(values, values[:, None] + errors)


def _refuse_steps(steps: int) -> None:
    if steps != 1:
        raise UsageError(
            f"steps is {steps}, but this model estimates the effluent at the time of a reading and cannot "
            "look ahead; use a model of recipe best"
        )
