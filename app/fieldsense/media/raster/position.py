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
from fieldsense.errors import InputError

# rasterio lets some of GDAL's errors through as they are, and has no public name for their class.
GDAL_ERRORS = (RasterioError, CPLE_BaseError, ValueError)
# WGS 84. Other ellipsoids in use change an area by under 0.03 %.
_EQUATORIAL_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
_LARGEST_COORDINATE = 1e12
# A file's own CRS may name grid files, which PROJ would open. These parameters name none.
_SAFE_PARAMETER = re.compile("proj|a|b|R|ellps|lat_ts|k|k_0|x_0|y_0|units|to_meter")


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
        """The ground under the pixels at these places. None where the CRS does not say."""
        if not self.crs or not (self.crs.is_geographic or self.crs.is_projected):
            return None
        unit = self.crs.units_factor[1]
        cell = abs(self.transform.determinant) * unit**2
        x, y = self.to_map(columns, rows)
        if self.crs.is_geographic:
            areas = cell * _square_radian_m2(y * unit)
        elif self.crs.to_dict().get("proj") in ("merc", "webmerc"):
            areas = self._mercator_areas_m2(x, y)
        else:
            areas = np.full(x.shape, cell)
        return areas if (np.isfinite(areas) & (areas > 0)).all() else None

    def _mercator_areas_m2(self, x: Floats, y: Floats) -> Floats:
        """Mercator's metres are true at one latitude only: at 45 degrees its areas are double."""
        assert self.crs is not None
        plain = {key: value for key, value in self.crs.to_dict().items() if _SAFE_PARAMETER.fullmatch(key)}
        side = abs(self.transform.determinant) ** 0.5
        try:
            degrees = CRS.from_dict({**plain, "proj": "longlat"})
            longitudes, latitudes = np.radians(
                warp.transform(CRS.from_dict(plain), degrees, np.r_[0 * x, 0 * x + side], np.r_[y, y + side])
            ).reshape(2, 2, -1)
        except GDAL_ERRORS:
            return np.full(x.shape, np.nan)
        spans = np.diff(longitudes, axis=0)[0] * np.diff(latitudes, axis=0)[0]
        return np.asarray(np.abs(spans) * _square_radian_m2(latitudes[0]))


def from_world_file(world: Path, projection: Path | None) -> Georeference:
    try:
        transform = loadsw(world.read_text("utf-8-sig").replace(",", "."))
    except ValueError:
        raise InputError(
            f"{world.name} is not a world file: it must hold six numbers", "invalid_position"
        ) from None
    return Georeference(None if projection is None else read_projection(projection), transform)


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


def _square_radian_m2(latitudes: Floats) -> Floats:
    """The product of the ellipsoid's two radii of curvature and the cosine of the latitude."""
    squeeze = 1 - _ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2
    return np.asarray(_EQUATORIAL_RADIUS_M**2 * (1 - _ECCENTRICITY_SQUARED) * np.cos(latitudes) / squeeze**2)
