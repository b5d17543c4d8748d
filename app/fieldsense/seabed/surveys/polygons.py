"""Labelled polygons, laid on a survey image's pixels."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from affine import Affine
from rasterio import features

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.media.raster.base import Raster
from fieldsense.media.raster.position import transformed
from fieldsense.seabed.surveys.regions import PITCH, Regions
from fieldsense.seabed.surveys.vectors import Layer, Shape, read_layer

Outline: TypeAlias = list[list[Any]]
"""A shape's polygons, each with rings of (column, row)."""

_USUAL_FIELDS = ("label", "class", "sediment", "substrate", "seabed", "habitat")
_MOST_POLYGONS = np.iinfo(np.uint16).max


def labelled_outlines(
    path: Path, raster: Raster, label_field: str | None
) -> tuple[list[str], list[Outline], list[str]]:
    """The labels of the shapes at `path`, their outlines on the raster, and warnings."""
    layer = read_layer(path)
    if not 0 < len(layer.shapes) <= _MOST_POLYGONS:
        raise UsageError(
            f"{path.name} has {len(layer.shapes):,} polygons; training takes 1 to {_MOST_POLYGONS:,}"
        )
    field = _label_field(path, layer.shapes, label_field)
    labelled = [(shape, _label(shape.attributes.get(field))) for shape in layer.shapes]
    # A scan's own polygons may be corrected and learnt from, and it calls some unknown.
    labelled = [(shape, label) for shape, label in labelled if label and label != "unknown"]
    if not labelled:
        raise UsageError(f"every polygon of {path.name} is unknown: label some")
    left_out = len(layer.shapes) - len(labelled)
    warnings = (
        [f"{left_out} polygons of {path.name} are left out: their {field} is empty or unknown"]
        if left_out
        else []
    )
    return (
        [label for _, label in labelled],
        _in_pixels(path, layer, [shape for shape, _ in labelled], raster),
        warnings,
    )


def polygon_regions(path: Path, raster: Raster, label_field: str | None) -> Regions:
    """The areas that the polygons at `path` label, by their attribute `label_field` or a usual one."""
    labels, outlines, warnings = labelled_outlines(path, raster, label_field)
    # Large ones go first, so that a patch that was drawn on top of its surroundings stays.
    order = sorted(range(len(outlines)), key=lambda index: -_extent(outlines[index]))
    shapes = [({"type": "MultiPolygon", "coordinates": outlines[index]}, index + 1) for index in order]
    lattice = np.zeros(np.floor_divide(raster.shape, PITCH), np.uint16)
    if lattice.size:
        features.rasterize(shapes, out=lattice, transform=Affine.scale(PITCH))
    if not lattice.any():
        raise UsageError(f"no polygon of {path.name} lies on its image: check the coordinate system of both")
    return Regions(lattice, labels, are_polygons=True, warnings=warnings)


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


def _in_pixels(path: Path, layer: Layer, shapes: Sequence[Shape], raster: Raster) -> list[Outline]:
    rings = [ring for shape in shapes for polygon in shape.polygons for ring in polygon]
    points = _placed(path, layer, np.concatenate(rings), raster)
    moved = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
    return [[[next(moved).tolist() for _ in polygon] for polygon in shape.polygons] for shape in shapes]


def _placed(path: Path, layer: Layer, points: Floats, raster: Raster) -> Floats:
    x, y = points.T
    place = raster.georeference
    if place is None:
        # A GIS draws an image that has no position below the x axis.
        return np.column_stack([x, -y if y.min() + y.max() < 0 else y])
    if layer.crs and place.crs and layer.crs != place.crs:
        try:
            x, y = transformed(points, layer.crs, place.crs).T
        except UsageError:
            raise UsageError(
                f"the polygons of {path.name} cannot be moved onto its image: check their coordinate system"
            ) from None
    return np.column_stack(place.to_pixels(x, y))


def _extent(polygons: Outline) -> float:
    return float(np.prod(np.ptp(np.concatenate([polygon[0] for polygon in polygons]), axis=0)))
