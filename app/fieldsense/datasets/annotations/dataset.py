"""A training set from long recordings that have Raven tables or Audacity labels beside them."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsense.datasets.annotations.excerpts import Cuts, Excerpt, Spool, duration_of
from fieldsense.datasets.annotations.files import Annotated
from fieldsense.datasets.annotations.spans import Span, background_spans, evenly, labelled_spans, touching
from fieldsense.datasets.annotations.tables import Selection
from fieldsense.datasets.examples import UNTAUGHT, Dataset, Example
from fieldsense.datasets.manifest import refuse_two_spellings
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.model.background import BACKGROUND, is_background

PARTIAL_TABLES = "began as a scan's or as a list of answers, so only their rows are used"

# Hours of background would drown a few hundred calls, and take most of the time.
_BACKGROUND_PER_CALL = 2
_LEAST_BACKGROUND = 60
# A codec's padding, and times rounded for a table.
_LENGTH_SLACK_S = 0.5


@dataclass(frozen=True)
class Recording:
    """An annotated recording, with the selections of all of its tables in order."""

    path: Path
    duration_s: float
    selections: list[Selection]
    complete: bool
    """Whether the time between the selections was judged."""


def recordings_of(found: Sequence[Annotated]) -> tuple[list[Recording], list[str]]:
    """The recordings that can be read, and warnings."""
    complete = {path.resolve() for each in found for path in each.complete}
    recordings, warnings = [], [warning for each in found for warning in each.warnings]
    for path, own in _by_recording(found).items():
        try:
            recordings.append(Recording(path, duration_of(path), own, path in complete))
        except (InputError, NotFoundError) as error:
            warnings.append(f"skipped {path.name}: {error}")
        else:
            _check_within(path, own, recordings[-1].duration_s)
    if not recordings:
        raise UsageError(f"none of the annotated recordings can be used; {warnings[-1]}")
    selections = [each for recording in recordings for each in recording.selections]
    top = Path(os.path.commonpath([recording.path for recording in recordings]))
    refuse_two_spellings(top, {each.label for each in selections})
    if unnamed := sum(not each.label for each in selections):
        warnings.append(f"{unnamed} selections have no label, and are left out")
    if partial := sum(not recording.complete for recording in recordings):
        warnings.append(
            f"the tables of {partial} recordings {PARTIAL_TABLES}; "
            f"label a stretch {BACKGROUND!r} to say that it holds nothing else"
        )
    return recordings, warnings


def excerpts_of(found: Sequence[Annotated], window_s: float) -> Dataset:
    """Windows of each label, and of the background that somebody judged. Each recording is one group."""
    recordings, warnings = recordings_of(found)
    labelled = [labelled_spans(each.selections, each.duration_s, window_s) for each in recordings]
    wanted = max(_LEAST_BACKGROUND, _BACKGROUND_PER_CALL * sum(map(len, labelled)))
    spool, top = Spool(), Path(os.path.commonpath([each.path.parent for each in recordings]))
    examples: list[Example] = []
    for recording, calls in zip(recordings, labelled, strict=True):
        marked, free = background_spans(
            recording.selections, recording.duration_s, window_s, complete=recording.complete
        )
        drawn = evenly(free, math.ceil(wanted / len(recordings)))
        weights = {(span, BACKGROUND): len(free) / len(drawn) for span in drawn}
        weights |= {(span, BACKGROUND): 1.0 for span in marked}
        if not recording.complete:
            # A stretch of which somebody said only "not this label" may hold any other.
            around = dict(zip(spans := [*drawn, *marked], touching(recording.selections, spans), strict=True))
            weights = {
                (span, BACKGROUND if any(each.present for each in around[span]) else UNTAUGHT): weight
                for (span, _), weight in weights.items()
            }
        weights |= {((each.start, each.end), each.label): 1.0 for each in calls}
        examples += _excerpts(recording, weights, spool, top)
    return Dataset(examples=examples, grouped_by="recording", warnings=warnings)


def _by_recording(found: Sequence[Annotated]) -> dict[Path, list[Selection]]:
    """A recording may have several tables, and be reached by several paths."""
    selections: dict[Path, set[Selection]] = {}
    for each in found:
        for recording, own in each.selections.items():
            selections.setdefault(recording.resolve(), set()).update(
                Selection(start, end, BACKGROUND if is_background(label) else label, present=present)
                for start, end, label, _, present in own
            )
    return {recording: sorted(own) for recording, own in sorted(selections.items())}


def _check_within(recording: Path, selections: Sequence[Selection], duration_s: float) -> None:
    if selections and (last := selections[-1].start) > duration_s + _LENGTH_SLACK_S:
        raise UsageError(
            f"{recording} lasts {duration_s:.1f} s, and its table has a selection at {last:g} s: "
            "the table belongs to another recording, or needs the columns Begin File and File Offset (s)"
        )


def _excerpts(
    recording: Recording, weights: dict[tuple[Span, str], float], spool: Spool, top: Path
) -> Iterator[Excerpt]:
    path, spans = recording.path, sorted({span for span, _ in weights})
    cuts = Cuts(path, path.stat().st_mtime_ns, tuple(spans))
    within = dict(zip(spans, touching(recording.selections, spans), strict=True))
    for (span, label), weight in sorted(weights.items()):
        yield Excerpt(
            path=path,
            name=f"{path.relative_to(top).as_posix()} from {span[0]:.1f} to {span[1]:.1f} s",
            label=label,
            also=frozenset(each.label for each in within[span] if each.present) - {label, "", BACKGROUND},
            group=str(path),
            span=span,
            selections=within[span],
            complete=recording.complete,
            weight=weight,
            cuts=cuts,
            spool=spool,
        )
