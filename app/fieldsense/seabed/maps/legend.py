"""The classes of a map: their values, colours and areas."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Floats
from fieldsense.seabed.maps.cells import UNKNOWN, Cells
from fieldsense.seabed.maps.grid import Grid

if TYPE_CHECKING:
    from fieldsense.media.raster.position import Georeference

# Okabe and Ito's seven colours, then five of Paul Tol's muted set: both were made for colour-blind readers.
_COLOURS = (
    *("#e69f00", "#0072b2", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#882255", "#999933", "#117733", "#ddcc77"),
)
_UNKNOWN_COLOUR = "#999999"


class LegendClass(TypedDict):
    label: str
    value: int
    colour: str
    pixels: int
    area: float
    share: float
    confidence: float | None


def legend(labels: Sequence[str], cells: Cells, pixel_areas: Floats | float) -> list[LegendClass]:
    """Every label, then unknown. `pixel_areas` broadcasts against the cells."""
    pixels, areas, confidences = (
        np.bincount(cells.values.ravel(), (cells.pixels * weight).ravel(), minlength=256)
        for weight in (1, pixel_areas, cells.confidences)
    )
    return [
        LegendClass(
            label=label,
            value=value,
            colour=_colour(value),
            pixels=int(pixels[value]),
            area=float(areas[value]),
            share=float(areas[value] / areas.sum()),
            confidence=float(confidences[value] / pixels[value])
            if pixels[value] and value != UNKNOWN
            else None,
        )
        for value, label in (*enumerate(labels, 1), (UNKNOWN, "unknown"))
    ]


def ground_areas_m2(georeference: "Georeference", grid: Grid) -> Floats | None:
    """A pixel's area in each row of cells, shape (rows, 1), or None where the CRS does not say."""
    rows = (np.arange(grid.shape[0]) + 0.5) * grid.step
    areas = georeference.pixel_areas_m2(np.full(len(rows), grid.width / 2), rows)
    return None if areas is None else areas[:, None]


def channels(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def _colour(value: int) -> str:
    """Past twelve classes the colours come round again, darker each time."""
    if value == UNKNOWN:
        return _UNKNOWN_COLOUR
    turn, place = divmod(value - 1, len(_COLOURS))
    return "#" + bytes(round(each / (1 + turn / 2)) for each in channels(_COLOURS[place])).hex()
