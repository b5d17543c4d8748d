"""The cells of a map, and the tile that is judged for each."""

from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.errors import InputError, LimitError, UsageError
from fieldsense.seabed.options import SeabedOptions

MOST_CELLS = 10_000_000
# Overlap multiplies the work. This is a 20,000-pixel square at a step of a quarter of a tile.
_MOST_DESCRIBED_PIXELS = 6_400_000_000
_USUAL_TILE = 64
# By default tiles overlap by half, unless that would describe more pixels than this.
_MOST_PIXELS_FOR_OVERLAP = 400_000_000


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
