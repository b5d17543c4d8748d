"""Raw side-scan as a raster that is ready to be mapped: a mosaic if it has navigation, or a waterfall."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from rasterio import Env
from rasterio.crs import CRS

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, NotFoundError, UnsupportedFormatError, UsageError
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.limits import Limits
from fieldsense.media.raster.base import ByteRaster
from fieldsense.media.raster.position import GDAL_ERRORS, WGS_84, is_meant_for, transformed
from fieldsense.media.source import Source, opened
from fieldsense.progress import Progress
from fieldsense.seabed.corrections.pipeline import correct
from fieldsense.seabed.options import SeabedOptions
from fieldsense.seabed.pings import Pings, SideScanFacts, is_xtf, waterfall_pings
from fieldsense.seabed.xtf.mosaic import Mosaic, steps_m
from fieldsense.seabed.xtf.navigation import Fixes, Track, fixes_of, local_utm, track_of
from fieldsense.seabed.xtf.reading import Line

_FAINTEST_BOTTOM = 0.15
_MOST_FAINT_SHARE = 0.25
# Bottom tracking needs this many samples, however coarse the mosaic.
_FEWEST_SAMPLES = 256
_NO_POSITION = "so the map has no position: it has a row for each ping, with port on the left"


class Waterfall(ByteRaster):
    """A corrected line, with a row or a column for each ping."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        super().__init__(*pixels.shape)
        self._pixels = pixels

    def pixels(self, rows: slice, columns: slice) -> NDArray[np.uint8]:
        return self._pixels[rows, columns]


@dataclass
class _Corrector:
    """Corrects line after line, and keeps what the reply says of them."""

    progress: Progress
    altitudes: list[Floats] = field(default_factory=list)
    gaps: list[float] = field(default_factory=list)
    sides: int = 0

    def __call__(self, pings: Pings, warnings: list[str], advice: str = "") -> NDArray[np.uint8]:
        corrected = correct(pings, self.progress)
        self.altitudes.append(corrected.altitudes * (pings.sample_m or 1))
        self.sides = max(self.sides, len(pings.sides))
        if pings.sample_m and pings.altitudes_m is not None and not pings.ground_range:
            self.gaps += np.abs(self.altitudes[-1] - pings.altitudes_m)[
                np.isfinite(pings.altitudes_m)
            ].tolist()
        if (faint := np.mean(corrected.clarity < _FAINTEST_BOTTOM)) > _MOST_FAINT_SHARE:
            warnings.append(
                f"the bottom is hard to see in {100 * faint:.0f} % of the pings: "
                f"look at the corrected image{advice}"
            )
        return corrected.pixels

    def facts(self, pings: int, sample_m: float | None, ping_m: float | None) -> SideScanFacts:
        altitudes = np.concatenate(self.altitudes)
        return {
            "lines": len(self.altitudes),
            "pings": pings,
            "sides": self.sides,
            "across_track_m": sample_m,
            "along_track_m": ping_m,
            "altitude_unit": "m" if sample_m else "pixels",
            "lowest_altitude": float(altitudes.min()),
            "highest_altitude": float(altitudes.max()),
            "median_gap_to_logged_altitude": float(np.median(self.gaps)) if self.gaps else None,
        }


@dataclass
class _Input:
    source: Source
    prefix: str
    """Names it in a message, where there are several."""
    line: Line
    fixes: Fixes | None


def read_side_scan(
    sources: Sequence[Source],
    options: SeabedOptions,
    limits: Limits,
    progress: Progress,
    wanted_m: float | None,
) -> tuple[ByteRaster, SideScanFacts]:
    """The corrected image of one waterfall picture, or of one or more XTF files, and facts about them.

    `wanted_m` is the pixel size that a model was trained on. A mosaic is made that fine if the echoes allow.
    """
    corrector = _Corrector(progress)
    with _opened(sources[0], _prefix(sources, 0)) as file:
        if len(sources) == 1 and options.waterfall and not is_xtf(file):
            in_columns = options.pings == "columns"
            pings = waterfall_pings(
                read_picture(file, limits=limits), options.waterfall, in_columns=in_columns
            )
            warnings: list[str] = []
            pixels = corrector(pings, warnings, ", and check the options waterfall and pings")
            raster = Waterfall(pixels.T if in_columns else pixels)
            raster.warnings = warnings
            return raster, corrector.facts(len(pixels), None, None)
    if options.pings == "columns":
        raise UsageError("the pings of an XTF file are always rows: leave out waterfall and pings")
    inputs = [_indexed(source, _prefix(sources, index), options) for index, source in enumerate(sources)]
    frame, crs = _coordinate_systems(inputs, options)
    tracks = [each.fixes and track_of(each.line.log, each.fixes, frame, options.layback) for each in inputs]
    if placed := [(each, track) for each, track in zip(inputs, tracks, strict=True) if track]:
        mosaic, facts = _mosaic(placed, frame, crs, options, limits, corrector, wanted_m)
        for each, track in zip(inputs, tracks, strict=True):
            warnings = (
                each.line.warnings if track else ["it logs no navigation, and is left out of the mosaic"]
            )
            mosaic.warnings += [each.prefix + warning for warning in warnings]
        return mosaic, facts
    if len(inputs) > 1:
        raise InputError(
            "the lines have no navigation, so they cannot be joined: scan each alone", "no_position"
        )
    line = inputs[0].line
    with opened(sources[0]) as file:
        raster = Waterfall(corrector(line.pings(file, limits), line.warnings))
    cause = "the XTF file logs no usable navigation" if line.sample_m else "the XTF file logs no range"
    raster.warnings = [*line.warnings, *([] if options.crs == "none" else [f"{cause}, {_NO_POSITION}"])]
    if line.sample_m and line.ping_m:
        raster.stated_size_m = line.ping_m, line.sample_m
    return raster, corrector.facts(len(line.log), line.sample_m, line.ping_m)


