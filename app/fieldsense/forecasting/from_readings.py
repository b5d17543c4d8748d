"""The published soft sensor: effluent from the sensor readings of the same moment."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, UsageError
from fieldsense.forecasting.backtest import BacktestCurve, curve_of, persistence_warning, smoothed_mean
from fieldsense.forecasting.distribution import CHANCES, HIGH, LOW, Distribution
from fieldsense.forecasting.forecaster import BACKTEST_READINGS, Forecaster, PlantRequest, past_readings
from fieldsense.forecasting.options import ForecastOptions, PermitOptions
from fieldsense.forecasting.plants.plant import Plant, plant_of
from fieldsense.forecasting.reply import Forecast, ForecastReply, empty_reply, format_time, rounded
from fieldsense.forecasting.sensors import Sensors, latest_reading, sensor_rows
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.scorers import Scorer


class ReadingForecaster(Forecaster, kind="reading-forecaster"):
    """`errors` is (targets, chances): the quantiles of held-out errors.

    `wider_errors` also spans the errors of the plant's mean, for readings that are incomplete or unusual.
    """

    sensors: Sensors
    scorer: Scorer
    errors: Floats
    wider_errors: Floats

    def read(self, source: Any, options: PermitOptions, limits: Limits = DEFAULT_LIMITS) -> PlantRequest:
        request = super().read(source, options, limits)
        if request.targets is not self.targets and (others := set(request.targets) - set(self.targets)):
            raise UsageError(
                f"this model estimates {', '.join(self.targets)}, and not {', '.join(sorted(others))}"
            )
        if (
            options.steps != 1
            or options.every
            or (request.limits and any(each.period for each in request.limits))
        ):
            raise UsageError(
                "this model estimates the effluent at the time of a reading and cannot look ahead, as steps, "
                "every and a limit on a mean need; use a model of recipe best"
            )
        return request

    def answer(self, request: PlantRequest, options: ForecastOptions) -> ForecastReply:
        readings = request.readings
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

        reply = empty_reply(readings.columns, options.history)
        reply["warnings"] = warnings + readings.warnings
        values = self.scorer.scores(np.array([self.sensors.standardised(reading)]))[0].tolist()
        time = None
        if readings.times is not None:
            time = format_time(readings.times[row].astype(np.int64), readings.utc_offset)
        for index, target in enumerate(self.targets):
            if target in request.targets:
                _add_estimate(reply, request, target, time, max(values[index], 0), errors[index])
        if len(readings) > 1:
            reply["warnings"].append("this model uses no history: it answers for the latest reading alone")
        if len(readings) > 1 or options.history:
            self._add_backtest(
                reply, plant_of(readings, request.targets, recent_faults=True), options.history
            )
        return reply

    def _add_backtest(self, reply: ForecastReply, plant: Plant, history: int | None) -> None:
        for target, series in plant.series.items():
            if curve := self.replay(plant, target, 1, series.measured_times[-BACKTEST_READINGS:][0]):
                reply["backtest"].append(score := curve.score(target, 1))
                reply["warnings"] += persistence_warning(score)
            if history:
                reply["history"] += past_readings(plant, target, history, curve)
        reply["warnings"] += plant.warnings

    def replay(
        self, plant: Plant, target: str, steps: int, since: int, limits: Sequence[float] = ()
    ) -> BacktestCurve | None:
        series, index = plant.series[target], self.targets.index(target)
        rows = sensor_rows(plant, self.sensors.names)[np.searchsorted(plant.times, series.measured_times)]
        previous = np.searchsorted(series.times, series.measured_times) - 1
        scored = (series.measured_times >= since) & (previous >= 0) & ~np.isnan(rows).all(axis=1)
        if not scored.any():
            return None
        rows, previous, order = rows[scored], previous[scored], np.arange(len(series.values))
        values = np.maximum(self.scorer.scores(self.sensors.standardised_rows(rows))[:, index], 0)
        ordinary = ((rows >= self.sensors.lowest) & (rows <= self.sensors.highest)).all(axis=1, keepdims=True)
        bounds = values[:, None] + np.where(ordinary, self.errors[index], self.wider_errors[index])
        distribution = Distribution(values, bounds, np.broadcast_to(CHANCES, bounds.shape))
        simple = series.values[previous], smoothed_mean(series.values, order[:-1], order[1:])[previous]
        return curve_of(series.measured_times[scored], series.measured[scored], *simple, distribution, limits)


def _add_estimate(
    reply: ForecastReply, request: PlantRequest, target: str, time: str | None, value: float, errors: Floats
) -> None:
    entry: Forecast = {
        "target": target,
        "step": 0,
        "time": time,
        "value": rounded(value),
        "low": rounded(max(value + min(errors.item(LOW), 0), 0)),
        "high": rounded(value + max(errors.item(HIGH), 0)),
        "basis": "sensors",
    }
    reply["forecasts"].append(entry)
    for limit in request.reading_limits(target) if request.limits else ():
        chance = round(1 - float(np.interp(limit, value + errors, CHANCES)), 3)
        entry.update({"limit": limit, "chance_of_exceeding": chance})
        measured = request.readings.values.get(target)
        reply["risks"].append(
            {
                "target": target,
                "limit": limit,
                "period": None,
                "chance": chance,
                "until": time,
                "in_breach": measured is not None and measured.item(-1) > limit,
                "so_far": None,
            }
        )
