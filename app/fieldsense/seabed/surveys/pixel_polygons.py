"""Polygons in an image's pixels, to and from the files that training and a GIS read."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fieldsense.media.raster.files import open_raster
from fieldsense.media.raster.position import WGS_84, Georeference, transformed
from fieldsense.seabed.surveys.polygons import labelled_outlines

Rings: TypeAlias = Sequence[Sequence[Sequence[float]]]
"""A polygon's outline and then its holes, as points of (x, y) in pixels."""


def read_polygons(polygons: Path, image: Path, label_field: str | None = None) -> list[tuple[str, Rings]]:
    """Each labelled polygon of a shapefile, GeoPackage or GeoJSON, in the pixels of `image`."""
    with open_raster(image) as raster:
        labels, outlines, _ = labelled_outlines(polygons, raster, label_field)
    return [
        (label, [_opened(ring) for ring in rings])
        for label, outline in zip(labels, outlines, strict=True)
        for rings in outline
    ]


def write_polygons(image: Path, shapes: Sequence[tuple[str, Rings]]) -> bytes:
    """GeoJSON that lies on `image`, in a GIS and in training. It is in degrees if the image has a CRS."""
    with open_raster(image) as raster:
        place = raster.georeference
    features = [
        {
            "type": "Feature",
            "properties": {"label": label},
            "geometry": {"type": "Polygon", "coordinates": [_placed(ring, place) for ring in rings]},
        }
        for label, rings in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _opened(ring: Sequence[Sequence[float]]) -> list[list[float]]:
    points = [list(point) for point in ring]
    while len(points) > 1 and points[-1] == points[0]:
        points.pop()
    return points


def _placed(ring: Sequence[Sequence[float]], place: Georeference | None) -> Any:
    points = np.array([*_opened(ring), ring[0]], float)
    if place is None:
        return (points * (1, -1)).tolist()
    points = np.column_stack(place.to_map(*points.T))
    return (transformed(points, place.crs, WGS_84) if place.crs else points).tolist()
