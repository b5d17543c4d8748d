"""What a map keeps of its source: which pixels hold data, and a small picture of it."""

import math

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats
from fieldsense.media.raster.base import Window, blocks_under, overlap

_OVERVIEW_PIXELS = 4_000_000
_OVERVIEW_LONGEST_SIDE = 16_000


class Footprint:
    """Filled in windows of `size`. Only those with both data and holes take memory, at a bit a pixel.

    Attributes:
        overview: every `thinning`-th pixel each way, with NaN in holes.
    """

    def __init__(self, shape: tuple[int, int], size: tuple[int, int], thinning: int | None = None) -> None:
        self.size = size
        self.thinning = thinning or math.ceil(
            max(math.sqrt(shape[0] * shape[1] / _OVERVIEW_PIXELS), max(shape) / _OVERVIEW_LONGEST_SIDE)
        )
        self.overview = np.full([-(-side // self.thinning) for side in shape], np.nan, np.float32)
        self._masks: dict[tuple[int, int], NDArray[np.uint8] | None] = {}

    def record(self, window: Window, grey: Floats, present: Booleans | None) -> None:
        if present is not None and not present.any():
            return
        rows, columns = window
        self._masks[rows.start, columns.start] = None if present is None else np.packbits(present, axis=1)
        every = self.thinning
        kept = np.s_[-rows.start % every :: every, -columns.start % every :: every]
        place = tuple(slice(-(-span.start // every), -(-span.stop // every)) for span in window)
        self.overview[place] = grey[kept] if present is None else np.where(present[kept], grey[kept], np.nan)

    def present(self, window: Window) -> Booleans | None:
        """Where the window has data. None for everywhere."""
        corners = list(blocks_under(window, self.size))
        if all(self._masks.get(corner, False) is None for corner in corners):
            return None
        present = np.zeros([span.stop - span.start for span in window], bool)
        for top, left in self._masks.keys() & corners:
            here, (rows, columns) = overlap(
                window, np.s_[top : top + self.size[0], left : left + self.size[1]]
            )
            if (mask := self._masks[top, left]) is None:
                present[here] = True
            else:
                first, skipped = divmod(columns.start, 8)
                bits = np.unpackbits(mask[rows, first : -(-columns.stop // 8)], axis=1)
                present[here] = bits[:, skipped:][:, : columns.stop - columns.start].view(bool)
        return present
