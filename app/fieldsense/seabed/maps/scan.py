"""From a file and a sediment model to a map."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import InputError, UsageError
from fieldsense.features.tiles import TileExtractor
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.raster.base import ByteRaster, Raster
from fieldsense.media.raster.files import open_raster
from fieldsense.media.source import Source, opened
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.seabed.maps.cells import (
    NO_DATA,
    UNKNOWN,
    Cells,
    Grid,
    classify_between,
    classify_raster,
    plan_grid,
)
from fieldsense.seabed.maps.drawing import legend
from fieldsense.seabed.maps.result import SeabedMap
from fieldsense.seabed.maps.segmenting import cluster, refine
from fieldsense.seabed.options import SeabedOptions
from fieldsense.seabed.pings import SideScanFacts, is_xtf

_DEFAULTS = SeabedOptions()
_DOUBTFUL_SHARE, _MOST_UNKNOWN_SHARE, _FOREIGN_SHARE = 0.25, 0.5, 0.75
# How far a pixel may be from those of the training set, and still be resampled to them.
_FINEST_SCALE, _COARSEST_SCALE = 1 / 16, 4
_AREA_KNOTS = 17
# A model refuses a few per cent of the seabed that it was trained on.
_MOST_UNFAMILIAR_INSIDE, _FEW_TILES = 0.15, 4


def accepts(model: Model) -> bool:
    """Whether the model classifies tiles of texture, and so can map a raster."""
    predictor = model.predictor
    return isinstance(predictor, Classifier) and isinstance(predictor.frontend.extractor, TileExtractor)


def scan_seabed(
    model: Model,
    source: Source | list[Source],
    options: SeabedOptions = _DEFAULTS,
    progress: Progress = no_progress,
    *,
    limits: Limits = DEFAULT_LIMITS,
) -> SeabedMap:
    """Map a mosaic, an XTF file or, with `options.waterfall`, a raw waterfall image.

    `model` is a sediment model. `source` is a path, bytes or an open file, or a list of XTF files to join.
    """
    if not accepts(model):
        raise UsageError(f"the model {model.name} cannot map seabed: use a sediment model")
    labels = cast(Classifier, model.predictor).labels
    if len(labels) >= NO_DATA:
        raise UsageError(f"a map holds up to {NO_DATA - 1} classes; {model.name} has {len(labels)}")
    sources, trained_m = (
        source if isinstance(source, list) else [source],
        model.card.get("data", {}).get("pixel_size_m"),
    )
    with open_seabed(sources, options, limits, progress, trained_m) as (raster, facts):
        warnings = list(raster.warnings)
        tiles = _classified(raster, model, options, warnings, progress)
        cells, acoustic = _segmented(raster, tiles, len(labels), options, progress)
    members = _named_clusters(cells, options) if acoustic else {}
    names = {values[0]: name for name, values in members.items()} or dict(enumerate(labels, 1))
    areas = _pixel_areas_m2(raster, cells.grid)
    classes = legend(names, cells, 1 if areas is None else areas)
    for entry, values in zip(classes, members.values(), strict=False):
        entry["clusters"] = values
    unknown = _unknown_share(tiles if acoustic else cells)
    if unknown > _MOST_UNKNOWN_SHARE and options.classes != "acoustic":
        cause = f"{100 * unknown:.0f} % of the seabed is blank or unlike the model's training set"
        instead = (
            ", so the map shows acoustic classes, which are kinds of texture. Name them, or"
            if acoustic
            else ":"
        )
        warnings.insert(0, f"{cause}{instead} label part of this survey, and train a model on it")
    elif not acoustic and (strange := _unfamiliar_interiors(tiles, cells)) > _MOST_UNFAMILIAR_INSIDE:
        warnings.insert(
            0,
            f"{100 * strange:.0f} % of the seabed inside the named areas is unlike the model's training set, "
            "and is named after its neighbours. If this survey is from another sonar, the names mean little: "
            "map acoustic classes, or train a model on it",
        )
    return SeabedMap(
        model=model.name,
        version=model.version,
        cells=cells,
        classes=classes,
        basis="acoustic" if acoustic else "model",
        unknown_to_model=unknown,
        georeference=raster.georeference,
        pixel_size_m=raster.pixel_size_m,
        pixel_areas_m2=areas,
        corrected=raster if isinstance(raster, ByteRaster) else None,
        sidescan=facts,
        warnings=warnings,
        preview=options.preview,
    )


@contextmanager
def open_seabed(
    sources: list[Source],
    options: SeabedOptions = _DEFAULTS,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = no_progress,
    trained_m: float | None = None,
) -> Iterator[tuple[Raster, SideScanFacts | None]]:
    """The raster that a scan maps: an image as it is, or raw side-scan corrected, with facts about it."""
    with ExitStack() as stack:
        is_raw = len(sources) > 1 or options.waterfall
        # A path is passed on as it is, since a world file may lie beside it. A pipe can be read only once.
        sources = [
            each
            if isinstance(each, str | os.PathLike) and Path(each).is_file()
            else stack.enter_context(opened(each))
            for each in sources
        ]
        raster: Raster
        if is_raw or is_xtf(stack.enter_context(opened(sources[0]))):
            # It brings SciPy, whose import takes longer than a usual mosaic's scan.
            from fieldsense.seabed.maps.raw import read_side_scan

            raster, facts = read_side_scan(sources, options, limits, progress, trained_m)
        else:
            raster, facts = stack.enter_context(open_raster(sources[0], limits)), None
            if options.crs or options.layback is not None:
                raster.warnings.append(
                    "crs and layback place the pings of an XTF file, and are not used for an image"
                )
        if options.pixel_size and not raster.pixel_size_m:
            raster.stated_size_m = options.pixel_size, options.pixel_size
        yield raster, facts


def _classified(
    raster: Raster, model: Model, options: SeabedOptions, warnings: list[str], progress: Progress
) -> Cells:
    """The model's answer for each tile, at the pixel size that it was trained on."""
    classifier, data = cast(Classifier, model.predictor), model.card.get("data", {})
    trained_m, size_m = data.get("pixel_size_m"), raster.pixel_size_m
    down = across = 1.0
    if trained_m and size_m:
        scales = np.divide(size_m, trained_m)
        down, across = scales.clip(_FINEST_SCALE, _COARSEST_SCALE).tolist()
        if not np.allclose((down, across), scales):
            warnings.append(
                f"the pixels span {max(size_m):.2g} m, and the model was trained on {trained_m:.2g} m, "
                "which is too far to resample: train a model at this pixel size"
            )
    elif trained_m:
        warnings.append(
            f"the image does not state its pixel size, so it is taken as the model's {trained_m:.2g} m: "
            "pixel_size gives another"
        )
    smallest = cast(TileExtractor, classifier.frontend.extractor).smallest_side
    grid = plan_grid(
        *raster.shape, options, smallest=smallest, trained_on=data.get("picture_side"), scale=(down, across)
    )
    if (coarseness := math.sqrt(down * across)) > 1 and (gate := classifier.gate).most_distance:
        # A tile holds fewer samples, so its features stray further.
        classifier = replace(
            classifier, gate=replace(gate, most_distance=gate.most_distance * coarseness**0.25)
        )
    tiles = classify_raster(raster, grid, classifier, progress, every_tile=options.step is not None)
    if not tiles.pixels.any():
        raise InputError("the image holds no data: it is blank or wholly transparent", "no_data")
    if options.step is None and not _needs_clusters(tiles, options):
        classify_between(raster, tiles, classifier, progress)
    return tiles


