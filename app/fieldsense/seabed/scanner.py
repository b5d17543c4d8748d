"""Seabed maps as one kind of scan."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fieldsense.media.limits import Limits
from fieldsense.media.source import Source
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import Format, Scanner
from fieldsense.seabed import maps as seabed

_FORMATS = {
    name: Format(f".corrected{suffix}" if name == "corrected" else suffix, seabed.MEDIA_TYPES[name])
    for name, suffix in seabed.SUFFIXES.items()
}


@dataclass(frozen=True)
class MapResult:
    seabed_map: seabed.SeabedMap

    def summary(self) -> dict[str, Any]:
        return self.seabed_map.summary()

    def render(self, format: str) -> bytes:
        with TemporaryDirectory() as folder:
            self.seabed_map.write(format, path := Path(folder) / "map")
            return path.read_bytes()


class MapScanner(Scanner):
    formats = _FORMATS
    noun = "sonar files"

    def __init__(self, model: Model, options: seabed.SeabedOptions, limits: Limits) -> None:
        self.model, self.options, self._limits = model, options, limits

    def takes(self, path: Path) -> bool:
        return seabed.is_seabed_file(path)

    def format_named(self, name: str) -> Format:
        seabed.check_format(name)
        return self.formats[name]

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> MapResult:
        return MapResult(seabed.scan_seabed(self.model, source, self.options, progress, limits=self._limits))
