"""A finished map, and the files that it is written as."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NotRequired, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from typing_extensions import TypedDict

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.media.raster.base import ByteRaster, Window
from fieldsense.media.spreadsheet import csv_lines
from fieldsense.seabed.maps import drawing
from fieldsense.seabed.maps.cells import Cells
from fieldsense.seabed.pings import SideScanFacts

if TYPE_CHECKING:
    from fieldsense.media.raster.position import Georeference


Basis: TypeAlias = Literal["model", "acoustic"]

# A PNG is held whole.
_MOST_PNG_PIXELS = 400_000_000


class MapReply(TypedDict):
    model: str
    version: str
    width: int
    height: int
    tile: int
    step: int
    crs: str | None
    bounds: list[float] | None
    pixel_size_m: list[float] | None
    """Down and across."""
    area_unit: str
    basis: Basis
    unknown_to_model: float
    """The share of the seabed that the model could not name."""
    classes: list[drawing.LegendClass]
    no_data_pixels: int
    sidescan: SideScanFacts | None
    warnings: list[str]
    preview: NotRequired[drawing.Preview]


@dataclass(frozen=True, kw_only=True)
class SeabedMap:
    """A map in memory. It does not need its source."""

    model: str
    version: str
    cells: Cells
    classes: list[drawing.LegendClass]
    basis: Basis
    unknown_to_model: float
    georeference: "Georeference | None"
    pixel_size_m: tuple[float, float] | None
    pixel_areas_m2: Floats | float | None
    """It broadcasts against the cells."""
    corrected: ByteRaster | None
    sidescan: SideScanFacts | None
    warnings: list[str]
    preview: bool

    @property
    def area_unit(self) -> str:
        return "pixels" if self.pixel_areas_m2 is None else "m2"

    @property
    def _aspect(self) -> float:
        down, across = self.pixel_size_m or (1, 1)
        return down / across if abs(down / across - 1) > 0.01 else 1

    @property
    def _whole(self) -> Window:
        return np.s_[0 : self.cells.grid.height, 0 : self.cells.grid.width]

    def values(self) -> NDArray[np.uint8]:
        """The class value of every pixel, shape (height, width), as in the GeoTIFF."""
        return self.cells.spread(self.cells.values, self._whole)

    def summary(self) -> MapReply:
        grid, place = self.cells.grid, self.georeference
        reply: MapReply = {
            "model": self.model,
            "version": self.version,
            "width": grid.width,
            "height": grid.height,
            "tile": grid.tile,
            "step": grid.step,
            "crs": place.crs.to_string() if place and place.crs else None,
            "bounds": place.bounds(grid.height, grid.width) if place else None,
            "pixel_size_m": list(self.pixel_size_m) if self.pixel_size_m else None,
            "area_unit": self.area_unit,
            "basis": self.basis,
            "unknown_to_model": self.unknown_to_model,
            "classes": self.classes,
            "no_data_pixels": grid.height * grid.width - sum(entry["pixels"] for entry in self.classes),
            "sidescan": self.sidescan,
            "warnings": self.warnings,
        }
        if self.preview:
            reply["preview"] = drawing.previews(self.cells, self.classes, self._aspect)
        return reply

    def render(self, format: str) -> bytes:
        """The content of the map's file in one of the scanner's formats."""
        match format:
            case "csv":
                return self._csv()
            case "geotiff":
                from fieldsense.seabed.maps.geotiff import map_geotiff

                made_by = f"{self.model} {self.version}"
                return map_geotiff(self.cells, self.classes, self.georeference, made_by)
            case "png":
                return drawing.png_bytes(
                    drawing.overlay(self.cells, self.classes, self._aspect, self.area_unit)
                )
            case "geojson" | "gpkg":
                from fieldsense.seabed.maps.vectors import polygon_file

                areas = 1 if self.pixel_areas_m2 is None else self.pixel_areas_m2
                return polygon_file(
                    format, self.cells, self.classes, self.georeference, areas, self.area_unit
                )
            case "corrected" | "backscatter":
                return self._corrected(format)
        return (json.dumps(self.summary(), allow_nan=False) + "\n").encode()

    def _csv(self) -> bytes:
        rows = [
            {
                **entry,
                "area": round(entry["area"], 4),
                "area_unit": self.area_unit,
                "share": round(entry["share"], 6),
                "confidence": entry["confidence"] and round(entry["confidence"], 4),
            }
            for entry in self.classes
        ]
        return b"".join(
            csv_lines(("label", "value", "pixels", "area", "area_unit", "share", "confidence"), rows)
        )

    def _corrected(self, format: str) -> bytes:
        if self.corrected is None:
            raise UsageError("only raw side-scan has a corrected image: scan an XTF file, or give waterfall")
        if format == "backscatter":
            from fieldsense.seabed.maps.geotiff import image_geotiff

            return image_geotiff(self.cells, self.corrected)
        if self.corrected.height * self.corrected.width > _MOST_PNG_PIXELS:
            raise UsageError("the mosaic is too large for a PNG: choose the format backscatter")
        image = Image.fromarray(self.corrected.pixels(*self._whole))
        image.info["transparency"] = 0
        return drawing.png_bytes(image)
