"""Name each photo of a folder, and place it where it was taken."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from PIL import ExifTags, Image

from fieldsense.media.formats import kind_of_path
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source, opened
from fieldsense.media.spreadsheet import csv_lines
from fieldsense.model.model import Model
from fieldsense.model.replies import ClassificationReply
from fieldsense.options import Options
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.scanner import ArchiveReport, Format, Scanner, json_of, printable

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".bmp", ".gif")
# A camera's raw files begin as TIFFs do, and would be read as their thumbnails.
_RAW_SUFFIXES = (".dng", ".nef", ".nrw", ".cr2", ".arw", ".orf", ".rw2", ".pef", ".srw", ".thm")
_COLUMNS = (
    *("file", "label", "confidence", "candidates", "reason"),
    *("latitude", "longitude", "time", "model", "version"),
)
_NO_POSITION = "the photo does not record where it was taken"


class PhotoReply(ClassificationReply):
    file: str | None
    latitude: float | None
    longitude: float | None
    time: str | None


@dataclass(frozen=True)
class PhotoResult:
    reply: PhotoReply

    def summary(self) -> PhotoReply:
        return self.reply

    def render(self, format: str) -> bytes:
        return json_of(self.reply) if format == "json" else b"".join(_table(format, [self.reply]))


class PhotoScanner(Scanner):
    formats: Mapping[str, Format] = {
        "json": Format(".json", "application/json"),
        "csv": Format(".csv", "text/csv"),
        "geojson": Format(".geojson", "application/geo+json"),
    }
    noun = "photos"
    combined_formats = ("json", "csv", "geojson")

    def __init__(self, model: Model, options: Options, limits: Limits) -> None:
        model.predictor.prepare()
        self.model, self.options, self._limits = model, options, limits

    def takes(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        return suffix in _SUFFIXES or (suffix not in _RAW_SUFFIXES and kind_of_path(path) == "image")

    def scan(
        self, source: Source, name: str | None, progress: Progress = no_progress, threads: int = 1
    ) -> PhotoResult:
        with opened(source) as file:
            answer = cast(ClassificationReply, self.model.answer(file, {}, self._limits))
            place, taken = _exif(file)
        position = _position(place)
        return PhotoResult(
            {
                "file": None if name is None else printable(name),
                **answer,
                "latitude": position and position[0],
                "longitude": position and position[1],
                "time": _time(taken),
                "warnings": answer["warnings"] + [_NO_POSITION] * (position is None),
            }
        )

    def combine(
        self, format: str, results: Iterable[tuple[PhotoReply, str]], report: ArchiveReport
    ) -> Iterator[bytes]:
        replies = (reply for reply, _ in results)
        if format != "json":
            return _table(format, replies)
        head = {"model": self.model.name, "version": self.model.version}
        return _listed(
            "photos", replies, head | {key: report[key] for key in ("failed", "skipped", "warnings")}
        )


def _table(format: str, replies: Iterable[PhotoReply]) -> Iterator[bytes]:
    rows = map(_row, replies)
    if format == "csv":
        return csv_lines(_COLUMNS, rows)
    return _listed("features", map(_feature, rows), {"type": "FeatureCollection"})


def _row(reply: Mapping[str, Any]) -> dict[str, Any]:
    flat = {"confidence": round(reply["confidence"], 4), "candidates": "; ".join(reply["candidates"])}
    return {name: reply[name] for name in _COLUMNS} | flat


def _feature(row: Mapping[str, Any]) -> dict[str, Any]:
    """A photo without a position stays in the layer's table, with no point."""
    point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    return {"type": "Feature", "geometry": None if row["latitude"] is None else point, "properties": row}


def _listed(key: str, items: Iterable[Mapping[str, Any]], head: Mapping[str, Any]) -> Iterator[bytes]:
    """A JSON object with a long list, piece by piece."""
    yield f'{json.dumps(head).removesuffix("}")}, "{key}": ['.encode()
    for number, item in enumerate(items):
        yield f"{',' * bool(number)}\n{json.dumps(item)}".encode()
    yield b"\n]}\n"


def _exif(file: BinaryIO) -> tuple[Mapping[int, Any], Mapping[int, Any]]:
    """The tags of the satellite fix, and those of the exposure. Damaged ones cost only themselves."""
    file.seek(0)
    with suppress(Exception):
        exif = Image.open(file).getexif()
        return exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
    return {}, {}


def _position(tags: Mapping[int, Any]) -> tuple[float, float] | None:
    """A camera without a fix writes zeros, 0/0, or the status "void"."""
    gps = ExifTags.GPS

    def degrees(value: int, side: int, negative: str) -> float:
        parts = tags[value] if isinstance(tags[value], tuple) else (tags[value],)
        size = math.fsum(float(part) / 60**place for place, part in enumerate(parts))
        return round(-abs(size) if str(tags.get(side, "")).upper().startswith(negative) else size, 7)

    try:
        latitude = degrees(gps.GPSLatitude, gps.GPSLatitudeRef, "S")
        longitude = degrees(gps.GPSLongitude, gps.GPSLongitudeRef, "W")
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return None
    valid = abs(latitude) <= 90 and abs(longitude) <= 180 and tags.get(gps.GPSStatus) != "V"
    return (latitude, longitude) if valid and (latitude or longitude) else None


def _time(tags: Mapping[int, Any]) -> str | None:
    clock, offset = (
        str(tags.get(tag, "")).strip(" \0")
        for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
    )
    for text in (clock + offset, clock):
        with suppress(ValueError):
            return datetime.fromisoformat(text.replace(":", "-", 2)).isoformat()
    return None
