"""The base of the extractors that describe many equal tiles in one call, as a scan of a mosaic needs."""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.features.extractor import PictureExtractor
from fieldsense.media.signals import Picture

ScalarT = TypeVar("ScalarT", bound=np.generic)

# Working arrays of this many pixels stay in the processor's cache.
_BATCH_PIXELS = 1 << 17
# Pixel sizes that differ by less than this share count as the same.
_SAME_SCALE = 0.03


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


def scaled_shape(side: int, scale: tuple[float, float]) -> tuple[int, int]:
    """A square tile's shape once resampled. `scale` is a pixel's size, down and across, in new pixels."""
    down, across = (side if abs(each - 1) < _SAME_SCALE else round(side * each) for each in scale)
    return down, across


def resized(
    tiles: Floats, present: Booleans | None, shape: tuple[int, int]
) -> tuple[Floats, Booleans | None]:
    """Tiles (n, height, width) and their masks at another pixel size, by Lanczos's filter."""
    if shape == tiles.shape[1:]:
        return tiles, present
    down, across = (_lanczos(old, new) for old, new in zip(tiles.shape[1:], shape, strict=True))
    values = np.maximum(down @ holes_filled(tiles, present) @ across.T, 0)
    return values, None if present is None else present[:, down.argmax(axis=1)][..., across.argmax(axis=1)]


@lru_cache(maxsize=64)
def _lanczos(old: int, new: int) -> Floats:
    """The filter as a matrix (new, old), which resizes many tiles in one product."""
    return np.asarray(
        Image.fromarray(np.eye(old, dtype=np.float32)).resize((old, new), Image.Resampling.LANCZOS)
    )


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
