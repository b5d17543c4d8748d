"""The base of the extractors that describe many equal tiles in one call, as a scan of a mosaic needs."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.features.extractor import PictureExtractor
from fieldsense.media.signals import Picture

ScalarT = TypeVar("ScalarT", bound=np.generic)

# Working arrays of this many pixels stay in the processor's cache.
_BATCH_PIXELS = 1 << 17


class TileExtractor(PictureExtractor):
    """Describes grey texture. A picture is a batch of one tile, so both ways give the same rows."""

    def extract(self, signal: Picture) -> Floats:
        present = None if signal.present is None else signal.present[None]
        rows: Floats = self.extract_tiles(signal.grey()[None], present)[0]
        return rows if present is None or present.any() else rows[:0]

    def extract_tiles(self, tiles: Floats, present: Booleans | None = None) -> Floats:
        """Features of grey tiles (n, height, width) with white at 1: shape (n, rows, features), n > 0.

        `present` has the tiles' shape and is False in holes, whose values are ignored. A tile that is
        all hole gets finite rows that mean nothing.
        """
        step = max(1, _BATCH_PIXELS // (tiles.shape[1] * tiles.shape[2]))
        described = []
        for start in range(0, len(tiles), step):
            batch = np.asarray(tiles[start : start + step], np.float32)
            mask = None if present is None else present[start : start + step]
            described.append(self._describe(batch, None if mask is None or mask.all() else mask))
        return np.concatenate(described, dtype=np.float32)

    def _describe(self, tiles: Floats, present: Booleans | None) -> Floats:
        raise NotImplementedError


def patches(
    tiles: Floats, present: Booleans | None, *, side: int, most: int
) -> tuple[Floats, Booleans | None]:
    """Up to `most` patches spread evenly over each tile, shape (n, patches, side, side), and their masks.

    A side shorter than `side` is taken whole. Patches that are mostly hole give way to fuller ones.
    """
    grid = _grid(tiles, side)
    count, down, across = grid.shape[:3]
    masks = None if present is None else _grid(present, side)
    if masks is None and down * across <= most:
        return grid.reshape(count, -1, *grid.shape[3:]), None
    wanted = min(most, down * across)
    if masks is None:
        chosen = _spread(np.arange(down * across), wanted)[None]
    else:
        filled = masks.sum(axis=(3, 4)).reshape(count, -1)
        chosen = np.stack([_spread(np.flatnonzero(row >= 0.9 * row.max()), wanted) for row in filled])
    index = (np.arange(count)[:, None], *np.divmod(chosen, across))
    return grid[index], None if masks is None else masks[index]


def holes_filled(tiles: Floats, present: Booleans | None) -> Floats:
    """Tiles (..., height, width) whose holes have the mean of the rest, which adds the least texture."""
    if present is None:
        return tiles
    totals = np.where(present, tiles, 0).sum(axis=(-2, -1), keepdims=True)
    counts = present.sum(axis=(-2, -1), keepdims=True, dtype=np.float32)
    return np.where(present, tiles, totals / np.maximum(counts, 1))


def _grid(tiles: NDArray[ScalarT], side: int) -> NDArray[ScalarT]:
    """A view of shape (n, down, across, patch height, patch width)."""
    count, height, width = tiles.shape
    tall, wide = min(side, height), min(side, width)
    down, across = height // tall, width // wide
    return tiles[:, : down * tall, : across * wide].reshape(count, down, tall, across, wide).swapaxes(2, 3)


def _spread(places: Integers, count: int) -> Integers:
    """One place from each of `count` equal runs. Golden-ratio steps keep them from lining up in a column."""
    runs = np.arange(count)
    within = runs * 0.618034 % 1 if len(places) > count else 0
    return places[np.asarray((runs + within) * len(places) / count, np.intp)]
