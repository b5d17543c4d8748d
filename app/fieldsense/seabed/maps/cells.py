"""The cells of a map. A raster is swept window by window, and a tile is classified for each cell."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.cancellation import check_abandoned
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import InputError, LimitError, UsageError
from fieldsense.features.tiles import TileExtractor, holes_filled
from fieldsense.media.raster.base import Raster, as_pictures, windows
from fieldsense.model.frontend import BLANK_CONTRAST
from fieldsense.progress import Progress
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
_WINDOW_HEIGHT, _WINDOW_WIDTH = 512, 4096
_BATCH_PIXELS = 1 << 20
_OVERVIEW_PIXELS = 4_000_000
_OVERVIEW_LONGEST_SIDE = 16_000


@dataclass(frozen=True)
class Grid:
    """Cells of `step` pixels cover the image. Each takes the answer for the tile centred on it."""

    height: int
    width: int
    tile: int
    step: int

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
    height: int, width: int, options: SeabedOptions, *, smallest: int, trained_on: int | None
) -> Grid:
    """`trained_on` is the usual side of the model's training pictures."""
    if options.tile is not None and options.tile < smallest:
        raise UsageError(f"this model needs tiles of {smallest} pixels or more, not {options.tile}")
    if min(height, width) < (needs := options.tile or smallest):
        raise InputError(
            f"the image is {width} x {height} pixels, too small for a tile of {needs} x {needs}",
            "image_too_small",
        )
    tile = options.tile or max(smallest, min(trained_on or _USUAL_TILE, _USUAL_TILE, height, width))
    step = options.step or (tile // 2 if 4 * height * width <= _MOST_PIXELS_FOR_OVERLAP else tile)
    if step > tile:
        raise UsageError(f"a step of {step} pixels would skip seabed between tiles of {tile}")
    grid = Grid(height, width, tile, step)
    cells, most = grid.shape[0] * grid.shape[1], min(MOST_CELLS, _MOST_DESCRIBED_PIXELS // tile**2)
    if cells > most:
        raise LimitError(
            f"the map would have {cells:,} cells, and the limit for tiles of {tile} pixels is {most:,}: "
            "choose a larger step"
        )
    return grid


class Cells:
    """Each cell's value, confidence and count of pixels with data; the holes; and a small overview."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.values = np.full(grid.shape, NO_DATA, np.uint8)
        self.confidences = np.zeros(grid.shape, np.float32)
        self.pixels = np.zeros(grid.shape, np.int32)
        # One bit a pixel, so that no-data stays exact without the source.
        self._holes = np.zeros((grid.height, -(-grid.width // 8)), np.uint8)
        self.thinning = math.ceil(
            max(
                math.sqrt(grid.height * grid.width / _OVERVIEW_PIXELS),
                max(grid.height, grid.width) / _OVERVIEW_LONGEST_SIDE,
            )
        )
        # Every `thinning`-th pixel each way, with NaN in holes.
        self.overview = np.empty(
            (-(-grid.height // self.thinning), -(-grid.width // self.thinning)), np.float32
        )

    def spread(self, per_cell: NDArray[np.uint8], rows: slice, columns: slice) -> NDArray[np.uint8]:
        """Cell values at the pixels that the slices pick, with `NO_DATA` in holes."""
        down, across = (
            np.arange(*rows.indices(self.grid.height)),
            np.arange(*columns.indices(self.grid.width)),
        )
        pixels = per_cell[down // self.grid.step].take(across // self.grid.step, axis=1)
        holes = self._holes[rows]
        if holes.any():
            pixels[(holes.take(across // 8, axis=1) & (128 >> across % 8).astype(np.uint8)) > 0] = NO_DATA
        return pixels

    def fill(self, raster: Raster, classifier: Classifier, progress: Progress) -> None:
        step = self.grid.step
        # Windows begin on a cell, and on a whole byte of the holes.
        size = max(1, _WINDOW_HEIGHT // step) * step, max(1, _WINDOW_WIDTH // (8 * step)) * 8 * step
        parts = list(windows(raster.shape, size))
        for done, (rows, columns) in enumerate(parts):
            progress("mapping", done, len(parts))
            self._fill_window(raster, classifier, rows, columns)
        progress("mapping", len(parts), len(parts))

    def _fill_window(self, raster: Raster, classifier: Classifier, rows: slice, columns: slice) -> None:
        check_abandoned()
        grid, tile = self.grid, self.grid.tile
        tops, lefts = grid.tile_starts(rows, 0), grid.tile_starts(columns, 1)
        top, left = int(tops[0]), int(lefts[0])
        grey, present = raster.read(slice(top, int(tops[-1]) + tile), slice(left, int(lefts[-1]) + tile))
        own = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        self._record_pixels(grey[own], None if present is None else present[own], rows, columns)

        cells = grid.cells(rows), grid.cells(columns)
        down, across = np.nonzero(self.pixels[cells])
        tiles = sliding_window_view(grey, (tile, tile))
        masks = None if present is None else sliding_window_view(present, (tile, tile))
        size = max(1, _BATCH_PIXELS // tile**2)
        for start in range(0, len(down), size):
            check_abandoned()
            batch = down[start : start + size], across[start : start + size]
            corners = tops[batch[0]] - top, lefts[batch[1]] - left
            answers = classify_tiles(classifier, tiles[corners], None if masks is None else masks[corners])
            self.values[cells][batch], self.confidences[cells][batch] = answers

    def _record_pixels(self, grey: Floats, present: Booleans | None, rows: slice, columns: slice) -> None:
        down, across = (np.arange(0, size, self.grid.step) for size in grey.shape)
        if present is None:
            counts = np.outer(np.diff(down, append=grey.shape[0]), np.diff(across, append=grey.shape[1]))
        else:
            counts = np.add.reduceat(np.add.reduceat(present, across, axis=1, dtype=np.int32), down)
            self._holes[rows, columns.start // 8 : -(-columns.stop // 8)] = np.packbits(~present, axis=1)
        self.pixels[self.grid.cells(rows), self.grid.cells(columns)] = counts

        every = self.thinning
        kept = np.s_[-rows.start % every :: every, -columns.start % every :: every]
        place = tuple(slice(-(-span.start // every), -(-span.stop // every)) for span in (rows, columns))
        self.overview[place] = grey[kept] if present is None else np.where(present[kept], grey[kept], np.nan)


def classify_tiles(
    classifier: Classifier, tiles: Floats, present: Booleans | None
) -> tuple[NDArray[np.uint8], Floats]:
    """Classify tiles (n, side, side) to values and confidences (n,). Blank or unfamiliar ones are unknown."""
    extractor = classifier.frontend.extractor
    assert isinstance(extractor, TileExtractor)
    values, confidences = np.full(len(tiles), UNKNOWN, np.uint8), np.zeros(len(tiles), np.float32)
    tiles = as_pictures(tiles, present)
    filled = holes_filled(tiles, present)
    brightest = filled.max(axis=(1, 2))
    usable = brightest - filled.min(axis=(1, 2)) > BLANK_CONTRAST * brightest
    if present is not None:
        usable &= present.mean(axis=(1, 2)) >= _LEAST_PRESENT_SHARE
    if not usable.any():
        return values, confidences
    if not usable.all():
        tiles, present = tiles[usable], None if present is None else present[usable]
    probabilities, familiar = classifier.judge_each(extractor.extract_tiles(tiles, present))
    values[usable] = np.where(familiar, probabilities.argmax(axis=1) + 1, UNKNOWN)
    confidences[usable] = np.where(familiar, probabilities.max(axis=1), 0)
    return values, confidences
