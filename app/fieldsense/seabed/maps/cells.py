"""The cells of a map. A raster is swept window by window, and a tile is classified for each cell."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.cancellation import check_abandoned
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import InputError, LimitError, UsageError
from fieldsense.features.tiles import TileExtractor, holes_filled, resized, scaled_shape
from fieldsense.media.raster.base import Raster, Window, as_pictures, windows
from fieldsense.model.frontend import BLANK_CONTRAST
from fieldsense.progress import Progress
from fieldsense.seabed.maps.footprint import Footprint
from fieldsense.seabed.options import SeabedOptions

MOST_CELLS = 10_000_000
# Overlap multiplies the work. This is a 20,000-pixel square at a step of a quarter of a tile.
_MOST_DESCRIBED_PIXELS = 6_400_000_000
_USUAL_TILE = 64
# By default tiles overlap by half, unless that would describe more pixels than this.
_MOST_PIXELS_FOR_OVERLAP = 400_000_000
UNKNOWN, NO_DATA = 0, 255
"""Cell values beside the labels', which count from 1."""

_LEAST_PRESENT_SHARE = 0.25
# A tile that is less sure than this may hold part of a patch, which an overlapping tile would hold whole.
_SURE = 0.9
_WINDOW_HEIGHT, _WINDOW_WIDTH = 512, 4096
_BATCH_PIXELS = 1 << 20


