"""A finished map, and the files that it is written as."""

import csv
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fieldsense.errors import UsageError
from fieldsense.media.spreadsheet import as_text
from fieldsense.seabed.maps import drawing
from fieldsense.seabed.maps.cells import Cells
from fieldsense.seabed.maps.formats import check_format
from fieldsense.seabed.maps.legend import LegendClass
from fieldsense.storage import replacing

if TYPE_CHECKING:
    from fieldsense.media.raster.position import Georeference


@dataclass(frozen=True, kw_only=True)
class SeabedMap:
    """It needs its source no longer, and holds nothing but memory."""

    model: str
    version: str
    cells: Cells
    entries: list[LegendClass]
    area_unit: str
    georeference: "Georeference | None"
    corrected: NDArray[np.uint8] | None
    sidescan: dict[str, Any] | None
    warnings: list[str]
    preview: bool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """For callers that treat every kind of scan alike."""

    def values(self) -> NDArray[np.uint8]:
        """The class value of every pixel, as in the GeoTIFF. It takes a byte a pixel."""
        return self.cells.spread(self.cells.values, slice(None), slice(None))

    def summary(self) -> dict[str, Any]:
        grid, place = self.cells.grid, self.georeference
        summary = {
            "model": self.model,
            "version": self.version,
            "width": grid.width,
            "height": grid.height,
            "tile": grid.tile,
            "step": grid.step,
            "crs": place.crs.to_string() if place and place.crs else None,
            "bounds": place.bounds(grid.height, grid.width) if place else None,
            "area_unit": self.area_unit,
            "classes": self.entries,
            "no_data_pixels": grid.height * grid.width - sum(entry["pixels"] for entry in self.entries),
            "sidescan": self.sidescan,
            "warnings": self.warnings,
        }
        return {**summary, "preview": drawing.previews(self.cells, self.entries)} if self.preview else summary

    def write(self, format: str, path: str | os.PathLike[str]) -> None:
        """An earlier file at `path` stays whole until the new one is complete."""
        check_format(format)
        writers = {
            "json": self._write_json,
            "csv": self._write_csv,
            "geotiff": self._write_geotiff,
            "png": self._write_png,
            "corrected": self._write_corrected,
        }
        try:
            with replacing(Path(path)) as temporary:
                writers[format](temporary)
        except OSError as error:
            raise UsageError(f"{path} cannot be written: {error.strerror or error}") from None

    def _write_json(self, path: Path) -> None:
        path.write_text(json.dumps(self.summary(), allow_nan=False) + "\n", "utf-8")

    def _write_csv(self, path: Path) -> None:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("label", "value", "pixels", "area", "area_unit", "share", "confidence"))
            for entry in self.entries:
                sizes = entry["pixels"], round(entry["area"], 4), self.area_unit, round(entry["share"], 6)
                confidence = entry["confidence"] and round(entry["confidence"], 4)
                writer.writerow((as_text(entry["label"]), entry["value"], *sizes, confidence))

    def _write_geotiff(self, path: Path) -> None:
        from fieldsense.seabed.maps.geotiff import write_geotiff

        write_geotiff(path, self.cells, self.entries, self.georeference, f"{self.model} {self.version}")

    def _write_png(self, path: Path) -> None:
        drawing.overlay(self.cells, self.entries, self.area_unit).save(path, "PNG", compress_level=3)

    def _write_corrected(self, path: Path) -> None:
        if self.corrected is None:
            raise UsageError("only raw side-scan has a corrected image: scan an XTF file, or give waterfall")
        Image.fromarray(self.corrected).save(path, "PNG", transparency=0, compress_level=3)
