"""Read polygons and their attributes from a shapefile, GeoJSON or a GeoPackage."""

import codecs
import io
import json
import re
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapefile
from rasterio.crs import CRS

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.media.raster.files import companion
from fieldsense.media.raster.position import WGS_84, read_projection

_SQLITE = b"SQLite format 3\0"
_DAMAGE = (RuntimeError, ValueError, LookupError, TypeError, AttributeError, struct.error)


class Shape(NamedTuple):
    polygons: list[list[Floats]]
    """Each is an outer ring and its holes, with the shape (points, 2)."""
    attributes: Mapping[str, Any]


class Layer(NamedTuple):
    shapes: list[Shape]
    crs: CRS | None
    """None where the file does not say, which is taken as the image's own."""


def read_layer(path: Path) -> Layer:
    """A file whose suffix names no other format is read as GeoJSON."""
    try:
        match path.suffix.lower():
            case ".shp":
                return _shapefile(path)
            case ".gpkg":
                return _geopackage(path)
        return _geojson(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{error.filename or path} cannot be read: {error.strerror}") from None
    except (*_DAMAGE, shapefile.ShapefileException) as error:
        raise _damaged(path, error) from None


def _shapefile(path: Path) -> Layer:
    table, page, projection = (companion(path, suffix) for suffix in (".dbf", ".cpg", ".prj"))
    if table is None:
        raise UsageError(f"{path.name} has no .dbf beside it, which holds its labels")
    encoding = _code_page(page) if page else "utf-8"
    # Given a name, pyshp would also take it for a URL or an archive.
    reader = shapefile.Reader(
        shp=io.BytesIO(path.read_bytes()), dbf=io.BytesIO(table.read_bytes()), encoding=encoding
    )
    rows = zip(reader.iterShapes(), reader.iterRecords(deleted_as_None=True), strict=True)
    shapes = _shapes((shape.__geo_interface__, row.as_dict()) for shape, row in rows if row and shape.points)
    return Layer(shapes, None if projection is None else read_projection(projection))


def _code_page(path: Path) -> str:
    """ArcGIS writes a Windows code page as 1252, ANSI 1252 or OEM 866, and ISO 8859-1 as 88591."""
    stated = path.read_text("utf-8-sig", errors="replace").strip("\0 \t\r\n")
    name = re.sub(r"^(?:ANSI|OEM|CP|windows)?[ -]?(?=\d+$)", "cp", stated, flags=re.IGNORECASE)
    name = re.sub(r"^(?:cp)?(?:8859[-_ ]?|2859)(?=\d+$)", "iso8859-", name)
    try:
        return codecs.lookup(name or "utf-8").name
    except (LookupError, ValueError):
        raise UsageError(
            f"{path.name} names the encoding {stated[:40]!r}, which is unknown: write UTF-8 or 1252 in it"
        ) from None


def _geopackage(path: Path) -> Layer:
    import pyogrio
    from pyogrio import raw

    with path.open("rb") as file:
        # GDAL picks a driver by the content, and some drivers would open other files.
        if file.read(len(_SQLITE)) != _SQLITE:
            raise ValueError("it is no GeoPackage")
    names = [
        name
        for name, kind in pyogrio.list_layers(path)
        if kind and "Point" not in kind and "Line" not in kind
    ]
    if len(names) != 1:
        raise UsageError(f"{path.name} has {len(names)} layers of polygons; training needs a file with one")
    facts, _, geometries, columns = raw.read(path, layer=names[0], force_2d=True)
    raw.write(
        text := io.BytesIO(),
        geometries,
        columns,
        facts["fields"],
        driver="GeoJSON",
        geometry_type="Unknown",
        crs=facts["crs"],
    )
    return Layer(
        _geojson(text.getvalue()).shapes, CRS.from_user_input(facts["crs"]) if facts["crs"] else None
    )


def _geojson(content: bytes) -> Layer:
    document = json.loads(content)
    listed = document["features"] if document["type"] == "FeatureCollection" else [document]
    shapes = _shapes((feature["geometry"], feature.get("properties") or {}) for feature in listed)
    # Only the code is taken from a named CRS: GDAL would fetch a name that is a URL.
    name = ((document.get("crs") or {}).get("properties") or {}).get("name", "")
    if code := re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE):
        return Layer(shapes, CRS.from_epsg(int(code[1])))
    # The standard says degrees, but programs also write the image's own coordinates without saying so.
    degrees = all((np.abs(polygon[0]) <= (360, 90)).all() for shape in shapes for polygon in shape.polygons)
    return Layer(shapes, WGS_84 if degrees else None)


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
