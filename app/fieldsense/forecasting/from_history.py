"""Forecasts from a plant's own effluent history, or typical levels when it sends none."""

import math
from collections.abc import Iterator, Sequence

from fieldsense.arrays import Integers
from fieldsense.errors import InputError
from fieldsense.forecasting.backtest import BacktestCurve, joined, persistence_warning
from fieldsense.forecasting.distribution import Distribution
from fieldsense.forecasting.forecaster import (
    BACKTEST_READINGS,
    SENSORS,
    Forecaster,
    PlantRequest,
    past_readings,
)
from fieldsense.forecasting.history.adaptation import ChangeModel
from fieldsense.forecasting.history.window import Window, windows
from fieldsense.forecasting.options import ForecastOptions, Limit
from fieldsense.forecasting.permits.risks import breach_chances, check_periods, last_time, mean_so_far
from fieldsense.forecasting.plants.alerts import breach_alert, unusual_alerts
from fieldsense.forecasting.plants.plant import Plant, averaged, plant_of
from fieldsense.forecasting.plants.targets import column_question, measured_effluent, no_history
from fieldsense.forecasting.reply import (
    Forecast,
    ForecastReply,
    counted,
    empty_reply,
    format_duration,
    reading_noun,
    rounded,
)
from fieldsense.forecasting.sensors import Levels, latest_reading

_FEWEST_SCORED = 5
_SHORT_HISTORY = 30


class HistoryForecaster(Forecaster, kind="history-forecaster"):
    """`plants` is how many plants it was trained on."""

    change: ChangeModel
    levels: Levels
    plants: int

    def answer(self, request: PlantRequest, options: ForecastOptions) -> ForecastReply:
        readings, targets, limits = request
        if readings.values.keys().isdisjoint(targets):
            return self._typical(request, options)
        logged = plant_of(readings, targets, recent_faults=True)
        if not logged.series:
            return self._typical(request, options)
        plant = averaged(logged, options.every)
        check_periods(plant, limits)
        reply = empty_reply(readings.columns, options.history)
        if options.every:
            reply["every"] = options.every
        times = plant.next_times(options.steps)
        for target in plant.series:
            chances = self._add_target(reply, request, plant, target, times, options.history)
            for limit, chance in chances.items():
                _add_risk(reply, logged, plant, times, limit, chance)
        reply["forecasts"].sort(key=lambda entry: entry["step"])

        reply["alerts"] += unusual_alerts(logged)
        missing = [target for target in targets if target not in plant.series]
        left_out = {
            target: f"not forecast, for want of past readings: {target}{column_question(readings, target)}"
            for target in missing
        }
        matters = [each for each in missing if options.targets or readings.unread or request.limits_on(each)]
        reply["warnings"] = [
            *reply["alerts"],
            *(left_out.pop(target) for target in matters),
            *(fault.text for fault in plant.faults if fault.ongoing),
            *_thin_history(plant),
            *(warning for score in reply["backtest"] for warning in persistence_warning(score)),
            *readings.warnings,
            *(fault.text for fault in plant.faults if not fault.ongoing),
            *left_out.values(),
        ]
        return reply

    def _add_target(
        self,
        reply: ForecastReply,
        request: PlantRequest,
        plant: Plant,
        target: str,
        times: Integers,
        history: int | None,
    ) -> dict[Limit, float]:
        """Adds its forecasts, back-tests and drivers, and gives the chance of breaking each of its limits."""
        series = plant.series[target]
        window = Window(self.change, plant, target, stop=len(series.times))
        ahead = window.ahead(len(series.times), times)
        mean, share = plant.begun.get(target, (0, 0))
        for part in (ahead.values, ahead.bounds):
            part[0] += share * (mean - part[0])
        reply["forecasts"] += _entries(plant, target, times, ahead, request.reading_limits(target))
        limits = request.limits_on(target)
        chances = breach_chances(window, len(series.times), times, ahead, limits) if limits else []
        curves = {
            steps: window.replay(steps, since=series.measured_times[-BACKTEST_READINGS:][0])
            for steps in sorted({1, len(times)})
        }
        for steps, curve in curves.items():
            if curve and len(curve) >= _FEWEST_SCORED:
                reply["backtest"].append(curve.score(target, steps))
        reply["drivers"] += [
            {
                "target": target,
                "column": column,
                "contribution": rounded(contribution),
                "gain": round(gain, 3),
            }
            for column, contribution, gain in window.drivers(times[0])
        ]
        if history:
            reply["history"] += past_readings(plant, target, history, curves[1])
        return dict(zip(limits, chances, strict=True))

    def _typical(self, request: PlantRequest, options: ForecastOptions) -> ForecastReply:
        """Only for a request that holds nothing which could be the plant's own effluent."""
        (readings, targets, limits), levels = request, self.levels
        if readings.unread or measured_effluent(readings):
            raise no_history(readings, targets)
        if targets is not self.targets and (others := [name for name in targets if name not in self.targets]):
            raise no_history(readings, others)
        row, reading = latest_reading(readings, SENSORS)
        if row is None:
            raise InputError(
                f"this model needs past readings of {' or '.join(targets)}, or else a reading of "
                f"{', '.join(SENSORS)}; the input has {', '.join(readings.values) or 'no readings'}"
                + (", without a usable value" if set(readings.values) & {*targets, *SENSORS} else ""),
                "missing_readings",
                {"option": "column", "columns": [column["name"] for column in readings.columns]},
            )
        if levels.sensors.names != SENSORS:
            given = dict(zip(SENSORS, reading, strict=True))
            reading = [given.get(name, math.nan) for name in levels.sensors.names]
        reply = empty_reply(readings.columns, options.history)
        estimates = levels.estimates(reading)
        reply["forecasts"] = [
            {
                "target": target,
                "step": step,
                "time": None,
                "value": rounded(value),
                "low": rounded(low),
                "high": rounded(high),
                "basis": "typical",
            }
            for step in range(1, options.steps + 1)
            for target, (value, low, high) in zip(self.targets, estimates, strict=True)
            if target in targets
        ]
        whose = "other plants" if self.plants > 1 else "the plant that the model was trained on"
        reply["warnings"] = [
            f"there is no history of {' or '.join(targets)}, so the answer is a typical level of {whose} and "
            f"no forecast{', and has no chance of exceeding a limit' * bool(limits)}; sending past effluent "
            "readings would narrow it",
            *levels.sensors.unusual(reading),
            *readings.warnings,
        ]
        if unused := readings.values.keys() - levels.sensors.names - {*targets}:
            reply["warnings"].append(f"not used without effluent history: {', '.join(sorted(unused))}")
        return reply

    def replay(
        self, plant: Plant, target: str, steps: int, since: int, limits: Sequence[float] = ()
    ) -> BacktestCurve | None:
        spans = windows(self.change, plant, target, since)
        curves = (window.replay(steps, start, stop, limits) for window, start, stop in spans)
        return joined(list(filter(None, curves)))


