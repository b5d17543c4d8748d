"""Read labelled polygons from a shapefile or GeoJSON, and lay them on a survey image's pixels."""

import io
import json
import re
import struct
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapefile
from affine import Affine
from rasterio import features, warp
from rasterio.crs import CRS

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.media.raster.base import Raster
from fieldsense.media.raster.files import companion
from fieldsense.media.raster.position import GDAL_ERRORS, read_projection
from fieldsense.seabed.surveys.regions import PITCH, Regions

_WGS_84 = 4326
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error)
_USUAL_FIELDS = ("label", "class", "sediment", "substrate", "seabed", "habitat")
_MOST_POLYGONS = np.iinfo(np.uint16).max


class Shape(NamedTuple):
    polygons: list[list[Floats]]
    """Each is an outer ring and its holes, with the shape (points, 2)."""
    attributes: Mapping[str, Any]


class Layer(NamedTuple):
    shapes: list[Shape]
    crs: CRS | None
    """None where the file does not say, which is taken as the image's own."""


def read_layer(path: Path) -> Layer:
    try:
        return _shapefile(path) if path.suffix.lower() == ".shp" else _geojson(path)
    except OSError as error:
        raise UsageError(f"{error.filename or path} cannot be read: {error.strerror}") from None
    except (*_DAMAGE, shapefile.ShapefileException) as error:
        raise _damaged(path, error) from None


def _shapefile(path: Path) -> Layer:
    table, page, projection = (companion(path, suffix) for suffix in (".dbf", ".cpg", ".prj"))
    if table is None:
        raise UsageError(f"{path.name} has no .dbf beside it, which holds its labels")
    # ArcGIS writes a Windows code page as a bare number, or as "ANSI 1252".
    encoding = (page and page.read_text("utf-8-sig").strip().removeprefix("ANSI ")) or "utf-8"
    # Given a name, pyshp would also take it for a URL or an archive.
    reader = shapefile.Reader(
        shp=io.BytesIO(path.read_bytes()), dbf=io.BytesIO(table.read_bytes()), encoding=encoding
    )
    rows = zip(reader.iterShapes(), reader.iterRecords(deleted_as_None=True), strict=True)
    shapes = _shapes((shape.__geo_interface__, row.as_dict()) for shape, row in rows if row and shape.points)
    return Layer(shapes, None if projection is None else read_projection(projection))


def _geojson(path: Path) -> Layer:
    document = json.loads(path.read_bytes())
    listed = document["features"] if document["type"] == "FeatureCollection" else [document]
    shapes = _shapes((feature["geometry"], feature.get("properties") or {}) for feature in listed)
    # Only the code is taken from a named CRS: GDAL would fetch a name that is a URL.
    name = ((document.get("crs") or {}).get("properties") or {}).get("name", "")
    if code := re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE):
        return Layer(shapes, CRS.from_epsg(int(code[1])))
    # The standard says degrees, but programs also write the image's own coordinates without saying so.
    degrees = all((np.abs(polygon[0]) <= (360, 90)).all() for shape in shapes for polygon in shape.polygons)
    return Layer(shapes, CRS.from_epsg(_WGS_84) if degrees else None)


def _shapes(features: Iterable[tuple[Mapping[str, Any] | None, Mapping[str, Any]]]) -> list[Shape]:
    """Points and lines have no area, and are passed over."""
    shapes = []
    for geometry, attributes in features:
        if geometry and geometry["type"] in ("Polygon", "MultiPolygon"):
            listed = (
                geometry["coordinates"] if geometry["type"] == "MultiPolygon" else [geometry["coordinates"]]
            )
            polygons = [[_ring(ring) for ring in rings] for rings in listed if rings and len(rings[0]) >= 3]
            if polygons:
                shapes.append(Shape(polygons, dict(attributes)))
    return shapes


def _ring(points: Any) -> Floats:
    ring = np.array([(point[0], point[1]) for point in (*points, points[0])], float)
    if not np.isfinite(ring).all():
        raise ValueError("a coordinate is not a number")
    return ring


