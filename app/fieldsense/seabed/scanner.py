"""Seabed maps as one kind of scan."""

from collections.abc import Sequence
from pathlib import Path

from fieldsense.media.limits import Limits
from fieldsense.media.raster.files import IMAGE_SUFFIXES, MASK_STEM
from fieldsense.media.source import Source
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import Format, Scanner
from fieldsense.seabed.maps.result import SeabedMap
from fieldsense.seabed.maps.scan import scan_seabed
from fieldsense.seabed.options import SeabedOptions

_FORMATS = {
    "json": Format(".json", "application/json"),
    "csv": Format(".csv", "text/csv"),
    "geotiff": Format(".tif", "image/tiff", endings=(".tiff",)),
    "png": Format(".png", "image/png"),
    "geojson": Format(".geojson", "application/geo+json"),
    "gpkg": Format(".gpkg", "application/geopackage+sqlite3"),
    "backscatter": Format(".backscatter.tif", "image/tiff"),
    "corrected": Format(".corrected.png", "image/png"),
}


class MapScanner(Scanner):
    formats = _FORMATS
    noun = "sonar files"

    def __init__(self, model: Model, options: SeabedOptions, limits: Limits) -> None:
        self.model, self.options, self._limits = model, options, limits

    @property
    def joins_inputs(self) -> bool:
        return bool(self.options.mosaic)

    def takes(self, path: Path) -> bool:
        suffixes = (".xtf",) if self.joins_inputs else (*IMAGE_SUFFIXES, ".xtf")
        return path.suffix.lower() in suffixes and not MASK_STEM.fullmatch(path.stem)

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> SeabedMap:
        return scan_seabed(self.model, source, self.options, progress, limits=self._limits)

    def scan_joined(
        self, sources: Sequence[Source], progress: Progress = no_progress, threads: int = 1
    ) -> SeabedMap:
        return scan_seabed(self.model, list(sources), self.options, progress, limits=self._limits)