def _indexed(source: Source, prefix: str, options: SeabedOptions) -> _Input:
    with _opened(source, prefix) as file:
        if not is_xtf(file):
            raise UnsupportedFormatError("only XTF files can be joined into a mosaic")
        line = Line(file, options.channel_pair)
    return _Input(source, prefix, line, fixes_of(line) if line.sample_m and options.crs != "none" else None)


def _coordinate_systems(inputs: list[_Input], options: SeabedOptions) -> tuple[CRS | None, CRS | None]:
    """The UTM zone that tracks are worked out in, and the mosaic's CRS. Fixes become degrees if they can."""
    named = None
    if options.epsg:
        try:
            # Outside an `Env`, GDAL prints its errors.
            with Env():
                named = CRS.from_epsg(options.epsg)
        except GDAL_ERRORS:
            raise UsageError(f"there is no coordinate system EPSG:{options.epsg}") from None
        if not (named.is_projected or named.is_geographic):
            raise UsageError(f"EPSG:{options.epsg} is not a coordinate system of maps")
    for each in inputs:
        if each.fixes and not each.fixes.in_degrees and named and named.is_projected:
            each.fixes = each.fixes._replace(
                points=transformed(each.fixes.points, named, WGS_84), in_degrees=True
            )
    fixes = [each.fixes for each in inputs if each.fixes]
    if fixes and all(each.in_degrees for each in fixes):
        utm = local_utm(*np.quantile([each.middle for each in fixes], 0.5, axis=0, method="lower"))
        return utm, named or utm
    if fixes and (named or any(each.in_degrees for each in fixes)):
        raise UsageError(
            "a line logs eastings and northings: name their projected coordinate system with crs"
        )
    return None, None


def _mosaic(
    placed: list[tuple[_Input, Track]],
    frame: CRS | None,
    crs: CRS | None,
    options: SeabedOptions,
    limits: Limits,
    corrector: _Corrector,
    wanted_m: float | None,
) -> tuple[Mosaic, SideScanFacts]:
    lines, tracks = [each.line for each, _ in placed], [track for _, track in placed]
    samples_m = [line.sample_m or 0 for line in lines]
    pings_m = [float(np.nanmedian(steps_m(track))) for track in tracks]
    sample_m, ping_m = float(np.median(samples_m)), float(np.median(pings_m))
    ranges_m = [line.samples * size for line, size in zip(lines, samples_m, strict=True)]
    pixel_m = options.pixel_size or max(sample_m, min(ping_m, max(wanted_m or ping_m, ping_m / 4)))
    mosaic = Mosaic(tracks, ranges_m, frame, crs, pixel_m, exact=options.pixel_size is not None)
    if crs is None:
        mosaic.warnings.append(
            "an XTF file does not say which grid its eastings and northings are on, so the map has no "
            "coordinate system: name it with crs, such as EPSG:32633"
        )
    elif (fixes := placed[0][0].fixes) and not is_meant_for(crs, *fixes.middle):
        mosaic.warnings.append(
            f"{crs} is meant for another part of the world than this survey, at {fixes.middle[1]:.2f}, "
            f"{fixes.middle[0]:.2f}, so the map is turned and stretched: check crs"
        )
    for (each, track), own_sample_m, own_ping_m in zip(placed, samples_m, pings_m, strict=True):
        line = each.line
        if lost := int(np.isnan(track.points[:, 0]).sum()):
            line.warnings.append(
                f"{lost:,} of the {len(line.log):,} pings have no position, and are left out"
            )
        # Means over what is finer than a pixel take less memory, and have less speckle.
        along = int(
            np.clip(mosaic.pixel_m / max(own_ping_m, 1e-3), 1, max(1, len(line.log) // _FEWEST_SAMPLES))
        )
        across = max(1, min(int(mosaic.pixel_m / own_sample_m), line.samples // _FEWEST_SAMPLES))
        with _opened(each.source, each.prefix) as file:
            pings = line.pings(file, limits, along=along, across=across)
        nadir = 0 if pings.port is None else pings.port.shape[1]
        image = corrector(pings, line.warnings)
        del pings
        middles = (np.arange(len(image)) * along + along // 2).clip(max=len(line.log) - 1)
        thinned = Track(track.points[middles], track.starboard[middles])
        mosaic.add(image, nadir, own_sample_m * across, corrector.altitudes[-1], thinned)
    return mosaic, corrector.facts(sum(len(line.log) for line in lines), sample_m, ping_m)


def _prefix(sources: Sequence[Source], index: int) -> str:
    if len(sources) == 1:
        return ""
    source = sources[index]
    name = source if isinstance(source, str | PathLike) else getattr(source, "filename", None)
    return f"{Path(name).name if name else f'line {index + 1}'}: "


@contextmanager
def _opened(source: Source, prefix: str) -> Iterator[BinaryIO]:
    try:
        with opened(source) as file:
            yield file
    except (InputError, NotFoundError, UsageError) as error:
        raise type(error)(f"{prefix}{error}", error.code) from None
