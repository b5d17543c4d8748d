"""Lay survey lines on one north-up grid. Where they overlap, the better view wins."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import LimitError
from fieldsense.media.raster.base import ByteRaster, blocks_under, overlap
from fieldsense.media.raster.position import Georeference, transformed
from fieldsense.seabed.xtf.navigation import Track

_BLOCK = 128
_MOST_PIXELS = 1_600_000_000
_MOST_COVERED_PIXELS = 200_000_000
_LONGEST_SIDE = 1_000_000
_ROUND_SIZES = [digits * 10.0**power for power in range(-3, 2) for digits in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5)]
_MOST_COARSENING = 8
# A stretch of track is drawn as one quadrilateral while its corners stray less than this from the truth.
_TOLERANCE_M = 0.1
# The view is poor until the ground range is this many altitudes, and loses this share by the far end.
_STEEP_ALTITUDES, _FAR_LOSS = 1.5, 0.7


class Mosaic(ByteRaster):
    """Only the blocks that a line crosses take memory, so a long diagonal line costs no more than another.

    Args:
        tracks: those of all lines, in `frame`, with each one's greatest range in `ranges_m`.
        frame: the tracks' CRS, or None for metres on an unnamed grid.
        crs: the mosaic's CRS.
        pixel_m: the pixel size. Unless `exact`, it is rounded, and grows if the survey would not fit.
    """

    def __init__(
        self,
        tracks: Sequence[Track],
        ranges_m: Sequence[float],
        frame: CRS | None,
        crs: CRS | None,
        pixel_m: float,
        *,
        exact: bool,
    ) -> None:
        self._frame, self._crs = frame, crs
        pairs = list(zip(tracks, ranges_m, strict=True))
        edges = self._in_crs(
            np.concatenate(
                [each.points + side * reach * each.starboard for each, reach in pairs for side in (-1, 1)]
            )
        )
        low, high = np.nanmin(edges, axis=0), np.nanmax(edges, axis=0)
        middle = tracks[0].points[np.isfinite(tracks[0].points[:, 0])][:1]
        units = np.linalg.norm(self._in_crs(middle + np.eye(2)) - self._in_crs(middle), axis=0)
        if np.abs(units - 1).max() < 0.01:
            units = np.ones(2)
        swept = sum(2 * reach * np.nansum(steps_m(track)) for track, reach in pairs)
        self.pixel_m = _fitting_size(pixel_m, (high - low) / units, float(swept), exact=exact)
        size = self.pixel_m * units
        first, last = np.floor(low / size), np.floor(high / size) + 1
        super().__init__(int(last[1] - first[1]), int(last[0] - first[0]))
        transform = Affine(size[0], 0, first[0] * size[0], 0, -size[1], last[1] * size[1])
        self.georeference = self._place = Georeference(crs, transform)
        self.stated_size_m = self.pixel_m, self.pixel_m
        # Grey, and the quality of the view that gave it.
        self._blocks: dict[tuple[int, int], NDArray[np.uint8]] = {}

    def may_have_data(self, rows: slice, columns: slice) -> bool:
        return any(corner in self._blocks for corner in blocks_under((rows, columns), (_BLOCK, _BLOCK)))

    def pixels(self, rows: slice, columns: slice) -> NDArray[np.uint8]:
        pixels = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
        for top, left in blocks_under((rows, columns), (_BLOCK, _BLOCK)):
            if (block := self._blocks.get((top, left))) is not None:
                here, there = overlap((rows, columns), np.s_[top : top + _BLOCK, left : left + _BLOCK])
                pixels[here] = block[0][there]
        return pixels

    def add(
        self, image: NDArray[np.uint8], nadir: int, sample_m: float, altitudes_m: Floats, track: Track
    ) -> None:
        """Draw a corrected line (pings, samples). Its first `nadir` columns are port."""
        points = self._in_pixels(track.points)
        across = (self._in_pixels(track.points + track.starboard) - points) * sample_m
        reach = max(nadir, image.shape[1] - nadir)
        ends = np.hstack([points - reach * across, points + reach * across])
        ranges = np.abs(np.arange(image.shape[1]) - nadir + 0.5)
        for first, last in _stretches(ends, steps_m(track), max(0.5, _TOLERANCE_M / self.pixel_m)):
            check_abandoned()
            # On the outside of a turn the pings fan out, and on the inside they cross.
            swing = np.hypot(*(across[last] - across[first])) / (
                np.hypot(*(points[last] - points[first])) + 1e-6
            )
            steep = ranges * sample_m / (_STEEP_ALTITUDES * altitudes_m[first] + 1e-6)
            quality = np.minimum(steep, 1) * (1 - _FAR_LOSS * ranges / reach) / (1 + swing * ranges)
            stretch = _Stretch(points[[first, last]], across[[first, last]], nadir)
            self._draw(
                stretch, image[first : last + 1], (1 + 254 * quality).astype(np.uint8), ends[[first, last]]
            )

    def _draw(
        self, stretch: "_Stretch", image: NDArray[np.uint8], quality: NDArray[np.uint8], ends: Floats
    ) -> None:
        (left, top), (right, bottom) = (
            each(ends.reshape(4, 2), axis=0).astype(int) for each in (np.min, np.max)
        )
        corners = np.array(list(blocks_under(np.s_[top : bottom + 1, left : right + 1], (_BLOCK, _BLOCK))))
        for top, left in corners[stretch.touches(corners[:, ::-1] + _BLOCK / 2)].tolist():
            places, shares, samples = stretch.locate(left, top)
            seen = (samples >= 0) & (samples < image.shape[1])
            places, samples = places[seen], samples[seen].astype(np.intp)
            # The nearest sample: interpolation would smooth the texture more in some rows than in others.
            grey = image[np.rint(shares[seen] * (len(image) - 1)).astype(np.intp), samples]
            if not grey.any():
                continue
            if (top, left) not in self._blocks:
                self._blocks[top, left] = np.zeros((2, _BLOCK, _BLOCK), np.uint8)
            greys, qualities = self._blocks[top, left].reshape(2, -1)
            better = (grey > 0) & (quality[samples] > qualities[places])
            greys[places[better]], qualities[places[better]] = grey[better], quality[samples[better]]

    def _in_crs(self, points: Floats) -> Floats:
        return points if self._frame == self._crs else transformed(points, self._frame, self._crs)

    def _in_pixels(self, points: Floats) -> Floats:
        return np.column_stack(self._place.to_pixels(*self._in_crs(points).T))


class _Stretch:
    """The ground between two pings. `points` are their places in pixels, and `across` one sample's step."""

    def __init__(self, points: Floats, across: Floats, nadir: int) -> None:
        self._points, self._nadir = points, nadir
        self._sample = np.hypot(*across.T)
        self._across = across / self._sample[:, None]
        self._ahead = self._across[:, ::-1] * (1, -1)

    def touches(self, centres: Floats) -> NDArray[np.bool_]:
        """Whether each block with one of these centres may hold some of the ground."""
        ahead = ((centres[:, None] - self._points) * self._ahead).sum(axis=2)
        radius = _BLOCK / 2 * np.abs(self._ahead).sum(axis=1).max()
        return np.asarray((ahead.min(axis=1) <= radius) & (ahead.max(axis=1) >= -radius))

    def locate(self, left: int, top: int) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The flat places of a block's pixels between the pings, how far along each is, and its column."""
        x, y = (
            np.array([left, top])[:, None, None] - self._points.T[..., None] + np.arange(_BLOCK) + 0.5
        ).astype(np.float32)

        def projected(directions: Floats) -> Floats:
            dx, dy = directions.astype(np.float32).T[..., None]
            return np.asarray((y * dy)[:, :, None] + (x * dx)[:, None]).reshape(2, -1)

        ahead = projected(self._ahead)
        places = np.flatnonzero((ahead[0] >= 0) != (ahead[1] >= 0))
        before, after = ahead.take(places, axis=1)
        shares = before / (before - after)
        first, last = projected(self._across / self._sample[:, None]).take(places, axis=1)
        return places, shares, self._nadir + first + shares * (last - first)


