"""The labelled areas of one survey image, on a lattice that is coarse enough to hold whole."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fieldsense.arrays import Integers
from fieldsense.media.raster.base import Raster

PITCH = 4
"""Pixels between the lattice's points. Each stands for a square, and lies near its middle."""
POINTS = slice(PITCH // 2, None, PITCH)
WINDOW = (512, 4096)


@dataclass
class Regions:
    """`lattice` is 0 where nothing is labelled, and otherwise counts from 1 into `labels`."""

    lattice: NDArray[np.uint16]
    labels: list[str]
    are_polygons: bool
    warnings: list[str] = field(default_factory=list)

    def clear_holes(self, raster: Raster) -> None:
        """Take the label off wide holes. Lone pixels without data do not spoil a tile."""
        for rows, columns in raster.windows(*WINDOW):
            part = self.lattice[lattice_window(rows, columns)]
            if part.any() and (present := raster.read(rows, columns)[1]) is not None:
                down, across = part.shape
                squares = present[: down * PITCH, : across * PITCH].reshape(down, PITCH, across, PITCH)
                part[2 * squares.sum(axis=(1, 3)) < PITCH**2] = 0

    def pure_tiles(self, side: int) -> Integers:
        """Rows of (top, left, region) for the tiles, half a side apart, that lie wholly in one region."""
        points = side // PITCH
        if points > min(self.lattice.shape):
            return np.empty((0, 3), np.intp)
        stride = points // 2
        bands = sliding_window_view(self.lattice, points, axis=0)[::stride]
        lowest, highest = (
            extreme(sliding_window_view(extreme(bands, axis=2), points, axis=1)[:, ::stride], axis=2)
            for extreme in (np.min, np.max)
        )
        pure = (lowest == highest) & (lowest > 0)
        return np.column_stack([np.argwhere(pure) * stride * PITCH, lowest[pure]])


def empty_lattice(raster: Raster) -> NDArray[np.uint16]:
    return np.zeros((raster.height // PITCH, raster.width // PITCH), np.uint16)


def lattice_window(rows: slice, columns: slice) -> tuple[slice, slice]:
    return slice(rows.start // PITCH, rows.stop // PITCH), slice(
        columns.start // PITCH, columns.stop // PITCH
    )
