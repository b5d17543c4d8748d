"""Learning while the user labels: search by example, the review queue, and figures after each answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.errors import NotFoundError
from fieldsense.media.limits import Limits
from fieldsense.model.background import is_background
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    Annotation,
    File,
    Region,
    bounds_of,
    checked_region,
    geometry_of,
)
from fieldsense.projects.windows import Windows, feature_model, windows_of
from fieldsense.teaching.index import example_vectors
from fieldsense.teaching.review import refit, review_order
from fieldsense.teaching.search import similarities

_FEW_EXAMPLES = 5
_GOOD_ENOUGH = 0.95
_MOST_CANDIDATES = 8000
_CANDIDATES_FOR_A_LABEL = 200


class Match(Region):
    name: str
    similarity: float


class Suggestion(Region):
    name: str
    label: str | None
    confidence: float | None


class HeldOut(TypedDict):
    measure: str
    value: float
    labels: dict[str, float]


class Figures(TypedDict):
    held_out: HeldOut | None
    advice: str | None
    needs_more: str | None


class Queue(Figures):
    items: list[Suggestion]


class _Learnt(NamedTuple):
    labels: list[str]
    judged: Booleans
    """For each window, whether any answer is about it."""
    score: Callable[[Floats], Floats] | None
    figures: Figures


def search(project: Project, region: Region, top: int, limits: Limits) -> list[Match]:
    """The `top` windows, tiles or photos that are most like `region`, apart from the region itself."""
    file = project.file(region["file"])
    region = checked_region(region, file)
    names = {each["id"]: each["name"] for each in project.files()}
    windows = windows_of(project, tuple(names), limits)
    if not len(windows.files):
        return []
    place = None
    if geometry_of(region):
        place = (region["start"], region["end"]) if "start" in region else bounds_of(region, file)
    example = example_vectors(feature_model(project), project.path_of(file["id"]), place, limits)
    alike = similarities(example, windows.vectors)
    order = np.argsort(-alike, kind="stable")
    best = order[~np.isin(order, windows.rows_under(region, file))][:top]
    return [
        cast(
            Match,
            {
                **windows.region_at(row),
                "name": names[windows.files[row]],
                "similarity": round(float(alike[row]), 4),
            },
        )
        for row in best
    ]


def review_queue(project: Project, top: int, label: str | None, limits: Limits) -> Queue:
    """The unjudged windows that the model would learn most from, or those among the likeliest for `label`."""
    files, annotations = project.contents()
    windows = windows_of(project, tuple(each["id"] for each in files), limits)
    learnt = _learn(project, windows, files, annotations)
    if label is not None and label not in learnt.labels:
        raise NotFoundError(f"the project has no example of the label {label[:100]!r}", "label_not_found")
    rows, items = np.flatnonzero(~learnt.judged), []
    if top and len(rows):
        if len(rows) > _MOST_CANDIDATES:
            # Another sample after each answer, so that every window has its turn.
            rows = np.sort(
                np.random.default_rng(len(annotations)).choice(rows, _MOST_CANDIDATES, replace=False)
            )
        scores = learnt.score(windows.vectors[rows]) if learnt.score else None
        if label is not None and scores is not None:
            scores = scores[:, [learnt.labels.index(label)]]
            likeliest = np.argsort(-scores[:, 0])[: max(top, min(_CANDIDATES_FOR_A_LABEL, len(rows) // 4))]
            rows, scores = rows[likeliest], scores[likeliest]
        names, offered = {each["id"]: each["name"] for each in files}, [label] if label else learnt.labels
        judged = windows.vectors[learnt.judged]
        for place in review_order(windows.vectors[rows], scores, judged, top=top, groups=windows.files[rows]):
            guess: dict[str, Any] = {"label": label, "confidence": None}
            if scores is not None:
                own = scores[place]
                guess = {"label": offered[own.argmax()], "confidence": round(float(own.max().clip(0, 1)), 3)}
            region = windows.region_at(rows[place])
            items.append(cast(Suggestion, {**region, "name": names[region["file"]], **guess}))
    return {"items": items, **learnt.figures}


def _learn(
    project: Project, windows: Windows, files: Sequence[File], annotations: Sequence[Annotation]
) -> _Learnt:
    sound = project.input == "audio"
    labels = sorted(
        {
            each["label"]
            for each in annotations
            if each["present"] and not (sound and is_background(each["label"]))
        }
    )
    by_id, columns = (
        {each["id"]: each for each in files},
        {label: column for column, label in enumerate(labels)},
    )
    judged, said = np.zeros(len(windows.files), bool), defaultdict[int, set[int]](set)
    for each in annotations:
        judged[rows := windows.rows_under(each, by_id[each["file"]])] = True
        for row in rows.tolist():
            if each["present"] and each["label"] in columns:
                said[row] = (said[row] if sound else set()) | {columns[each["label"]]}
            else:
                said[row].discard(columns.get(each["label"], -1))
    # A picture that is only known not to be one label teaches no classifier.
    taught = np.array(sorted(row for row in said if sound or said[row]), int)
    targets = np.zeros((len(taught), len(labels)), np.float32)
    for place, row in enumerate(taught):
        targets[place, list(said[row])] = 1
    if not targets.any():
        return _Learnt(
            labels, judged, None, {"held_out": None, "advice": "Label a first example.", "needs_more": None}
        )
    groups = _groups(windows, taught, files)
    score, held_out = refit(windows.vectors[taught], targets, groups)
    truth, answers = targets.astype(bool), Counter(each["label"] for each in annotations if each["present"])
    # The parts of one example are so alike that they would score full marks.
    values = {
        label: value
        for label, value in _held_out_values(labels, truth, held_out, groups, sound=sound).items()
        if answers[label] > 1
    }
    # One mosaic holds many places, but one recording only one animal.
    sources = windows.files[taught] if sound else groups
    return _Learnt(labels, judged, score, _figures(labels, truth, values, sources, sound=sound))


def _groups(windows: Windows, rows: Integers, listed: Sequence[File]) -> Integers:
    """Each row's group, or else its file. With few files, their eighths, so that some can be held out."""
    files = windows.files[rows]
    if len(np.unique(files)) > 2:
        firsts: dict[str | int, int] = {}
        codes = {each["id"]: firsts.setdefault(each.get("group", each["id"]), each["id"]) for each in listed}
        return np.array([codes[each] for each in files.tolist()])
    first, end = (np.searchsorted(windows.files, files, side) for side in cast(Any, ("left", "right")))
    return cast(Integers, 8 * files + 8 * (rows - first) // (end - first))


def _held_out_values(
    labels: list[str], truth: Booleans, scores: Floats, groups: Integers, *, sound: bool
) -> dict[str, float]:
    """`truth` and the held-out `scores` are (rows, labels). A label needs two groups to be judged at all."""
    values = {}
    for column, (label, own) in enumerate(zip(labels, truth.T, strict=True)):
        if len(np.unique(groups[own])) > 1 and len(np.unique(groups[~own])) > 1:
            hits = own[np.argsort(-scores[:, column], kind="stable")]
            precisions = (hits.cumsum() / np.arange(1, len(hits) + 1))[hits]
            values[label] = round(
                float((precisions if sound else scores[own].argmax(axis=1) == column).mean()), 3
            )
    return values


def _figures(
    labels: list[str], truth: Booleans, values: dict[str, float], sources: Integers, *, sound: bool
) -> Figures:
    """A label is well taught only if its rows have enough different `sources`."""
    spread = {label: len(np.unique(sources[own])) for label, own in zip(labels, truth.T, strict=True)}
    held_out: HeldOut | None = None
    if values:
        measure = "average precision" if sound else "balanced accuracy"
        held_out = {
            "measure": measure,
            "value": round(sum(values.values()) / len(values), 3),
            "labels": values,
        }
    weakest = min(labels, key=lambda each: (min(spread[each], _FEW_EXAMPLES), values.get(each, 0)))
    needs_more = None
    if truth.all():
        advice = f"Also label something that is not {weakest}."
    elif spread[weakest] < _FEW_EXAMPLES:
        advice = f"{weakest} needs examples from more {'recordings' if sound else 'pictures or places'}."
        needs_more = weakest
    elif values.get(weakest, 0) < _GOOD_ENOUGH:
        advice = f"{weakest} is the hardest label so far, and more examples of it would help most."
        needs_more = weakest
    else:
        advice = "Every label is told apart well. Train a version when you are ready."
    return {"held_out": held_out, "advice": advice, "needs_more": needs_more}
