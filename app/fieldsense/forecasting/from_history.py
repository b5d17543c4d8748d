"""Forecasts from a plant's own effluent history, or from usual levels when it sends none."""

import math

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.errors import InputError
from fieldsense.forecasting.backtest import BacktestCurve, persistence_warning
from fieldsense.forecasting.distribution import CHANCES
from fieldsense.forecasting.forecaster import BACKTEST_READINGS, SENSORS, Forecaster
from fieldsense.forecasting.history.adaptation import ChangeModel
from fieldsense.forecasting.history.window import Window, replay_in_windows
from fieldsense.forecasting.options import ForecastOptions
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.reply import (
    Forecast,
    ForecastReply,
    counted,
    format_duration,
    format_time,
    rounded,
)
from fieldsense.forecasting.sensors import Levels, latest_reading
from fieldsense.media.tables import Readings

_FEWEST_SCORED = 5
_SHORT_HISTORY = 30


class HistoryForecaster(Forecaster, kind="history-forecaster"):
    """`plants` is how many plants it was trained on."""

    change: ChangeModel
    levels: Levels
    plants: int

    def answer(self, readings: Readings, asked: ForecastOptions) -> ForecastReply:
        reply: ForecastReply = {"forecasts": [], "backtest": [], "columns": readings.columns, "warnings": []}
        times: list[str | None] = [None] * asked.steps
        known: list[str] = []
        if len(readings) > 1 or any(target in readings.values for target in self.targets):
            plant = plant_of(readings, self.targets)
            future = plant.times[-1] + plant.step_s * np.arange(1, asked.steps + 1)
            if plant.timed and len(plant.times) > 1:
                times = [format_time(time, readings.utc_offset) for time in future]
            reply["warnings"] += plant.warnings
            known = list(plant.series)
            for target in known:
                self._add_history(reply, plant, target, future, times, asked)

        # Whoever sends one target's history wants no guess at the other, unless they set a limit for it.
        unknown = [target for target in self.targets if target not in known]
        wanted = [name for name in unknown if not known or len(readings) == 1 or name in asked.limit]
        if wanted:
            self._add_levels(reply, readings, wanted, times, asked)
        if skipped := [target for target in unknown if target not in wanted]:
            reply["warnings"].append(f"not forecast, for want of past readings: {', '.join(skipped)}")
        reply["forecasts"].sort(key=lambda entry: (entry["step"], self.targets.index(entry["target"])))
        return reply

    def _add_history(
        self,
        reply: ForecastReply,
        plant: Plant,
        target: str,
        future: Integers,
        times: list[str | None],
        asked: ForecastOptions,
    ) -> None:
        series = plant.series[target]
        window = Window(self.change, plant, target, stop=len(series.times))
        limit = asked.limit.get(target)
        for step, (distribution, row) in enumerate(window.ahead(future), 1):
            reply["forecasts"].append(distribution.forecast(row, target, step, times[step - 1], limit))

        warnings = reply["warnings"]
        if (age := int(plant.times[-1] - series.times[-1])) > series.step_s / 2 and plant.timed:
            warnings.append(
                f"{target}: its last usable reading is {format_duration(age)} older than the last row, "
                "so the forecast reaches that much further"
            )
        if len(series.times) < _SHORT_HISTORY:
            warnings.append(
                f"{target}: only {counted(len(series.times), 'past reading')}; "
                f"{_SHORT_HISTORY} or more would let the forecast adapt to this plant"
            )
        for steps in sorted({1, asked.steps}):
            curve = window.replay(steps, since=series.measured_times[-BACKTEST_READINGS:][0])
            if curve is not None and len(curve) >= _FEWEST_SCORED:
                reply["backtest"].append(score := curve.score(target, steps))
                warnings += persistence_warning(score)

    def _add_levels(
        self,
        reply: ForecastReply,
        readings: Readings,
        targets: list[str],
        times: list[str | None],
        asked: ForecastOptions,
    ) -> None:
        levels = self.levels
        row, reading = latest_reading(readings, SENSORS)
        if row is None and not reply["forecasts"]:
            raise InputError(
                f"this model needs past readings of {' or '.join(self.targets)}, or else a reading of "
                f"{', '.join(SENSORS)}; the input has {', '.join(readings.values) or 'no readings'}"
                + (", without a usable value" if set(readings.values) & {*self.targets, *SENSORS} else ""),
                "missing_readings",
                {"option": "column", "columns": [column["name"] for column in readings.columns]},
            )
        given = dict(zip(SENSORS, reading, strict=False))
        reading = [given.get(name, math.nan) for name in levels.sensors.names]
        estimates = levels.estimates(reading)
        for target in targets:
            index = self.targets.index(target)
            value, low, high = map(rounded, estimates[index])
            entry: Forecast = {
                "target": target,
                "step": 1,
                "time": None,
                "value": value,
                "low": low,
                "high": high,
            }
            if limit := asked.limit.get(target):
                within = float(np.interp(limit, estimates[index][0] * levels.factors[index], CHANCES))
                entry |= {"limit": limit, "chance_of_exceeding": round(1 - within, 3)}
            for step, time in enumerate(times, 1):
                reply["forecasts"].append({**entry, "step": step, "time": time})

        source = "plants that the model has not seen" if self.plants > 1 else "this plant over time"
        reply["warnings"] += [
            f"there is no history of {' or '.join(targets)}, so the answer is a usual level, with the "
            f"interval that holds for {source}; sending past effluent readings would narrow it",
            *levels.sensors.unusual(reading),
        ]
        unused = [name for name in readings.values if name not in levels.sensors.names + self.targets]
        if unused and len(targets) == len(self.targets):
            reply["warnings"].append(f"not used without effluent history: {', '.join(unused)}")

    def replay(self, plant: Plant, target: str, steps: int, since: int) -> BacktestCurve | None:
        return replay_in_windows(self.change, plant, target, steps, since)
