"""Where a raster lies on the Earth, and how much ground its pixels cover."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine, loadsw
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import CRSError, RasterioError
from rasterio.transform import from_gcps

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, UsageError

# rasterio lets some of GDAL's errors through as they are, and has no public name for their class.
GDAL_ERRORS = (RasterioError, CPLE_BaseError, ValueError)
WGS_84 = CRS.from_epsg(4326)

# WGS 84. Other ellipsoids in use change an area by under 0.03 %.
_EQUATORIAL_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
_LARGEST_COORDINATE = 1e12
# A file's own CRS may name grid files, which PROJ would open. Numbers and these parameters name none.
_SAFE_PARAMETERS = ("proj", "ellps", "datum", "units", "axis", "pm")
# Within this of the truth, as in UTM, the grid's own measure is the one that a surveyor expects.
_GRID_TOLERANCE = 0.0025
# A UTM zone is often kept for a survey in the next one, and a national grid for one off its coast.
_NEAR_DEGREES = 6


@dataclass(frozen=True)
class Georeference:
    """`transform` takes (column, row) to (x, y). It only approximates `control_points`, if there are any."""

    crs: CRS | None
    transform: Affine
    control_points: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if not (np.abs(self.transform[:6]) < _LARGEST_COORDINATE).all() or self.transform.is_degenerate:
            raise InputError(
                "the image's position is damaged: its size or place is impossible", "invalid_position"
            )

    @classmethod
    def from_control_points(cls, crs: CRS | None, points: Sequence[Any]) -> "Georeference | None":
        transform = from_gcps(points)
        return None if len(points) < 3 or transform.is_degenerate else cls(crs, transform, points)

    def to_map(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The x and y of these places in the image."""
        return _applied(self.transform, columns, rows)

    def to_pixels(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The columns and rows of these places on the map."""
        return _applied(~self.transform, x, y)

    def bounds(self, height: int, width: int) -> list[float]:
        """West, south, east and north, in the units of the CRS."""
        x, y = self.to_map(np.array([0.0, width, 0, width]), np.array([0.0, 0, height, height]))
        return [float(each) for each in (x.min(), y.min(), x.max(), y.max())]

    def pixel_areas_m2(self, columns: Floats, rows: Floats) -> Floats | None:
        """The ground under the pixels at these places, shape (n,). None where the CRS does not say."""
        sides = self._pixel_sides_m(columns, rows)
        return None if sides is None else np.linalg.norm(np.cross(*sides), axis=-1)

    def pixel_size_m(self, column: float, row: float) -> tuple[float, float] | None:
        """The ground that the pixel here spans, down and across. None where the CRS does not say."""
        if (sides := self._pixel_sides_m(np.array([column]), np.array([row]))) is None:
            return None
        down, across = np.linalg.norm(sides[:, 0], axis=-1).tolist()
        return down, across

    def _pixel_sides_m(self, columns: Floats, rows: Floats) -> Floats | None:
        """Each pixel's downward and rightward side as vectors, shape (2, n, 3)."""
        if not self.crs or not (self.crs.is_geographic or self.crs.is_projected):
            return None
        x, y = self.to_map(np.r_[columns, columns, columns + 1], np.r_[rows, rows + 1, rows])
        with np.errstate(invalid="ignore"):
            corners = _on_ellipsoid(*_radians(self.crs, x, y)).reshape(3, -1, 3)
        sides = corners[1:] - corners[0]
        if self.crs.is_geographic:
            return sides if np.isfinite(sides).all() else None
        a, b, _, d, e, _ = self.transform[:6]
        on_grid = np.broadcast_to(
            self.crs.units_factor[1] * np.array([[[b, e, 0]], [[a, d, 0]]]), sides.shape
        )
        stretch = np.linalg.norm(sides, axis=-1) / np.linalg.norm(on_grid, axis=-1)
        stretched = np.isfinite(stretch).all() and np.abs(stretch**2 - 1).max() > _GRID_TOLERANCE
        return sides if stretched else on_grid


def transformed(points: Floats, source: CRS, target: CRS) -> Floats:
    """Points (n, 2) in another CRS. NaN stays NaN."""
    known, moved = np.isfinite(points).all(axis=1), np.full(points.shape, np.nan)
    try:
        moved[known] = np.transpose(warp.transform(source, target, *points[known].T))
    except GDAL_ERRORS:
        moved[:] = np.nan
    if not np.isfinite(moved[known]).all():
        raise UsageError(
            f"positions cannot be converted from {source} to {target}: check the coordinate system"
        )
    return moved


def is_meant_for(crs: CRS, longitude: float, latitude: float) -> bool:
    """Whether a place is in or near the area that a CRS is published for. True if it states none."""
    boxes = re.findall(r"BBOX\[([^\]]+)\]", crs.to_wkt(version="WKT2_2019"))
    for south, west, north, east in (map(float, box.split(",")) for box in boxes):
        # An area may span the 180th meridian.
        width = (east - west) % 360 or 360
        if south - _NEAR_DEGREES <= latitude <= north + _NEAR_DEGREES and (
            (longitude - west + _NEAR_DEGREES) % 360 <= width + 2 * _NEAR_DEGREES
        ):
            return True
    return not boxes


def read_world_file(world: Path) -> Affine:
    try:
        return loadsw(world.read_text("utf-8-sig").replace(",", "."))
    except ValueError:
        raise InputError(
            f"{world.name} is not a world file: it must hold six numbers", "invalid_position"
        ) from None


def read_projection(path: Path) -> CRS:
    try:
        return CRS.from_wkt(path.read_text("utf-8-sig", errors="replace"))
    except CRSError:
        raise InputError(
            f"{path.name} does not hold a coordinate system as WKT", "invalid_position"
        ) from None


def _applied(transform: Affine, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    a, b, c, d, e, f = transform[:6]
    return a * x + b * y + c, d * x + e * y + f


def _radians(crs: CRS, x: Floats, y: Floats) -> Floats:
    """Longitudes and latitudes on the CRS's own datum, shape (2, n). NaN where it cannot be inverted."""
    if crs.is_geographic:
        return np.asarray(np.array([x, y]) * crs.units_factor[1])
    try:
        parameters = crs.to_dict().items()
        safe = {
            key: value for key, value in parameters if key in _SAFE_PARAMETERS or not isinstance(value, str)
        }
        datum = {key: safe[key] for key in ("ellps", "datum", "pm", "a", "b", "rf", "R") if key in safe}
        return np.asarray(
            np.radians(warp.transform(CRS.from_dict(safe), CRS.from_dict(proj="longlat", **datum), x, y))
        )
    except GDAL_ERRORS:
        return np.full((2, len(x)), np.nan)


def _on_ellipsoid(longitudes: Floats, latitudes: Floats) -> Floats:
    """Earth-centred coordinates in metres, shape (n, 3). They have no seam at a pole or the date line."""
    radii = _EQUATORIAL_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2)
    from_axis, north = radii * np.cos(latitudes), radii * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitudes)
    return np.column_stack([from_axis * np.cos(longitudes), from_axis * np.sin(longitudes), north])
