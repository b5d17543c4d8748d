"""Finding the faults of analysers and loggers in one column, and saying what was done about each."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.forecasting.history.features import STUCK_FACTOR, sorted_windows
from fieldsense.forecasting.reply import counted, format_duration

TimeFormatter: TypeAlias = Callable[[int], str]
"""Spells a time in seconds for a warning."""

_TRUE_ZERO_SHARE = 0.2
_COPIED_CHANGES = 5


def false_readings(times: Integers, values: Floats, when: TimeFormatter) -> tuple[Booleans, list[str]]:
    """Negative readings, and zeros unless they are a habit of this column, as under a detection limit."""
    zero, negative = values == 0, values < 0
    notes = []
    spells = np.count_nonzero(np.diff(zero.astype(int), prepend=0) == 1)
    # One long spell of zeros is an outage, however much of the history it takes.
    if zero.any() and (zero.all() or (spells >= 4 and zero.mean() > _TRUE_ZERO_SHARE)):
        notes.append(f"{zero.mean():.0%} of the readings are zero, so zeros are taken as real")
        zero[:] = False
    for false, noun in ((zero, "false zero"), (negative, "negative reading")):
        if false.any():
            notes.append(
                f"{counted(int(false.sum()), noun)} taken as missing, the latest at {when(times[false][-1])}"
            )
    return zero | negative, notes


def gaps(times: Integers, step_s: int, when: TimeFormatter) -> list[str]:
    intervals = np.diff(times)
    count = int(np.count_nonzero(intervals > 1.5 * step_s))
    if not count:
        return []
    longest = intervals.argmax()
    return [
        f"{counted(count, 'gap')} in the readings, the longest of {format_duration(intervals[longest])} "
        f"after {when(times[longest])}; nothing was filled in"
    ]


def spikes(times: Integers, values: Floats, when: TimeFormatter) -> list[str]:
    """Values three times above or below those around them, and far outside the usual change."""
    starts = _run_starts(values)
    if len(starts) < 3:
        return []
    levels = values[starts]
    around = sorted_windows(np.pad(levels, 2, "reflect"), 5)[4:, 2]
    departure = np.abs(levels - around)
    usual = np.quantile(np.abs(np.diff(levels)), 0.5, method="lower")
    far = (departure > 10 * usual) | (levels > 10 * np.median(values))
    found = np.flatnonzero(far & ((levels > 3 * around) | (3 * levels < around)))
    if not len(found):
        return []
    largest = found[departure[found].argmax()]
    note = (
        f"{counted(len(found), 'spike')}, the largest to {levels[largest]:.4g} at "
        f"{when(times[starts[largest]])}; spikes are kept, with a limited weight"
    )
    if found[-1] == len(levels) - 1:
        note += f". The latest reading, {values[-1]:.4g}, is one: check it before trusting the forecast"
    return [note]


def stuck_runs(times: Integers, values: Floats, when: TimeFormatter) -> list[str]:
    starts = _run_starts(values)
    lengths = np.diff(starts, append=len(values))
    usual = np.quantile(lengths, 0.5, method="lower") if len(lengths) > 1 else 1
    stuck = lengths > STUCK_FACTOR * usual
    if not stuck.any():
        return []
    shown = -1 if stuck[-1] else lengths.argmax()
    return [
        f"the analyser may be stuck in {counted(int(stuck.sum()), 'period')}: "
        f"it {'has read' if stuck[-1] else 'read'} {values[starts[shown]]:.4g} for {lengths[shown]:,} "
        f"readings from {when(times[starts[shown]])}{', and still does' if stuck[-1] else ''}"
    ]


def copies(
    target: str, columns: Mapping[str, Floats], times: Integers, when: TimeFormatter
) -> tuple[Booleans, list[str]]:
    """The rows where `target` holds another column's readings in place of its own."""
    values = columns[target]
    copied, notes = np.zeros(len(values), bool), []
    for name, other in columns.items():
        if name == target or not (same := _moving_together(values, other)).any():
            continue
        # The copy is the column that is unlike itself in those rows.
        ours = _level_shift(values, same) > _level_shift(other, same)
        if ours:
            copied |= same
        notes.append(
            f"identical to {name} in {counted(int(same.sum()), 'row')} from {when(times[same][0])} to "
            f"{when(times[same][-1])}, so one is a copy of the other; "
            + ("those readings are left out" if ours else "they are used, so check which")
        )
    return copied, notes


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
