"""A plant's readings on one time line, with each target's faults set aside and named."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting import faults
from fieldsense.forecasting.reply import counted, format_time
from fieldsense.media.tables import Readings
from fieldsense.media.tables.readings import DAY_S

_SHORTEST_STEP_S = 60
_BURST_S = 300


@dataclass(frozen=True)
class Series:
    """One target. `times` and `values` are what forecasts start from, and hold at least one reading.

    Back-tests are scored on `measured`, which keeps the false zeros: a model is not excused its hard cases.
    """

    times: Integers
    values: Floats
    measured_times: Integers
    measured: Floats

    @property
    def step_s(self) -> int:
        return usual_step(self.measured_times)


@dataclass(frozen=True)
class Plant:
    """`times` is in seconds and rises strictly. Unless `timed`, it only counts the rows, a day apart."""

    times: Integers
    columns: dict[str, Floats]
    series: dict[str, Series]
    timed: bool
    warnings: list[str]

    @property
    def step_s(self) -> int:
        """The step of forecasts: that of the most often measured target."""
        steps = [series.step_s for series in self.series.values() if len(series.measured) > 1]
        return min(steps) if steps else usual_step(self.times)

    def before(self, row: int) -> "Plant":
        """What was known before that row."""
        columns = {name: values[:row] for name, values in self.columns.items()}
        return _plant(self.times[:row], columns, list(self.series), self.timed, [])


def usual_step(times: Integers) -> int:
    """The median interval of the latest readings, since a logger's rate may have changed. Else a day."""
    intervals = np.sort(np.diff(times[-201:]))
    return int(intervals[(len(intervals) - 1) // 2]) if len(intervals) else DAY_S


def plant_of(readings: Readings, targets: Sequence[str]) -> Plant:
    """The readings with one row a time, and a cleaned series for each of `targets` that they hold."""
    columns: dict[str, Floats] = dict(readings.values)
    if readings.times is None:
        untimed = ["the readings have no times, so they are taken as evenly spaced, oldest first"]
        return _plant(np.arange(len(readings)) * DAY_S, columns, targets, False, untimed[: len(readings) - 1])
    times: Integers = readings.times.astype(np.int64)
    warnings = []
    if len(repeated := times[1:][np.diff(times) == 0]):
        warnings.append(
            f"{counted(len(repeated), 'row')} with a repeated time, first at "
            f"{format_time(repeated[0])}: the last value given for each time is used"
        )
        times, columns = _last_of_each(times, times, columns)
    if usual_step(times) < _SHORTEST_STEP_S:
        warnings.append("readings are under a minute apart: the last of every five minutes is used")
        times, columns = _last_of_each(times // _BURST_S, times, columns)
    return _plant(times, columns, targets, True, warnings)


def with_targets(plant: Plant, targets: Sequence[str]) -> Plant:
    return _plant(plant.times, plant.columns, targets, plant.timed, [])


def _last_of_each(
    groups: Integers, times: Integers, columns: dict[str, Floats]
) -> tuple[Integers, dict[str, Floats]]:
    """One row for each run of equal `groups`, with each column's last value that is present."""
    starts = np.flatnonzero(np.diff(groups, prepend=groups[0] - 1))
    merged = {}
    for name, values in columns.items():
        last = np.maximum.reduceat(np.where(np.isnan(values), -1, np.arange(len(values))), starts)
        merged[name] = np.where(last < 0, np.nan, values[last])
    return np.maximum.reduceat(times, starts), merged


def _plant(
    times: Integers, columns: dict[str, Floats], targets: Sequence[str], timed: bool, warnings: list[str]
) -> Plant:
    def when(seconds: int) -> str:
        return format_time(seconds) if timed else f"row {seconds // DAY_S + 1}"

    series = {}
    for target in targets:
        if target not in columns:
            continue
        copied, notes = faults.copies(target, columns, times, when)
        present = ~np.isnan(columns[target]) & ~copied
        measured_times, measured = times[present], columns[target][present]
        false, more = faults.false_readings(measured_times, measured, when)
        notes += more
        if not false.all():
            series[target] = found = Series(
                measured_times[~false], measured[~false], measured_times, measured
            )
            notes += faults.gaps(measured_times, found.step_s, when)
            notes += faults.spikes(found.times, found.values, when)
            notes += faults.stuck_runs(found.times, found.values, when)
        warnings += [f"{target}: {note}" for note in notes]
    return Plant(times, columns, series, timed, warnings)