def _damaged(path: Path, error: Exception) -> UsageError:
    if "decode" in str(error).lower() and path.suffix.lower() == ".shp":
        return UsageError(
            f"the labels of {path.name} are not UTF-8: name their encoding in {path.stem}.cpg, such as 1252"
        )
    return UsageError(f"{path} is damaged or holds no polygons ({error}): export it again")


def polygon_regions(path: Path, raster: Raster, label_field: str | None) -> Regions:
    """The areas that the polygons at `path` label, by their attribute `label_field` or a usual one."""
    layer = read_layer(path)
    if not 0 < len(layer.shapes) <= _MOST_POLYGONS:
        raise UsageError(
            f"{path.name} has {len(layer.shapes):,} polygons; training takes 1 to {_MOST_POLYGONS:,}"
        )
    field = _label_field(path, layer.shapes, label_field)
    labelled = [(shape, label) for shape in layer.shapes if (label := _label(shape.attributes.get(field)))]
    outlines = _in_pixels(path, layer, [shape for shape, _ in labelled], raster)
    # Large ones go first, so that a patch that was drawn on top of its surroundings stays.
    order = sorted(range(len(outlines)), key=lambda index: -_extent(outlines[index]))
    shapes = [({"type": "MultiPolygon", "coordinates": outlines[index]}, index + 1) for index in order]
    lattice = np.zeros(np.floor_divide(raster.shape, PITCH), np.uint16)
    if lattice.size:
        features.rasterize(shapes, out=lattice, transform=Affine.scale(PITCH))
    if not lattice.any():
        raise UsageError(f"no polygon of {path.name} lies on its image: check the coordinate system of both")
    unlabelled = len(layer.shapes) - len(labelled)
    warnings = (
        [f"{unlabelled} polygons of {path.name} are left out: their {field} is empty"] if unlabelled else []
    )
    return Regions(lattice, [label for _, label in labelled], are_polygons=True, warnings=warnings)


def _label_field(path: Path, shapes: Sequence[Shape], asked: str | None) -> str:
    """The one asked for, or one with a usual name, or the only one that holds text."""
    values = [(name, value) for shape in shapes for name, value in shape.attributes.items() if _label(value)]
    names = list(dict.fromkeys(name for name, _ in values))
    wanted = _USUAL_FIELDS if asked is None else (asked.strip().casefold(),)
    matches = [name for name in names if name.casefold() in wanted]
    if asked is None and not matches:
        matches = list({name for name, value in values if isinstance(value, str)})
    if len(matches) == 1:
        return matches[0]
    problem = (
        "does not show which field holds the label" if asked is None else f"has no filled field {asked!r}"
    )
    raise UsageError(f"{path.name} {problem}: give --label-field, one of {', '.join(names) or '(none)'}")


def _label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (
        "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).replace("\0", " ").split()))
    )


def _in_pixels(path: Path, layer: Layer, shapes: Sequence[Shape], raster: Raster) -> list[list[list[Any]]]:
    """Each shape's polygons, with rings of (column, row)."""
    rings = [ring for shape in shapes for polygon in shape.polygons for ring in polygon]
    points = _placed(path, layer, np.concatenate(rings), raster)
    moved = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
    return [[[next(moved).tolist() for _ in polygon] for polygon in shape.polygons] for shape in shapes]


def _placed(path: Path, layer: Layer, points: Floats, raster: Raster) -> Floats:
    x, y = points.T
    place = raster.georeference
    if place is None:
        # A GIS draws an image that has no position below the x axis.
        return np.column_stack([x, -y if np.median(y) < 0 else y])
    if layer.crs and place.crs and layer.crs != place.crs:
        try:
            x, y = np.array(warp.transform(layer.crs, place.crs, x, y))
        except GDAL_ERRORS:
            raise UsageError(
                f"the polygons of {path.name} cannot be moved onto its image: check their coordinate system"
            ) from None
    return np.column_stack(place.to_pixels(x, y))


def _extent(polygons: list[list[Any]]) -> float:
    return float(np.prod(np.ptp(np.concatenate([polygon[0] for polygon in polygons]), axis=0)))
