"""Which stretches of an annotated recording to learn from: windows like those that a scan will judge."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from fieldsense.datasets.annotations.tables import Selection

Span: TypeAlias = tuple[float, float]
Item = TypeVar("Item")

# People draw their boxes tightly, and a call rings on.
_MARGIN_S = 0.25
_SHORTEST_BACKGROUND_S = 1.0
_MOST_WINDOWS_PER_SELECTION = 12


def labelled_spans(selections: Sequence[Selection], duration_s: float, window_s: float) -> list[Selection]:
    """A long selection is cut into windows. A short one grows to a window, but not into another label."""
    spans: list[Selection] = []
    for label in sorted({each.label for each in selections} - {""}):
        others = [each for each in selections if each.label != label]
        ends, starts = (
            sorted([0, *(each.end for each in others)]),
            sorted([duration_s, *(each.start for each in others)]),
        )
        covered = -1.0
        for start, end, *_ in sorted(each for each in selections if each.label == label):
            start, end = min(start, duration_s), min(end, duration_s)
            if end <= covered:
                continue
            # Where a selection of another label overlaps this one, there is no room on that side.
            low = start if _covers(starts, ends, start) else ends[bisect_right(ends, start) - 1]
            high = end if _covers(starts, ends, end) else starts[bisect_left(starts, end)]
            windows = (
                _windows(start, end, window_s)
                if end - start >= window_s
                else [_grown(start, end, low, high, window_s)]
            )
            spans += [Selection(*span, label) for span in evenly(windows, _MOST_WINDOWS_PER_SELECTION)]
            covered = max(end, windows[-1][1])
    return spans


def unlabelled_spans(selections: Sequence[Selection], duration_s: float, window_s: float) -> Iterator[Span]:
    """Windows that touch no selection, whether it has a label or not."""
    free_from = 0.0
    for start, end, _, _ in [*sorted(selections), Selection(duration_s + _MARGIN_S, duration_s, "")]:
        if (free_to := min(start - _MARGIN_S, duration_s)) - free_from >= _SHORTEST_BACKGROUND_S:
            yield from _windows(free_from, free_to, window_s)
        free_from = max(free_from, end + _MARGIN_S)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[int((place + 0.5) * len(items) / count)] for place in range(count)]


def _covers(starts: Sequence[float], ends: Sequence[float], moment: float) -> bool:
    """Whether more selections have begun before `moment` than have ended. `ends` has an extra 0."""
    return bisect_left(starts, moment) > bisect_right(ends, moment) - 1


def _windows(start: float, end: float, window_s: float) -> list[Span]:
    if end - start <= window_s:
        return [(start, end)]
    count = round((end - start) / window_s)
    firsts = (
        np.linspace(start, end - window_s, count).tolist() if count > 1 else [(start + end - window_s) / 2]
    )
    return [(first, first + window_s) for first in firsts]


def _grown(start: float, end: float, low: float, high: float, window_s: float) -> Span:
    first = max(low, min((start + end - window_s) / 2, high - window_s))
    return first, min(high, first + window_s)
