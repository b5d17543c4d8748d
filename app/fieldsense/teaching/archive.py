"""`search`: find what is most like one example in an archive, with its features cached."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.classification.training.extraction import frontend_key
from fieldsense.classification.training.feature_cache import cached, code_hash, trim_cache
from fieldsense.errors import InputError, NotFoundError
from fieldsense.media.source import Source
from fieldsense.media.warnings import collect_warnings
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel import Pool
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.dispatch import NO_LENGTH_LIMIT, scanner_for
from fieldsense.scanning.inputs import Input, find_inputs, skipped_warning
from fieldsense.scanning.scanner import printable
from fieldsense.teaching import index
from fieldsense.teaching.options import SearchOptions
from fieldsense.teaching.search import cosines, shared_part, similarities

# However large the archive, only this many of the likeliest regions are kept in memory.
_CANDIDATES = 10_000
# Windows this near a better match are the same sound. Tiles likewise, by their own side.
_APART_WINDOWS, _APART_TILES = 4.5, 1.5


class Match(TypedDict):
    file: str
    start: float | None
    """Seconds, like `end`. Both are None for a picture."""
    end: float | None
    box: NotRequired[list[int]]
    """A tile's x0, y0, x1 and y1, in pixels."""
    similarity: float


class Failure(TypedDict):
    file: str
    error: dict[str, Any]


class SearchReply(TypedDict):
    model: str
    version: str
    matches: list[Match]
    searched: int
    failed: list[Failure]
    warnings: list[str]


class _Candidates(NamedTuple):
    files: Integers
    regions: Floats
    """Shape (n, 4), with NaN in the columns that a region lacks."""
    vectors: Floats


def search(
    model: Model | str | os.PathLike[str],
    example: Source,
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> SearchReply:
    """Find the sounds, sonar tiles or photos that are most like an example. Nothing is trained.

    Args:
        model: a model, its name or its file. Only its features are used, so the example need not be one
            of its labels.
        example: a path, bytes or an open file.
        paths: files, and folders to search at any depth.
        jobs, progress: as for `scan`.
        **options: `top`; and `start` and `end`, or `box`, to use a part of the example.

    Returns:
        The `matches`, best first and without the example itself, and the files that `failed`.
    """
    chosen = SearchOptions.of(options, "a search")
    model = model if isinstance(model, Model) else load(model)
    region = chosen.region(index.frontend_of(model).input_kind)
    scanner = scanner_for(model, {})
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs, skipped = find_inputs([Path(each) for each in given], scanner)
    model.predictor.prepare()
    with collect_warnings() as warnings:
        try:
            wanted = index.example_vectors(model, example, region, NO_LENGTH_LIMIT)
        except (InputError, NotFoundError) as error:
            raise type(error)(f"the example cannot be used: {error}", error.code) from None
    key = f"search {frontend_key(index.frontend_of(model))} {code_hash(index.__name__)} {model.version}"
    failed: list[Failure] = []

    def indexed() -> Iterator[_Candidates]:
        for number, found in enumerate(Pool(jobs).run(partial(_index, model, key), inputs)):
            progress("searching", number + 1, len(inputs))
            if isinstance(found, InputError | NotFoundError):
                failed.append({"file": printable(inputs[number].name), "error": found.reply()["error"]})
            elif len(found.vectors):
                own = _is_example(inputs[number].path, example)
                kept = ~(own & _overlaps(found.regions, region))
                yield _Candidates(np.full(kept.sum(), number), found.regions[kept], found.vectors[kept])

    matches = _matches(wanted, indexed(), inputs, chosen.top)
    trim_cache()
    return {
        "model": model.name,
        "version": model.version,
        "matches": matches,
        "searched": len(inputs) - len(failed),
        "failed": failed,
        "warnings": [*(f"the example: {each}" for each in warnings), *skipped_warning(skipped, scanner)],
    }


def _index(model: Model, key: str, each: Input) -> index.Index | InputError | NotFoundError:
    def packed() -> list[Floats]:
        """Half-precision vectors, after the bytes of their regions."""
        regions, vectors = index.index_file(model, each.path, NO_LENGTH_LIMIT)
        regions = np.pad(regions, ((0, 0), (0, 4 - regions.shape[1])), constant_values=np.nan)
        return [np.hstack([regions.view(np.float16), vectors.astype(np.float16)])]

    try:
        status = each.path.stat() if each.path.is_file() else None
        stamp = status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        (rows,) = cached(f"{key} {each.path.as_uri()} {stamp}", packed)
    except (InputError, NotFoundError) as error:
        return error
    return index.Index(rows[:, :16].copy().view(np.float64), rows[:, 16:])


def _is_example(path: Path, example: Source) -> bool:
    return isinstance(example, str | os.PathLike) and path.samefile(example)


def _overlaps(regions: Floats, region: Sequence[float] | None) -> Booleans:
    """A whole file overlaps everything in it."""
    if region is None:
        return np.ones(len(regions), bool)
    axes = len(region) // 2
    apart = (regions[:, :axes] >= region[axes:]) | (regions[:, axes : 2 * axes] <= region[:axes])
    return np.asarray(~apart.any(axis=1))


def _matches(wanted: Floats, found: Iterator[_Candidates], inputs: Sequence[Input], top: int) -> list[Match]:
    held: list[_Candidates] = []
    total, count, waiting = np.zeros(wanted.shape[1]), 0, 0
    for each in found:
        total += each.vectors.sum(axis=0, dtype=np.float64)
        count, waiting = count + len(each.files), waiting + len(each.files)
        held.append(each)
        if waiting > _CANDIDATES:
            centre = shared_part(total, count)
            alike = np.concatenate([cosines(wanted, part.vectors, centre) for part in held])
            best = np.sort(np.argsort(-alike)[:_CANDIDATES])
            held, waiting = (
                [_Candidates(*(np.concatenate(parts)[best] for parts in zip(*held, strict=True)))],
                0,
            )
    if not count:
        return []
    files, regions, vectors = (np.concatenate(parts) for parts in zip(*held, strict=True))
    alike = similarities(wanted, vectors.astype(np.float32), shared_part(total, count))
    matches: list[Match] = []
    covered = np.zeros(len(files), bool)
    for row in np.argsort(-alike, kind="stable"):
        if len(matches) < top and not covered[row]:
            region = regions[row][~np.isnan(regions[row])]
            matches.append(_match(inputs[files[row]], region.tolist(), float(alike[row])))
            axes = len(region) // 2
            reach = (region[axes:] - region[:axes]) * (_APART_WINDOWS if axes == 1 else _APART_TILES)
            covered |= (files == files[row]) & (np.abs(regions[:, :axes] - region[:axes]) < reach).all(axis=1)
    return matches


def _match(each: Input, region: list[float], similarity: float) -> Match:
    start, end = (round(seconds, 3) for seconds in region) if len(region) == 2 else (None, None)
    match: Match = {
        "file": printable(each.name),
        "start": start,
        "end": end,
        "similarity": round(similarity, 4),
    }
    if len(region) == 4:
        match["box"] = [int(pixels) for pixels in region]
    return match