def _needs_clusters(tiles: Cells, options: SeabedOptions) -> bool:
    if options.classes == "auto":
        return _unknown_share(tiles) > _FOREIGN_SHARE
    return options.classes == "acoustic"


def _segmented(
    raster: Raster, tiles: Cells, labels: int, options: SeabedOptions, progress: Progress
) -> tuple[Cells, bool]:
    """The final cells, and whether they hold acoustic classes."""
    unknown, may_choose = _unknown_share(tiles), options.classes == "auto"
    if not _needs_clusters(tiles, options):
        cells = tiles if options.step else refine(raster, tiles, labels, progress)
        # On patchy seabed many tiles are unknown only because they are mixed, and refining names them.
        if not (may_choose and unknown > _MOST_UNKNOWN_SHARE and _unknown_share(cells) > _DOUBTFUL_SHARE):
            return cells, False
    cells = cluster(raster, tiles, options.clusters, progress)
    return cells, cells is not tiles


def _unknown_share(cells: Cells) -> float:
    return float(cells.pixels[cells.values == UNKNOWN].sum() / cells.pixels.sum())


def _unfamiliar_interiors(tiles: Cells, cells: Cells) -> float:
    """The unknown share of the tiles that lie within one class of the map, so are not merely mixed."""
    if cells is tiles:
        return 0
    grid = tiles.grid
    down, across = (
        [
            (grid.tile_starts(slice(0, size), axis) + at) // cells.grid.step
            for at in (0, grid.tile // 2, grid.tile - 1)
        ]
        for axis, size in enumerate((grid.height, grid.width))
    )
    middle = cells.values[np.ix_(down[1], across[1])]
    inside = (middle != UNKNOWN) & (middle != NO_DATA)
    for rows, columns in product(down, across):
        inside &= cells.values[np.ix_(rows, columns)] == middle
    # The margin of a few tiles keeps a small map from being judged by one or two.
    return float((tiles.values[inside] == UNKNOWN).sum() / (inside.sum() + _FEW_TILES))


def _named_clusters(cells: Cells, options: SeabedOptions) -> dict[str, list[int]]:
    """The clusters of each name. Those that share a name take the value of the first, in `cells` too."""
    members: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    values = np.arange(256, dtype=np.uint8)
    for number in range(1, options.clusters + 1):
        name = options.class_names.get(number, f"acoustic class {number}")
        group = members.setdefault(spellings.setdefault(name.casefold(), name), [])
        group.append(number)
        values[number] = group[0]
    cells.values = values[cells.values]
    return members


def _pixel_areas_m2(raster: Raster, grid: Grid) -> Floats | float | None:
    """A pixel's area in each cell, or one for all. It changes slowly, so a few places give the rest."""
    knots = np.linspace(0, 1, _AREA_KNOTS)
    columns, rows = np.meshgrid(knots * grid.width, knots * grid.height)
    areas = raster.georeference.pixel_areas_m2(columns.ravel(), rows.ravel()) if raster.georeference else None
    if areas is None:
        return math.prod(raster.stated_size_m) if raster.stated_size_m else None
    if np.ptp(areas) <= 1e-6 * areas.max():
        return float(areas.mean())
    down, across = (
        np.column_stack(
            [
                np.interp((np.arange(count) + 0.5) * grid.step / size, knots, each)
                for each in np.eye(len(knots))
            ]
        )
        for count, size in zip(grid.shape, raster.shape, strict=True)
    )
    return np.asarray(down @ areas.reshape(rows.shape) @ across.T)
