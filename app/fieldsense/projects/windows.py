"""One vector for each window, tile or photo of a project, from the features of its starting model."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from fieldsense import __version__
from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.domains import domain_named
from fieldsense.media.limits import Limits
from fieldsense.media.warnings import collect_warnings
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.projects.files import store_file
from fieldsense.projects.media import extent_of, mosaic_of
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    File,
    Region,
    bounds_of,
    geometry_of,
    rings_of,
)
from fieldsense.seabed.pings import is_xtf
from fieldsense.storage import replacing
from fieldsense.teaching.index import index_file


class Windows(NamedTuple):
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


def add_file(project: Project, content: BinaryIO, name: str, limits: Limits) -> File:
    """Extract a file's features, which also proves that it can be read, and then store it."""
    model = feature_model(project)
    with collect_warnings() as warnings:
        # Areas are drawn on pixels, so a line is kept as one image that no later release redraws.
        if domain_named(project.domain).maps_rasters and is_xtf(content):
            content = mosaic_of(model, content, limits)
            name = f"{name[:-4] if name.lower().endswith('.xtf') else name}.tif"
        regions, vectors = index_file(model, content, limits)
    if not len(vectors):
        warnings.append("it is silent or blank, so nothing can be learnt from it")
    file = store_file(project, content, name, extent_of(project, content, regions, limits), len(vectors))
    _keep(_cache_path(project, model, file["id"]), regions, vectors)
    return {**file, "warnings": warnings} if warnings else file


@lru_cache(2)
def windows_of(project: Project, files: tuple[int, ...], limits: Limits) -> Windows:
    """Of the files with these ids. What the cache lacks is extracted again."""
    model, regions, vectors = feature_model(project), {}, []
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
    return Windows(np.concatenate(vectors or [np.empty((0, 0), np.float32)]), owners, regions)


@lru_cache(8)
def feature_model(project: Project) -> Model:
    return load(project.base_path if project.base_path.exists() else project.base or project.domain)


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


def _cache_path(project: Project, model: Model, file: int) -> Path:
    return project.folder / "features" / f"{__version__}-{model.version}" / f"{file}.npz"


def _keep(path: Path, regions: Floats, vectors: Floats) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError), replacing(path, durable=False) as temporary, temporary.open("wb") as output:
        np.savez(output, regions=regions, vectors=vectors)