def _entries(
    plant: Plant, target: str, times: Integers, ahead: Distribution, limits: list[float]
) -> list[Forecast]:
    rows = zip(times.tolist(), ahead.values, *ahead.interval(), strict=True)
    entries: list[Forecast] = [
        {
            "target": target,
            "step": step,
            "time": _future_text(plant, time),
            "value": rounded(value),
            "low": rounded(low),
            "high": rounded(high),
            "basis": "history",
        }
        for step, (time, value, low, high) in enumerate(rows, 1)
    ]
    for entry, chance in zip(entries, ahead.exceeding(limits[-1]).tolist() if limits else (), strict=False):
        entry.update({"limit": limits[-1], "chance_of_exceeding": round(chance, 3)})
    return entries


def _add_risk(
    reply: ForecastReply, logged: Plant, plant: Plant, times: Integers, limit: Limit, chance: float
) -> None:
    """A mean counts every reading that was `logged`, even those of a day that is too young to average."""
    target, value, period = limit
    mean, count = mean_so_far(logged.series[target], period, times[0]) if period else (0, 0)
    if alert := breach_alert(logged if period else plant, limit):
        reply["alerts"].append(alert)
    reply["risks"].append(
        {
            "target": target,
            "limit": value,
            "period": period,
            "chance": chance,
            "until": _future_text(plant, last_time(times, period)),
            "in_breach": alert is not None,
            "so_far": rounded(mean) if count else None,
        }
    )


def _future_text(plant: Plant, time: int) -> str | None:
    """One row does not tell how long a step is."""
    return plant.time_text(time) if len(plant.times) > 1 else None


def _thin_history(plant: Plant) -> Iterator[str]:
    for target, series in plant.series.items():
        if (age := int(plant.times[-1] - series.times[-1])) >= 0.9 * series.step_s and plant.timed:
            yield (
                f"{target}: its last usable reading is {format_duration(age)} older than the last row, "
                "so the forecast reaches that much further"
            )
        if len(series.times) < _SHORT_HISTORY:
            yield (
                f"{target}: only {counted(len(series.times), f'past {reading_noun(plant.every)}')}; "
                f"{_SHORT_HISTORY} or more would let the forecast adapt to this plant"
            )