@dataclass(frozen=True)
class Grid:
    """Cells of `step` pixels cover the image. Each takes the answer for the tile centred on it."""

    height: int
    width: int
    tile: int
    step: int
    scale: tuple[float, float] = (1, 1)
    """A pixel's size, down and across, in pixels of the model's training set."""

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.height // self.step), -(-self.width // self.step)

    def cells(self, pixels: slice) -> slice:
        return slice(pixels.start // self.step, -(-pixels.stop // self.step))

    def tile_starts(self, pixels: slice, axis: int) -> Integers:
        """For the cells in a span of pixels. At the image's edge a tile moves inwards to stay whole."""
        starts = np.arange(pixels.start, pixels.stop, self.step) - (self.tile - self.step) // 2
        return starts.clip(0, (self.height, self.width)[axis] - self.tile)


def plan_grid(
    height: int,
    width: int,
    options: SeabedOptions,
    *,
    smallest: int,
    trained_on: int | None,
    scale: tuple[float, float] = (1, 1),
) -> Grid:
    """`smallest` and `trained_on`, the usual side of the training pictures, are in the model's pixels."""
    smallest = math.ceil(smallest / min(scale) - 1e-6)
    usual = round(min(trained_on or _USUAL_TILE, _USUAL_TILE) / math.sqrt(math.prod(scale)))
    work = max(1, math.prod(scale))
    if options.tile is not None and options.tile < smallest:
        raise UsageError(f"this model needs tiles of {smallest} pixels or more, not {options.tile}")
    if min(height, width) < (needs := options.tile or smallest):
        raise InputError(
            f"the image is {width} x {height} pixels, too small for a tile of {needs} x {needs}",
            "image_too_small",
        )
    tile = options.tile or max(smallest, min(usual, height, width))
    step = options.step or (tile // 2 if 4 * work * height * width <= _MOST_PIXELS_FOR_OVERLAP else tile)
    if step > tile:
        raise UsageError(f"a step of {step} pixels would skip seabed between tiles of {tile}")
    grid = Grid(height, width, tile, step, scale)
    cells, most = (
        grid.shape[0] * grid.shape[1],
        min(MOST_CELLS, int(_MOST_DESCRIBED_PIXELS / work) // tile**2),
    )
    if cells > most:
        raise LimitError(
            f"the map would have {cells:,} cells, and the limit for tiles of {tile} pixels is {most:,}: "
            "choose a larger step"
        )
    return grid


class Cells:
    """Each cell's value, confidence and count of pixels with data, all of the grid's shape."""

    def __init__(self, grid: Grid, footprint: Footprint) -> None:
        self.grid, self.footprint = grid, footprint
        self.values = np.full(grid.shape, NO_DATA, np.uint8)
        self.confidences = np.zeros(grid.shape, np.float32)
        self.pixels = np.zeros(grid.shape, np.int32)

    def under(self, window: Window) -> Window:
        """The cells that a window of pixels touches."""
        return self.grid.cells(window[0]), self.grid.cells(window[1])

    def spread(self, per_cell: NDArray[np.uint8], window: Window) -> NDArray[np.uint8]:
        """Cell values at the pixels of a window, with `NO_DATA` in holes."""
        down, across = (np.arange(span.start, span.stop) // self.grid.step for span in window)
        pixels: NDArray[np.uint8] = per_cell[down[0] : down[-1] + 1].take(across, axis=1)[down - down[0]]
        if (present := self.footprint.present(window)) is not None:
            pixels[~present] = NO_DATA
        return pixels

    def totals(
        self, groups: Integers, pixel_areas: Floats | float, count: int
    ) -> tuple[Floats, Floats, Floats]:
        """The pixels, area and mean confidence of each of `count` groups. `groups` numbers the cells."""
        held = self.pixels > 0
        numbers, weights = groups[held], self.pixels[held]
        pixels, areas, confidences = (
            np.bincount(numbers, weights * np.broadcast_to(each, held.shape)[held], count).astype(float)
            for each in (1, pixel_areas, self.confidences)
        )
        return pixels, areas, confidences / np.maximum(pixels, 1)

    def count_pixels(self, window: Window, present: Booleans | None) -> None:
        """The window begins on a cell."""
        height, width = (span.stop - span.start for span in window)
        down, across = (np.arange(0, size, self.grid.step) for size in (height, width))
        if present is None:
            counts = np.outer(np.diff(down, append=height), np.diff(across, append=width))
        else:
            rows = np.pad(present, ((0, -height % self.grid.step), (0, 0))).reshape(len(down), -1, width)
            counts = np.add.reduceat(rows.sum(axis=1, dtype=np.int32), across, axis=1)
        self.pixels[self.under(window)] = counts


def classify_raster(
    raster: Raster, grid: Grid, classifier: Classifier, progress: Progress, *, every_tile: bool
) -> Cells:
    """Give each cell the classifier's answer for the tile centred on it.

    Unless `every_tile`, only enough tiles to cover the ground are classified, and the cells between them
    take a neighbour's answer until `classify_between`.
    """
    size = max(1, _WINDOW_HEIGHT // grid.step) * grid.step, max(1, _WINDOW_WIDTH // grid.step) * grid.step
    cells = Cells(grid, Footprint(raster.shape, size))
    parts = [window for window in windows(raster.shape, size) if raster.may_have_data(*window)]
    for done, window in enumerate(parts):
        progress("mapping", done, len(parts))
        tiles = _WindowTiles(raster, cells, window)
        cells.footprint.record(window, *tiles.own)
        cells.count_pixels(window, tiles.own[1])
        part = cells.under(window)
        held, borrowing = cells.pixels[part] > 0, _between(cells, window)
        before = _around(held.shape)[0]
        borrowing &= held[before] & (not every_tile)
        tiles.classify(held & ~borrowing, classifier)
        for each in (cells.values[part], cells.confidences[part]):
            each[borrowing] = each[before][borrowing]
    progress("mapping", len(parts), len(parts))
    return cells


def classify_between(raster: Raster, cells: Cells, classifier: Classifier, progress: Progress) -> None:
    """Classify the tiles that were passed over, except among neighbours that are all sure of one class."""
    parts = [each for each in windows(raster.shape, cells.footprint.size) if _between(cells, each).any()]
    for done, window in enumerate(parts):
        progress("mapping where in doubt", done, len(parts))
        part, between = cells.under(window), _between(cells, window)
        around = _around(between.shape)
        answers = np.array([cells.values[part][each] for each in around])
        confidences = np.array([cells.confidences[part][each] for each in around])
        agreed = between & ((confidences >= _SURE) & (answers == answers[0])).all(axis=0)
        cells.confidences[part][agreed] = confidences.mean(axis=0)[agreed]
        if (doubtful := between & ~agreed).any():
            _WindowTiles(raster, cells, window).classify(doubtful, classifier)
    if parts:
        progress("mapping where in doubt", len(parts), len(parts))


def _between(cells: Cells, window: Window) -> Booleans:
    """Which of a window's cells have data, and a tile that the tiles around it cover."""
    between = cells.pixels[cells.under(window)] > 0
    between[_around(between.shape)[0]] = False
    return between & (2 * cells.grid.step <= cells.grid.tile)


def _around(shape: tuple[int, ...]) -> list[tuple[Integers, ...]]:
    """Every second cell each way, and the last, cover a window. For each cell, the nearest four of those."""
    sides = []
    for count in shape:
        places = np.arange(count)
        odd = (places % 2 == 1) & (places < count - 1)
        sides.append((places - odd, places + odd))
    return [np.ix_(*pair) for pair in product(*sides)]


class _WindowTiles:
    """The tiles of a window's cells. `own` is the window's own greys, and where it has data."""

    def __init__(self, raster: Raster, cells: Cells, window: Window) -> None:
        check_abandoned()
        self._cells, self._part = cells, cells.under(window)
        grid, (rows, columns) = cells.grid, window
        tops, lefts = grid.tile_starts(rows, 0), grid.tile_starts(columns, 1)
        top, left, tile = int(tops[0]), int(lefts[0]), grid.tile
        grey, present = raster.read(slice(top, int(tops[-1]) + tile), slice(left, int(lefts[-1]) + tile))
        own = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        self.own = grey[own], None if present is None else present[own]
        self._tops, self._lefts = tops - top, lefts - left
        self._tiles = sliding_window_view(grey, (tile, tile))
        self._masks = None if present is None else sliding_window_view(present, (tile, tile))

    def classify(self, chosen: Booleans, classifier: Classifier) -> None:
        """Give the chosen cells their own tile's answer."""
        grid, (down, across) = self._cells.grid, np.nonzero(chosen)
        values, confidences = self._cells.values[self._part], self._cells.confidences[self._part]
        shape = scaled_shape(grid.tile, grid.scale)
        size = max(1, _BATCH_PIXELS // max(grid.tile**2, math.prod(shape)))
        for start in range(0, len(down), size):
            check_abandoned()
            batch = down[start : start + size], across[start : start + size]
            corners = self._tops[batch[0]], self._lefts[batch[1]]
            mask = None if self._masks is None else self._masks[corners]
            pictures = resized(as_pictures(self._tiles[corners], mask), mask, shape)
            values[batch], confidences[batch] = classify_tiles(classifier, *pictures)


def classify_tiles(
    classifier: Classifier, tiles: Floats, present: Booleans | None
) -> tuple[NDArray[np.uint8], Floats]:
    """Classify tiles (n, side, side) to values and confidences (n,). Blank or unfamiliar ones are unknown."""
    extractor = classifier.frontend.extractor
    assert isinstance(extractor, TileExtractor)
    values, confidences = np.full(len(tiles), UNKNOWN, np.uint8), np.zeros(len(tiles), np.float32)
    filled = holes_filled(tiles, present)
    brightest = filled.max(axis=(1, 2))
    usable = brightest - filled.min(axis=(1, 2)) > BLANK_CONTRAST * brightest
    if present is not None:
        usable &= present.mean(axis=(1, 2)) >= _LEAST_PRESENT_SHARE
    if not usable.any():
        return values, confidences
    if not usable.all():
        tiles, present = tiles[usable], None if present is None else present[usable]
    probabilities, familiar = classifier.classify_each(extractor.extract_tiles(tiles, present))
    values[usable] = np.where(familiar, probabilities.argmax(axis=1) + 1, UNKNOWN)
    confidences[usable] = np.where(familiar, probabilities.max(axis=1), 0)
    return values, confidences