def steps_m(track: Track) -> Floats:
    """From each ping to the next. NaN without a position, or over a pause in the logging."""
    steps = np.hypot(*np.diff(track.points, axis=0).T)
    usual = np.median(steps[np.isfinite(steps)]) if np.isfinite(steps).any() else 0
    return np.where(steps < 2 + 5 * usual, steps, np.nan)


def _stretches(ends: Floats, steps: Floats, tolerance: float) -> Iterator[tuple[int, int]]:
    """First and last pings of runs over which both ends of the swath (pings, 4) move evenly."""
    breaks = [-1, *np.flatnonzero(np.isnan(steps)).tolist(), len(steps)]
    waiting = [(before + 1, last) for before, last in pairwise(breaks) if last > before + 1]
    while waiting:
        first, last = waiting.pop()
        run = ends[first : last + 1]
        short = np.abs(run[-1] - run[0]).max() <= 2 * _BLOCK
        if len(run) == 2 or (
            short and np.abs(run - np.linspace(run[0], run[-1], len(run))).max() <= tolerance
        ):
            yield first, last
        else:
            waiting += [((first + last) // 2, last), (first, (first + last) // 2)]


def _fitting_size(pixel_m: float, extent_m: Floats, swept_m2: float, *, exact: bool) -> float:
    area = float(extent_m.prod())
    least = max(
        math.sqrt(area / _MOST_PIXELS),
        math.sqrt(min(area, swept_m2) / _MOST_COVERED_PIXELS),
        extent_m.max() / _LONGEST_SIDE,
    )
    if least > min(pixel_m * (1 if exact else _MOST_COARSENING), _ROUND_SIZES[-1]):
        raise LimitError(
            f"the lines span {extent_m[0] / 1000:,.1f} x {extent_m[1] / 1000:,.1f} km, too much for "
            f"pixels of {pixel_m:.2g} m: map fewer at a time, or give a pixel_size of {1.05 * least:.2g}"
        )
    if exact:
        return pixel_m
    rounded = max((size for size in _ROUND_SIZES if size <= 1.05 * pixel_m), default=0)
    return round(next(size for size in _ROUND_SIZES if size >= max(rounded, least)), 4)
