"""Learning while the user labels: search by example, the review queue, and figures that follow each answer.

These work on one vector for each window, tile or photo, from the features of the project's starting model.
"""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
from typing_extensions import TypedDict

from fieldsense import __version__
from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.errors import NotFoundError, UnsupportedFormatError
from fieldsense.media.limits import Limits
from fieldsense.media.warnings import collect_warnings
from fieldsense.model.background import is_background
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.projects.media import extent_of
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    Annotation,
    File,
    Region,
    bounds_of,
    checked_region,
    geometry_of,
    rings_of,
)
from fieldsense.seabed.pings import is_xtf
from fieldsense.storage import replacing
from fieldsense.teaching.index import example_vectors, index_file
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


class _Windows(NamedTuple):
    """Every window, tile or photo of a project."""

    vectors: Floats
    """Shape (n, features)."""
    files: Integers
    """The id of each one's file, shape (n,), in ascending order."""
    regions: dict[int, Floats]
    """By file: (k, 2) of start and end, (k, 4) of boxes, or (1, 0) for a whole picture."""

    def rows_under(self, region: Region, file: File) -> Integers:
        first = np.searchsorted(self.files, file["id"])
        return cast(Integers, first + np.flatnonzero(_covered(self.regions[file["id"]], region, file)))

    def region_at(self, row: int) -> Region:
        file = int(self.files[row])
        match self.regions[file][row - np.searchsorted(self.files, file)].tolist():
            case [start, end]:
                return {"file": file, "start": round(start, 3), "end": round(end, 3)}
            case [left, top, right, bottom]:
                return {"file": file, "box": (int(left), int(top), int(right), int(bottom))}
        return {"file": file}


class _Learnt(NamedTuple):
    labels: list[str]
    judged: Booleans
    """For each window, whether any answer is about it."""
    score: Callable[[Floats], Floats] | None
    figures: Figures


def add_file(project: Project, content: BinaryIO, name: str, limits: Limits) -> File:
    """Extract a file's features, which also proves that it can be read, and then store it."""
    if is_xtf(content):
        raise UnsupportedFormatError(
            "raw side-scan cannot be labelled: scan it with the format corrected, and add that image"
        )
    model = _feature_model(project)
    with collect_warnings() as warnings:
        regions, vectors = index_file(model, content, limits)
    if not len(vectors):
        warnings.append("it is silent or blank, so nothing can be learnt from it")
    file = project.add_file(content, name, extent_of(project, content, limits), len(vectors))
    _keep(_cache_path(project, model, file["id"]), regions, vectors)
    return {**file, "warnings": warnings} if warnings else file


def search(project: Project, region: Region, top: int, limits: Limits) -> list[Match]:
    """The `top` windows, tiles or photos that are most like `region`, apart from the region itself."""
    file = project.file(region["file"])
    region = checked_region(region, file)
    names = {each["id"]: each["name"] for each in project.contents()[0]}
    windows = _windows_of(project, tuple(names), limits)
    if not len(windows.files):
        return []
    place = None
    if geometry_of(region):
        place = (region["start"], region["end"]) if "start" in region else bounds_of(region, file)
    example = example_vectors(_feature_model(project), project.path_of(file["id"]), place, limits)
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
    windows = _windows_of(project, tuple(each["id"] for each in files), limits)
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
    project: Project, windows: _Windows, files: Sequence[File], annotations: Sequence[Annotation]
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
    groups = _groups(windows, taught)
    score, held_out = refit(windows.vectors[taught], targets, groups)
    return _Learnt(
        labels, judged, score, _figures(labels, targets.astype(bool), held_out, groups, sound=sound)
    )


def _groups(windows: _Windows, rows: Integers) -> Integers:
    """Each row's file. With few files, their eighths instead, so that there is something to hold out."""
    files = windows.files[rows]
    if len(np.unique(files)) > 2:
        return files
    first, end = (np.searchsorted(windows.files, files, side) for side in cast(Any, ("left", "right")))
    return cast(Integers, 8 * files + 8 * (rows - first) // (end - first))


def _figures(labels: list[str], truth: Booleans, scores: Floats, groups: Integers, *, sound: bool) -> Figures:
    """`truth` and the held-out `scores` are (rows, labels). A label needs two groups to be judged at all."""
    spread = {label: len(np.unique(groups[own])) for label, own in zip(labels, truth.T, strict=True)}
    values = {}
    for column, (label, own) in enumerate(zip(labels, truth.T, strict=True)):
        if spread[label] > 1 and len(np.unique(groups[~own])) > 1:
            hits = own[np.argsort(-scores[:, column], kind="stable")]
            precisions = (hits.cumsum() / np.arange(1, len(hits) + 1))[hits]
            values[label] = round(
                float((precisions if sound else scores[own].argmax(axis=1) == column).mean()), 3
            )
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


def _covered(windows: Floats, region: Region, file: File) -> Booleans:
    """Which of a file's windows an answer about `region` is about: those that share half of either."""
    if not geometry_of(region) or not windows.shape[1]:
        return np.ones(len(windows), bool)
    starts, ends = np.hsplit(windows, 2)
    if "polygon" in region and (inside := _inside((starts + ends) / 2, rings_of(region, file))).any():
        return inside
    bounds = (region["start"], region["end"]) if "start" in region else bounds_of(region, file)
    start, end = np.reshape(bounds, (2, -1))
    shared = (np.minimum(ends, end) - np.maximum(starts, start)).clip(0).prod(axis=1)
    return cast(
        Booleans,
        (shared > 0) & (shared >= np.minimum((ends - starts).prod(axis=1), (end - start).prod()) / 2),
    )


def _inside(points: Floats, rings: Sequence[Sequence[tuple[float, float]]]) -> Booleans:
    """A point is inside if a ray from it crosses the rings an odd number of times."""
    inside, (x, y) = np.zeros(len(points), bool), points.T
    for ring in rings:
        for (x0, y0), (x1, y1) in zip(ring, [*ring[1:], ring[0]], strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


@lru_cache(2)
def _windows_of(project: Project, files: tuple[int, ...], limits: Limits) -> _Windows:
    model, regions, vectors = _feature_model(project), {}, []
    for file in files:
        path = _cache_path(project, model, file)
        try:
            with np.load(path) as kept:
                regions[file], own = kept["regions"], kept["vectors"]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            regions[file], own = index_file(model, project.path_of(file), limits)
            _keep(path, regions[file], own)
        regions[file] = regions[file][: len(own)]
        vectors += [own] if len(own) else []
    owners = np.repeat(np.array(files, int), [len(regions[file]) for file in files])
    return _Windows(np.concatenate(vectors or [np.empty((0, 0), np.float32)]), owners, regions)


@lru_cache(8)
def _feature_model(project: Project) -> Model:
    return load(project.base_path if project.base_path.exists() else project.base or project.domain)


def _cache_path(project: Project, model: Model, file: int) -> Path:
    return project.folder / "features" / f"{__version__}-{model.version}" / f"{file}.npz"


def _keep(path: Path, regions: Floats, vectors: Floats) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError), replacing(path, durable=False) as temporary, temporary.open("wb") as output:
        np.savez(output, regions=regions, vectors=vectors)
