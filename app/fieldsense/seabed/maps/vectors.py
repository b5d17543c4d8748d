"""A map as polygons, in GeoJSON or a GeoPackage."""

import io
import struct
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from affine import Affine
from pyogrio import raw
from rasterio import features
from scipy import ndimage

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.position import Georeference
from fieldsense.seabed.maps.cells import Cells
from fieldsense.seabed.maps.drawing import LegendClass

_WKB_POLYGON = struct.Struct("<BII")
_FIELDS = ("label", "confidence", "area", "area_unit")
# A GIS draws an image that has no position below the x axis.
_IN_PIXELS = Georeference(None, Affine.scale(1, -1))

warnings.filterwarnings("ignore", "'crs' was not provided")


def polygon_file(
    format: str,
    cells: Cells,
    classes: Sequence[LegendClass],
    georeference: Georeference | None,
    pixel_areas: Floats | float,
    area_unit: str,
) -> bytes:
    """A polygon for each patch of one class. GeoJSON is in degrees, and "gpkg" in the map's own CRS."""
    patches = np.zeros(cells.grid.shape, np.int32)
    labels = [""]
    for entry in classes:
        if entry["pixels"]:
            check_abandoned()
            numbers, count = ndimage.label(own := cells.values == entry["value"])
            patches[own] = numbers[own] + len(labels) - 1
            labels += [entry["label"]] * count
    _, areas, confidences = cells.totals(patches, pixel_areas, len(labels))
    place = georeference or _IN_PIXELS
    shapes = {
        int(number): _wkb(shape["coordinates"], cells, place)
        for shape, number in features.shapes(patches, patches > 0, connectivity=4)
    }
    order = np.array(sorted(shapes))
    columns = [
        np.array(labels, object)[order],
        np.where(confidences > 0, confidences.round(4), np.nan)[order],
        areas[order].round(4),
        np.full(len(order), area_unit, object),
    ]
    settings: dict[str, Any] = {"driver": "GPKG", "dataset_options": {"VERSION": "1.2"}}
    if format == "geojson":
        standard = {"RFC7946": "YES", "COORDINATE_PRECISION": 8}
        settings = {"driver": "GeoJSON", "layer_options": standard if place.crs else {}}
    geometries = np.array([shapes[number] for number in order.tolist()], object)
    crs = place.crs.to_wkt() if place.crs else None
    raw.write(
        file := io.BytesIO(),
        geometries,
        columns,
        _FIELDS,
        layer="seabed",
        geometry_type="Polygon",
        crs=crs,
        **settings,
    )
    return file.getvalue()


def _wkb(rings: Sequence[Any], cells: Cells, place: Georeference) -> bytes:
    """Well-known binary, from rings of cell corners. The last cells may reach beyond the image."""
    grid, parts = cells.grid, [_WKB_POLYGON.pack(1, 3, len(rings))]
    for ring in rings:
        pixels = np.minimum(np.array(ring) * grid.step, (grid.width, grid.height))
        parts += [
            struct.pack("<I", len(ring)),
            np.column_stack(place.to_map(*pixels.T)).astype("<f8").tobytes(),
        ]
    return b"".join(parts)
