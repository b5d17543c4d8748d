"""A finished map, and the files that it is written as."""

import csv
import io
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, NotRequired

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from typing_extensions import TypedDict

from fieldsense.errors import UsageError
from fieldsense.media.spreadsheet import as_text
from fieldsense.seabed.maps import drawing
from fieldsense.seabed.maps.cells import Cells
from fieldsense.seabed.pings import SideScanFacts

if TYPE_CHECKING:
    from fieldsense.media.raster.position import Georeference


class MapReply(TypedDict):
    model: str
    version: str
    width: int
    height: int
    tile: int
    step: int
    crs: str | None
    bounds: list[float] | None
    area_unit: str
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
    area_unit: str
    georeference: "Georeference | None"
    corrected: NDArray[np.uint8] | None
    sidescan: SideScanFacts | None
    warnings: list[str]
    preview: bool

    def values(self) -> NDArray[np.uint8]:
        """The class value of every pixel, shape (height, width), as in the GeoTIFF."""
        return self.cells.spread(self.cells.values, slice(None), slice(None))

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
            "area_unit": self.area_unit,
            "classes": self.classes,
            "no_data_pixels": grid.height * grid.width - sum(entry["pixels"] for entry in self.classes),
            "sidescan": self.sidescan,
            "warnings": self.warnings,
        }
        return {**reply, "preview": drawing.previews(self.cells, self.classes)} if self.preview else reply

    def render(self, format: str) -> bytes:
        """The content of the map's file in one of the scanner's formats."""
        match format:
            case "csv":
                return self._csv()
            case "geotiff":
                from fieldsense.seabed.maps.geotiff import geotiff_bytes

                made_by = f"{self.model} {self.version}"
                return geotiff_bytes(self.cells, self.classes, self.georeference, made_by)
            case "png":
                return drawing.png_bytes(drawing.overlay(self.cells, self.classes, self.area_unit))
            case "corrected":
                return self._corrected()
        return (json.dumps(self.summary(), allow_nan=False) + "\n").encode()

    def _csv(self) -> bytes:
        writer = csv.writer(text := io.StringIO())
        writer.writerow(("label", "value", "pixels", "area", "area_unit", "share", "confidence"))
        for entry in self.classes:
            sizes = entry["pixels"], round(entry["area"], 4), self.area_unit, round(entry["share"], 6)
            confidence = entry["confidence"] and round(entry["confidence"], 4)
            writer.writerow((as_text(entry["label"]), entry["value"], *sizes, confidence))
        return text.getvalue().encode("utf-8-sig")

    def _corrected(self) -> bytes:
        if self.corrected is None:
            raise UsageError("only raw side-scan has a corrected image: scan an XTF file, or give waterfall")
        image = Image.fromarray(self.corrected)
        image.info["transparency"] = 0
        return drawing.png_bytes(image)
