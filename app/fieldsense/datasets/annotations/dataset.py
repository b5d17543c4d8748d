"""A training set from long recordings that have Raven tables or Audacity labels beside them."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fieldsense.datasets.annotations.excerpts import Cuts, Excerpt, Spool, duration_of
from fieldsense.datasets.annotations.files import Annotated
from fieldsense.datasets.annotations.spans import evenly, labelled_spans, unlabelled_spans
from fieldsense.datasets.annotations.tables import Selection
from fieldsense.datasets.examples import Dataset
from fieldsense.datasets.manifest import refuse_labels_that_differ_in_case
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.model.background import BACKGROUND, is_background

# Hours of background would drown a few hundred calls, and take most of the time.
_BACKGROUND_PER_CALL = 2
_LEAST_BACKGROUND = 60
# A codec's padding, and times rounded for a table.
_LENGTH_SLACK_S = 0.5


def excerpts_of(found: Sequence[Annotated], window_s: float) -> Dataset:
    """Each recording is one group. What no selection touches is learnt as background."""
    selections = _by_recording(found)
    warnings = [warning for each in found for warning in each.warnings]
    durations = {}
    for recording, own in selections.items():
        try:
            durations[recording] = duration_of(recording)
        except (InputError, NotFoundError) as error:
            warnings.append(f"skipped {recording.name}: {error}")
        else:
            _check_within(recording, own, durations[recording])
    if not durations:
        raise UsageError(f"none of the annotated recordings can be used; {warnings[-1]}")
    if unnamed := sum(not each.label for path in durations for each in selections[path]):
        warnings.append(f"{unnamed} selections have no label, and are left out")

    spans = {path: labelled_spans(selections[path], lasts, window_s) for path, lasts in durations.items()}
    labels = {span.label for own in spans.values() for span in own}
    refuse_labels_that_differ_in_case(Path(os.path.commonpath(list(spans))), labels)
    wanted = max(_LEAST_BACKGROUND, _BACKGROUND_PER_CALL * sum(map(len, spans.values())))
    for path, lasts in durations.items():
        free = list(unlabelled_spans(selections[path], lasts, window_s))
        spans[path] += [Selection(*span, BACKGROUND) for span in evenly(free, math.ceil(wanted / len(spans)))]
    return Dataset(examples=list(_excerpts(spans)), grouped_by="recording", warnings=warnings)


def _by_recording(found: Sequence[Annotated]) -> dict[Path, list[Selection]]:
    """A recording may have several tables, and be reached by several paths."""
    selections: dict[Path, set[Selection]] = {}
    for each in found:
        for recording, own in each.selections.items():
            selections.setdefault(recording.resolve(), set()).update(
                Selection(start, end, BACKGROUND if is_background(label) else label)
                for start, end, label, _ in own
            )
    return {recording: sorted(own) for recording, own in sorted(selections.items())}


def _check_within(recording: Path, selections: Sequence[Selection], duration_s: float) -> None:
    if selections and (last := selections[-1].start) > duration_s + _LENGTH_SLACK_S:
        raise UsageError(
            f"{recording} lasts {duration_s:.1f} s, and its table has a selection at {last:g} s: "
            "the table belongs to another recording, or needs the columns Begin File and File Offset (s)"
        )


def _excerpts(spans: Mapping[Path, Sequence[Selection]]) -> Iterator[Excerpt]:
    spool, top = Spool(), os.path.commonpath([path.parent for path in spans])
    for path, own in spans.items():
        cuts = Cuts(path, path.stat().st_mtime_ns, tuple(sorted({(each.start, each.end) for each in own})))
        for start, end, label, _ in sorted(own):
            name = f"{path.relative_to(top).as_posix()} from {start:.1f} to {end:.1f} s"
            yield Excerpt(
                path=path, name=name, label=label, group=str(path), span=(start, end), cuts=cuts, spool=spool
            )
