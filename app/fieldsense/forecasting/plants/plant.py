"""A plant's readings on one time line, with each target's faults set aside and named."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.options import Every
from fieldsense.forecasting.plants.faults import Fault, FaultFinder
from fieldsense.forecasting.reply import counted, format_duration, format_time
from fieldsense.media.tables import Readings
from fieldsense.media.tables.readings import DAY_S

MONTHLY_S = 28 * DAY_S
_RECENT_READINGS, _RECENT_S = 30, 7 * DAY_S
"""The recent past is the longer of these."""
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

    @cached_property
    def step_s(self) -> int:
        return usual_step(self.measured_times)


@dataclass(frozen=True)
class Plant:
    """`times` is in seconds and rises strictly. Unless `timed`, it only counts the rows, a day apart."""

    times: Integers
    columns: dict[str, Floats]
    series: dict[str, Series]
    timed: bool
    faults: list[Fault]
    utc_offset: timedelta | None = None
    begun: dict[str, tuple[float, float]] = field(default_factory=dict)
    """If the first step is a mean that has begun: each target's mean so far, and the share that is over."""
    every: Every | None = None
    """Whether its rows are the means of hours or days."""

    @cached_property
    def step_s(self) -> int:
        """The step of forecasts: that of the most often measured target."""
        steps = [series.step_s for series in self.series.values() if len(series.measured) > 1]
        return min(steps) if steps else usual_step(self.times)

    @property
    def warnings(self) -> list[str]:
        return [fault.text for fault in sorted(self.faults, key=lambda fault: not fault.ongoing)]

    def before(self, row: int) -> "Plant":
        """What was known before that row."""
        columns = {name: values[:row] for name, values in self.columns.items()}
        return with_targets(replace(self, times=self.times[:row], columns=columns), list(self.series))

    def time_text(self, time: int) -> str | None:
        return format_time(time, self.utc_offset) if self.timed else None

    def next_times(self, steps: int) -> Integers:
        """The steps after the last row, at the targets' own times of day, or on their day of the month."""
        latest = max(self.series.values(), key=lambda series: series.measured_times[-1]).measured_times
        if self.step_s >= MONTHLY_S and (monthly := _next_months(latest, self.times[-1], steps)) is not None:
            return monthly
        passed = (self.times[-1] - latest[-1] + self.step_s // 10) // self.step_s
        return np.asarray(latest[-1] + self.step_s * (passed + np.arange(1, steps + 1)))


def _next_months(times: Integers, last_row: int, steps: int) -> Integers | None:
    """If the latest times keep to one day of the month, or to its last."""
    times = times[-6:]
    months = times.astype("datetime64[s]").astype("datetime64[M]")
    stride = max(int(np.diff(months).astype(int).min(initial=12)), 1)
    passed = (np.datetime64(int(last_row), "s").astype("datetime64[M]") - months[-1]).astype(int) // stride
    coming = months[-1] + stride * np.arange(passed, passed + steps + 1)
    for edge in (1, 0):
        offsets = times - _seconds(months + edge)
        if np.ptp(offsets // DAY_S) == 0 and (edge == 0 or offsets[-1] >= -DAY_S):
            # The 30th of February is its last day.
            found = _seconds(coming + edge) + offsets[-1]
            found = np.minimum(found, _seconds(coming + 1) - DAY_S + times[-1] % DAY_S)
            return np.asarray(found[found > last_row][:steps])
    return None


def _seconds(months: NDArray[np.datetime64]) -> Integers:
    return months.astype("datetime64[s]").astype(np.int64)


def usual_step(times: Integers) -> int:
    """The median interval of the latest readings, since a logger's rate may have changed. Else a day."""
    intervals = np.sort(np.diff(times[-201:]))
    return int(intervals[(len(intervals) - 1) // 2]) if len(intervals) else DAY_S


def plant_of(readings: Readings, targets: Sequence[str], recent_faults: bool = False) -> Plant:
    """The readings with one row a time, and a cleaned series for each of `targets` that they hold.

    With `recent_faults`, the faults of the more distant past are dealt with but not named.
    """
    columns: dict[str, Floats] = dict(readings.values)
    faults = []
    if readings.times is None:
        times: Integers = np.arange(len(readings)) * DAY_S
        if len(times) > 1:
            faults.append(
                Fault("the readings have no times, so they are taken as evenly spaced, oldest first", True)
            )
    else:
        times = readings.times.astype(np.int64)
        if len(repeated := times[1:][np.diff(times) == 0]):
            times, columns = _last_of_each(times, times, columns)
            if not recent_faults or len(repeated := repeated[repeated >= _recent_start(times)]):
                text = f"{counted(len(repeated), 'row')} with a repeated time, first at "
                faults.append(
                    Fault(f"{text}{format_time(repeated[0])}: the last value given for each is used")
                )
        if usual_step(times) < _SHORTEST_STEP_S:
            faults.append(Fault("readings are under a minute apart: the last of every five minutes is used"))
            times, columns = _last_of_each(times // _BURST_S, times, columns)
    plant = Plant(times, columns, {}, readings.times is not None, [], readings.utc_offset)
    plant = with_targets(plant, targets, recent_faults)
    return replace(plant, faults=faults + plant.faults)


def with_targets(plant: Plant, targets: Sequence[str], recent_faults: bool = False) -> Plant:
    """The same rows with the series, and the faults, of these targets."""

    def when(seconds: int) -> str:
        return (
            format_time(seconds).removesuffix("T00:00:00") if plant.timed else f"row {seconds // DAY_S + 1}"
        )

    series, faults = {}, []
    for target in targets:
        if target not in plant.columns or not (present := ~np.isnan(plant.columns[target])).any():
            continue
        finder = FaultFinder(target, when, _recent_start(plant.times[present]) if recent_faults else -np.inf)
        present &= ~finder.copies(plant.times, plant.columns)
        times, measured = plant.times[present], plant.columns[target][present]
        if not (false := finder.false_readings(times, measured)).all():
            series[target] = found = Series(times[~false], measured[~false], times, measured)
            finder.gaps(times, found.step_s)
            finder.spikes(found.times, found.values)
            finder.stuck_runs(found.times, found.values)
        faults += finder.found
    return replace(plant, series=series, faults=faults)


def averaged(plant: Plant, every: Every | None) -> Plant:
    """The mean of each "hour" or "day", at its start. The last is left out unless half of it is over."""
    if every is None:
        return plant
    width = DAY_S if every == "day" else 3600
    if not plant.timed or plant.step_s > 1.5 * width:
        have = f"are {format_duration(plant.step_s)} apart" if plant.timed else "have no times"
        raise UsageError(f"every is {every}, but the readings {have}")
    slots = np.unique(plant.times // width)
    last = max(series.times[-1] for series in plant.series.values())
    first = max(series.times[0] for series in plant.series.values())
    faults, begun = list(plant.faults), {}
    if (share := (last % width + plant.step_s) / width) < 1 and first // width < last // width:
        if share < 0.5:
            slots = slots[slots < last // width]
            so_far = {
                name: each.values[each.times // width == last // width] for name, each in plant.series.items()
            }
            begun = {name: (float(values.mean()), share) for name, values in so_far.items() if len(values)}
        what = "so it is the first to be forecast" if begun else "and counts as its mean so far"
        faults.insert(0, Fault(f"the latest {every} is not over, {what}"))

    def means(times: Integers, values: Floats) -> Floats:
        kept = ~np.isnan(values) & (times // width <= slots[-1])
        slot = np.searchsorted(slots, times[kept] // width)
        counts = np.bincount(slot, minlength=len(slots))
        return np.where(
            counts > 0, np.bincount(slot, values[kept], len(slots)) / np.maximum(counts, 1), np.nan
        )

    columns = {name: means(plant.times, values) for name, values in plant.columns.items()}
    columns |= {name: means(series.times, series.values) for name, series in plant.series.items()}
    return replace(
        with_targets(replace(plant, times=slots * width, columns=columns), list(plant.series)),
        faults=faults,
        begun=begun,
        every=every,
    )


def _recent_start(times: Integers) -> int:
    return int(min(times[-_RECENT_READINGS:][0], times[-1] - _RECENT_S))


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
