"""Finding the faults of analysers and loggers in one column, and saying what was done about each."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.forecasting.history.features import STUCK_FACTOR, sorted_windows
from fieldsense.forecasting.plants.targets import LOAD
from fieldsense.forecasting.reply import counted, format_duration, format_number

_TRUE_ZERO_SHARE = 0.2
_COPIED_CHANGES = 5


class Fault(NamedTuple):
    """One that is `ongoing` takes in the latest reading."""

    text: str
    ongoing: bool = False


class FaultFinder:
    """For one target. Faults are dealt with wherever they are, but only named from the time `since` on."""

    def __init__(self, target: str, when: Callable[[int], str], since: float) -> None:
        self._target, self._when, self._since = target, when, since
        self.found: list[Fault] = []

    def _name(self, text: str, ongoing: object = False) -> None:
        self.found.append(Fault(f"{self._target}: {text}", bool(ongoing)))

    def false_readings(self, times: Integers, values: Floats) -> Booleans:
        """Negative readings, and zeros unless they are common in this column, as under a detection limit."""
        zero, negative = values == 0, values < 0
        spells = np.count_nonzero(np.diff(zero.astype(int), prepend=0) == 1)
        # One long spell of zeros is an outage, however much of the history it takes.
        if zero.any() and (zero.all() or (spells >= 4 and zero.mean() > _TRUE_ZERO_SHARE)):
            share = "all" if zero.all() else f"{zero.mean():.0%}"
            self._name(f"{share} of the readings are zero, so zeros are taken as real", zero.all())
            zero[:] = False
        for false, noun in ((zero, "false zero"), (negative, "negative reading")):
            if len(named := times[false & (times >= self._since)]):
                latest = self._when(named[-1])
                self._name(f"{counted(len(named), noun)} taken as missing, the latest at {latest}", false[-1])
        return np.asarray(zero | negative)

    def gaps(self, times: Integers, step_s: int) -> None:
        intervals = np.diff(times) * (times[1:] >= self._since)
        if count := int(np.count_nonzero(intervals > 1.5 * step_s)):
            longest = intervals.argmax()
            self._name(
                f"{counted(count, 'gap')} in the readings, the longest of "
                f"{format_duration(intervals[longest])} after {self._when(times[longest])}; "
                "nothing was filled in"
            )

    def spikes(self, times: Integers, values: Floats) -> None:
        """Values three times above or below those around them, and far outside the usual change."""
        starts = _run_starts(values)
        if len(starts) < 3:
            return
        levels = values[starts]
        around = sorted_windows(np.pad(levels, 2, "reflect"), 5)[4:, 2]
        departure = np.abs(levels - around)
        usual = np.quantile(np.abs(np.diff(levels)), 0.5, method="lower")
        far = (departure > 10 * usual) | (levels > 10 * np.median(values))
        found = far & ((levels > 3 * around) | (3 * levels < around)) & (times[starts] >= self._since)
        if found.any():
            largest = (departure * found).argmax()
            self._name(
                f"{counted(int(found.sum()), 'spike')}, the largest to {format_number(levels[largest])} at "
                f"{self._when(times[starts[largest]])}; spikes are kept, with a limited weight"
                + ". The latest reading is one: check it before trusting the forecast"
                * bool(found[-1]),
                found[-1],
            )

    def stuck_runs(self, times: Integers, values: Floats) -> None:
        starts = _run_starts(values)
        lengths = np.diff(starts, append=len(values))
        usual = np.quantile(lengths, 0.5, method="lower") if len(lengths) > 1 else 1
        stuck = (lengths > STUCK_FACTOR * usual) & (times[starts + lengths - 1] >= self._since)
        if stuck.any():
            shown = -1 if stuck[-1] else (lengths * stuck).argmax()
            self._name(
                f"the analyser may be stuck in {counted(int(stuck.sum()), 'period')}: it "
                f"{'has read' if stuck[-1] else 'read'} {format_number(values[starts[shown]])} for "
                f"{lengths[shown]:,} readings from {self._when(times[starts[shown]])}"
                f"{', and still does' if stuck[-1] else ''}",
                stuck[-1],
            )

    def copies(self, times: Integers, columns: Mapping[str, Floats]) -> Booleans:
        """The rows where the target holds another column's readings in place of its own."""
        values = columns[self._target]
        copied = np.zeros(len(values), bool)
        for name, other in columns.items():
            if (
                name == self._target
                or name.endswith(LOAD)
                or not (same := _moving_together(values, other)).any()
            ):
                continue
            # The copy is the column that is unlike itself in those rows.
            if ours := _level_shift(values, same) > _level_shift(other, same):
                copied |= same
            if times[same][-1] >= self._since:
                self._name(
                    f"identical to {name} in {counted(int(same.sum()), 'row')} from "
                    f"{self._when(times[same][0])} to {self._when(times[same][-1])}, so one is a copy of the "
                    "other; " + ("those readings are left out" if ours else "they are used, so check which"),
                    same[-1],
                )
        return copied


def _moving_together(values: Floats, other: Floats) -> Booleans:
    """Stretches where two columns are equal through several changes, which chance does not bring about."""
    equal = values == other
    if np.count_nonzero(equal) <= _COPIED_CHANGES:
        return np.zeros(len(values), bool)
    rows = np.flatnonzero(equal)
    stretch = np.cumsum(~equal & ~np.isnan(values + other))[rows]
    changed = (np.diff(values[rows]) != 0) & (np.diff(stretch) == 0)
    equal[rows] = np.bincount(stretch[1:], changed, stretch[-1] + 1)[stretch] >= _COPIED_CHANGES
    return np.asarray(equal)


def _level_shift(values: Floats, rows: Booleans) -> float:
    inside, outside = (values[part & (values > 0)] for part in (rows, ~rows))
    return abs(float(np.log(np.median(inside) / np.median(outside)))) if len(inside) and len(outside) else 0


def _run_starts(values: Floats) -> Integers:
    return np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
