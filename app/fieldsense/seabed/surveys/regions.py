"""The labelled areas of a survey image, on a lattice coarse enough to hold whole, and their tiles."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fieldsense.arrays import Integers
from fieldsense.errors import UsageError
from fieldsense.media.raster.base import Raster, windows

PITCH = 4
"""Pixels between the lattice's points. Each stands for a square, and lies near its middle."""
POINTS = slice(PITCH // 2, None, PITCH)
WINDOW = (512, 4096)
_SIDES = (64, 48, 32, 24, 16)
_ENOUGH_TILES = 20
_MOST_TILES_A_CLASS = 250
_BLOCKS = 16
_FEWEST_TILES_ACROSS_BLOCK = 3


@dataclass
class Regions:
    """`lattice` is 0 where nothing is labelled, and otherwise counts from 1 into `labels`."""

    lattice: NDArray[np.uint16]
    labels: list[str]
    are_polygons: bool
    warnings: list[str] = field(default_factory=list)
    pixel_size_m: tuple[float, float] | None = None
    scale: tuple[float, float] = (1, 1)
    """A pixel's size, down and across, in pixels of the training set."""

    def own_side(self, side: int) -> int:
        """The side in this image's pixels of a training tile."""
        return max(2, round(side / math.sqrt(math.prod(self.scale)) / PITCH)) * PITCH

    def clear_holes(self, raster: Raster) -> None:
        """Take the label off wide holes. Lone pixels without data do not spoil a tile."""
        for rows, columns in windows(raster.shape, WINDOW):
            part = self.lattice[lattice_window(rows, columns)]
            if part.any() and (present := raster.read(rows, columns)[1]) is not None:
                down, across = part.shape
                squares = present[: down * PITCH, : across * PITCH].reshape(down, PITCH, across, PITCH)
                part[2 * squares.sum(axis=(1, 3)) < PITCH**2] = 0

    def pure_tiles(self, side: int) -> Integers:
        """Rows of (top, left, region) for the tiles, half a side apart, that lie wholly in one region."""
        points = self.own_side(side) // PITCH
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


def lattice_window(rows: slice, columns: slice) -> tuple[slice, slice]:
    return np.s_[rows.start // PITCH : rows.stop // PITCH, columns.start // PITCH : columns.stop // PITCH]


class TilePlace(NamedTuple):
    survey: int
    top: int
    left: int
    label: str
    group: str
    """Within its survey."""


def choose_tiles(regions: Sequence[Regions], side: int | None) -> tuple[int, list[TilePlace], str]:
    """The side, the tiles, and what they are grouped by."""
    sides = (side,) if side else _SIDES
    counts = {each: _counts(regions, each) for each in sides}
    if len(counts[sides[-1]]) < 2:
        raise UsageError(
            f"training needs two labels or more whose areas hold a tile of {sides[-1]} x {sides[-1]} pixels, "
            f"and found {', '.join(map(repr, counts[sides[-1]])) or 'none'}"
        )
    # Larger tiles are classified better, so take the largest of which there are enough. A class that is
    # scarce at every size does not shrink the tiles of the others.
    wanted = {
        label: _ENOUGH_TILES if count >= _ENOUGH_TILES else 0 for label, count in counts[sides[-1]].items()
    }
    if sum(map(bool, wanted.values())) < 2:
        wanted = counts[sides[-1]]
    side = next(
        each for each in sides if all(counts[each][label] >= least for label, least in wanted.items())
    )

    tiles = {index: found for index, each in enumerate(regions) if len(found := each.pure_tiles(side))}
    if len(tiles) > 1:
        grouped_by = "survey image"
        groups = {index: np.zeros(len(found), int) for index, found in tiles.items()}
    else:
        [(index, found)] = tiles.items()
        grouped_by, own = _groups_within(regions[index], found, regions[index].own_side(side))
        tiles, groups = {index: found[own >= 0]}, {index: own[own >= 0]}
    places = [
        TilePlace(index, top, left, regions[index].labels[region - 1], str(group))
        for index, found in tiles.items()
        for (top, left, region), group in zip(found.tolist(), groups[index].tolist(), strict=True)
    ]
    return side, _thinned(places), grouped_by


def _counts(regions: Sequence[Regions], side: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    for each in regions:
        for region, count in zip(*np.unique(each.pure_tiles(side)[:, 2], return_counts=True), strict=True):
            counts[each.labels[region - 1]] += int(count)
    return counts


def _groups_within(regions: Regions, tiles: Integers, side: int) -> tuple[str, Integers]:
    """Groups that share no pixel. A tile that straddles two blocks gets -1."""
    polygons = Counter(regions.labels[region - 1] for region in np.unique(tiles[:, 2]))
    if regions.are_polygons and min(polygons.values()) > 1:
        return "polygon", tiles[:, 2]
    corners = tiles[:, :2] - tiles[:, :2].min(axis=0)
    stride = side // PITCH // 2 * PITCH
    across = math.sqrt(np.prod(corners.max(axis=0) + side) / _BLOCKS)
    block = math.ceil(max(across, _FEWEST_TILES_ACROSS_BLOCK * side) / stride) * stride
    first, last = corners // block, (corners + side - 1) // block
    numbers = first[:, 0] * (first[:, 1].max() + 1) + first[:, 1]
    return f"spatial block of {block} pixels", np.where((first == last).all(axis=1), numbers, -1)


def _thinned(places: list[TilePlace]) -> list[TilePlace]:
    """At most so many of a class, taken from its groups in turn, so that small groups keep all of theirs."""
    taken: Counter[tuple[str, int, str]] = Counter()
    turns = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(places)).tolist():
        place = places[index]
        key = place.label, place.survey, place.group
        if taken[key] < _MOST_TILES_A_CLASS:
            taken[key] += 1
            turns[place.label].append((taken[key], place))
    return [
        place
        for each in turns.values()
        for _, place in sorted(each, key=lambda turn: turn[0])[:_MOST_TILES_A_CLASS]
    ]
