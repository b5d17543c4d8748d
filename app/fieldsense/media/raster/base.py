"""A large grey image that is read a window at a time."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Booleans, Floats
from fieldsense.media.signals import Picture

if TYPE_CHECKING:
    from rasterio.crs import CRS

    from fieldsense.media.raster.position import Georeference

Window: TypeAlias = tuple[slice, slice]
"""Rows and columns."""

_CORNER = 8
_USUAL_WHITES = (65535, 255, 1)


class Raster:
    """Subclasses give `_read`. Integers of 8 and 16 bits come with white at 1; other values as stored."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = self.shape = height, width
        self.georeference: Georeference | None = None
        self.stated_crs: CRS | None = None
        """A file may name its CRS and leave its place in it to a world file."""
        self.stated_size_m: tuple[float, float] | None = None
        """A pixel's ground, down and across, where it is known by other means than a CRS."""
        self.warnings: list[str] = []
        self._background: float | None = None

    @property
    def pixel_size_m(self) -> tuple[float, float] | None:
        """The ground that the middle pixel spans, down and across, if that is known."""
        placed = self.georeference and self.georeference.pixel_size_m(self.width / 2, self.height / 2)
        return placed or self.stated_size_m

    def may_have_data(self, rows: slice, columns: slice) -> bool:
        """False for a window that is known to be empty without reading it."""
        return True

    def read(self, rows: slice, columns: slice) -> tuple[Floats, Booleans | None]:
        """Grey values, and where there is data (None: everywhere). Values in holes are finite."""
        values, present = self._read(rows, columns)
        if self._background is not None:
            inside = values != np.float32(self._background)
            present = inside if present is None else present & inside
        return values, None if present is None or present.all() else present

    def _read(self, rows: slice, columns: slice) -> tuple[Floats, Booleans | None]:
        raise NotImplementedError

    def find_background(self) -> None:
        """For a file that declares no no-data: mosaicking programs fill the corners with black or white."""
        if min(self.height, self.width) < 2 * _CORNER:
            return
        ends = [(slice(0, _CORNER), slice(size - _CORNER, size)) for size in (self.height, self.width)]
        corners = [self._read(rows, columns)[0] for rows in ends[0] for columns in ends[1]]
        fills = [float(corner[0, 0]) for corner in corners if np.ptp(corner) == 0]
        for fill in fills:
            if fills.count(fill) >= 2 and not 0 < fill < 0.999:
                self._background = fill
                self.warnings.append(
                    "the image declares no no-data value, so the plain shade in its corners is taken as one"
                )
                return


class PictureRaster(Raster):
    """A picture that was decoded whole."""

    def __init__(self, picture: Picture) -> None:
        super().__init__(*picture.pixels.shape[:2])
        self._picture = picture

    def _read(self, rows: slice, columns: slice) -> tuple[Floats, Booleans | None]:
        present = self._picture.present
        grey = Picture(self._picture.pixels[rows, columns]).grey()
        return grey, None if present is None else present[rows, columns]


class ByteRaster(Raster):
    """8-bit grey in which 0 is no data. Subclasses give `pixels`."""

    def pixels(self, rows: slice, columns: slice) -> NDArray[np.uint8]:
        raise NotImplementedError

    def _read(self, rows: slice, columns: slice) -> tuple[Floats, Booleans | None]:
        pixels = self.pixels(rows, columns)
        return pixels / np.float32(255), pixels > 0


def windows(shape: tuple[int, int], size: tuple[int, int]) -> Iterator[Window]:
    """The rows and columns of the windows of this size that cover an image, in reading order."""
    for top in range(0, shape[0], size[0]):
        for left in range(0, shape[1], size[1]):
            yield slice(top, min(top + size[0], shape[0])), slice(left, min(left + size[1], shape[1]))


def overlap(one: Window, other: Window) -> tuple[Window, Window]:
    """The part that two windows of an image share, counted from the corner of each."""
    ends = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(one, other, strict=True)]

    def within(window: Window) -> Window:
        rows, columns = (
            slice(*(end - span.start for end in pair)) for span, pair in zip(window, ends, strict=True)
        )
        return rows, columns

    return within(one), within(other)


def blocks_under(window: Window, size: tuple[int, int]) -> Iterator[tuple[int, int]]:
    """The top left corners of the blocks of this size that a window touches."""
    rows, columns = window
    return product(
        range(rows.start // size[0] * size[0], rows.stop, size[0]),
        range(columns.start // size[1] * size[1], columns.stop, size[1]),
    )


def as_pictures(tiles: Floats, present: Booleans | None) -> Floats:
    """Tiles (n, height, width) on the scale that `read_picture` gives each when it is a file of its own."""
    if tiles.min() >= 0 and tiles.max() <= 1:
        return tiles
    if present is not None:
        tiles = np.where(present, tiles, np.float32(0))
    tiles = tiles - np.minimum(tiles.min(axis=(1, 2), keepdims=True), 0)
    whites = brightest = tiles.max(axis=(1, 2), keepdims=True)
    for white in _USUAL_WHITES:
        whites = np.where(brightest <= white, np.float32(white), whites)
    return np.asarray(tiles / whites)
