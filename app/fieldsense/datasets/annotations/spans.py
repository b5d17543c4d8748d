"""Which stretches of an annotated recording to learn from, and what its selections say of a stretch."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.datasets.annotations.tables import Selection
from fieldsense.model.background import BACKGROUND

Span: TypeAlias = tuple[float, float]
Item = TypeVar("Item")

# These three are shares of a window. People draw their boxes tightly, and a call rings on.
_MARGIN = 0.05
_SHORTEST_BACKGROUND = 0.2
_SHORTEST_MARKED = 0.02
_MOST_WINDOWS_PER_SELECTION = 12
# A call is in a stretch if half of it is, or if it fills this share of the stretch.
_CLEAR_SHARE = 0.05


def labelled_spans(selections: Sequence[Selection], duration_s: float, window_s: float) -> list[Selection]:
    """The windows of each label. A long selection is cut into windows, and a short one grows to one."""
    spans: list[Selection] = []
    covered: dict[str, float] = {}
    for start, end, label, *_ in sorted(filter(_is_sound, selections)):
        start, end = min(start, duration_s), min(end, duration_s)
        if label and end > covered.get(label, -1):
            long = end - start >= window_s
            windows = _windows(start, end, window_s) if long else [_grown(start, end, duration_s, window_s)]
            spans += [Selection(*span, label) for span in evenly(windows, _MOST_WINDOWS_PER_SELECTION)]
            covered[label] = max(end, windows[-1][1])
    return spans


def background_spans(
    selections: Sequence[Selection], duration_s: float, window_s: float, *, complete: bool
) -> tuple[list[Span], list[Span]]:
    """Windows that touch no sound: those that a selection marks as such, and all that were judged."""
    gaps = list(_gaps(selections, duration_s, _MARGIN * window_s))
    marks = [each for each in selections if not _is_sound(each)]
    marked, judged = [], []
    for (low, high), own in zip(gaps, touching(marks, gaps), strict=True):
        stretches = [(max(low, each.start), min(high, each.end)) for each in own]
        for start, end in stretches:
            if complete and end - start < window_s:
                start = max(low, min((start + end - window_s) / 2, high - window_s))
                end = min(high, start + window_s)
            if end - start >= _SHORTEST_MARKED * window_s:
                marked += evenly(_windows(start, end, window_s), _MOST_WINDOWS_PER_SELECTION)
        for start, end in [(low, high)] if complete else stretches:
            if end - start >= _SHORTEST_BACKGROUND * window_s:
                judged += _windows(start, end, window_s)
    return marked, judged


def touching(selections: Sequence[Selection], spans: Sequence[Span]) -> Iterator[tuple[Selection, ...]]:
    """For each span, the selections that overlap it, and the points that lie in it."""
    starts, ends = np.reshape([each[:2] for each in selections], (-1, 2)).T
    for start, end in spans:
        inside = (starts < end) & ((ends > start) | (starts >= start))
        yield tuple(selections[index] for index in np.flatnonzero(inside).tolist())


def presence(
    selections: Sequence[Selection], spans: Sequence[Span], labels: Sequence[str], *, complete: bool
) -> Floats:
    """Shape (spans, labels): 1 where the label is heard, 0 where it is not, and NaN where nobody has said.

    Whoever names a sound in a stretch is taken to have named all that are in it, but for those that they
    marked without a name. A call that barely reaches into the stretch counts neither way.
    """
    columns = {label: column for column, label in enumerate(labels)}
    found = np.full((len(spans), len(labels)), np.nan, np.float32)
    for row, (start, end), own in zip(found, spans, touching(selections, spans), strict=True):
        clear = [
            each
            for each in own
            if min(end, each.end) - max(start, each.start)
            >= min(_CLEAR_SHARE * (end - start), (each.end - each.start) / 2)
        ]
        if (complete or any(each.present for each in clear)) and all(each.label for each in clear):
            row[:] = 0
        for value, chosen in (
            (np.nan, filter(_is_sound, own)),
            (0, (each for each in clear if not each.present)),
            (1, filter(_is_sound, clear)),
        ):
            row[[columns[each.label] for each in chosen if each.label in columns]] = value
    return found


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[int((place + 0.5) * len(items) / count)] for place in range(count)]


def _is_sound(selection: Selection) -> bool:
    return selection.present and selection.label != BACKGROUND


def _gaps(selections: Sequence[Selection], duration_s: float, margin_s: float) -> Iterator[Span]:
    """The stretches between sounds, whether those have a label or not."""
    free_from = 0.0
    for start, end, *_ in [*sorted(filter(_is_sound, selections)), Selection(np.inf, np.inf, "")]:
        if (free_to := min(start - margin_s, duration_s)) > free_from:
            yield free_from, free_to
        free_from = max(free_from, end + margin_s)


def _windows(start: float, end: float, window_s: float) -> list[Span]:
    if end - start <= window_s:
        return [(start, end)]
    count = round((end - start) / window_s)
    firsts = (
        np.linspace(start, end - window_s, count).tolist() if count > 1 else [(start + end - window_s) / 2]
    )
    return [(first, first + window_s) for first in firsts]


def _grown(start: float, end: float, duration_s: float, window_s: float) -> Span:
    """It starts at a step of half a window if it can, so that labels that sound together share it."""
    if duration_s <= 1.1 * window_s:
        return 0, duration_s
    step = window_s / 2
    first = round((start + end - window_s) / 2 / step) * step
    first = max(0, min(max(first, end - window_s), start, duration_s - window_s))
    return first, first + window_s
