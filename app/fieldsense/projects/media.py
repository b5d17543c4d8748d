"""The sound and pictures of a project's files, for a browser.

Each decoder is imported on first use, so that the service starts quickly.
"""

import io
import math
import wave
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.domains import domain_named
from fieldsense.errors import LimitError, UsageError
from fieldsense.media.limits import Limits
from fieldsense.media.warnings import warn
from fieldsense.model.model import Model
from fieldsense.projects.project import Project
from fieldsense.projects.records import File, Region, bounds_of, checked_region

MAX_EXCERPT_S = 60
_JPEG_QUALITY = 88
_PADDING_S = 0.1


def extent_of(project: Project, content: BinaryIO, regions: Floats, limits: Limits) -> dict[str, float]:
    """A recording's duration, or an upright image's width and height. `regions` are those of its index."""
    if project.input == "audio":
        from fieldsense.media.audio.decoding import stream_audio
        from fieldsense.media.audio.header import read_header

        content.seek(0)
        header = read_header(content)
        # A header may guess, or outlive a cut. Where the last window bears it out, nothing is decoded.
        if len(regions) and abs(regions[-1, 1] - header.duration_s) < _PADDING_S:
            return {"duration": round(header.duration_s if header.exact else float(regions[-1, 1]), 3)}
        samples = sum(map(len, stream_audio(content, rate=header.rate, limits=limits)))
        return {"duration": round(samples / header.rate, 3)}
    if domain_named(project.domain).maps_rasters:
        from fieldsense.media.raster.files import open_raster

        with open_raster(content, limits) as raster:
            height, width = raster.shape
    else:
        width, height = _photo_size(content, limits)
    return {"width": width, "height": height}


def mosaic_of(model: Model, line: BinaryIO, limits: Limits) -> BinaryIO:
    """The corrected image that the model's scan of an XTF file maps, as a GeoTIFF."""
    from fieldsense.seabed.maps import SeabedOptions, scan_seabed

    # The map itself is not wanted, so no acoustic classes are sought.
    mapped = scan_seabed(model, line, SeabedOptions(classes="model"), limits=limits)
    assert mapped.corrected is not None
    for warning in mapped.corrected.warnings:
        warn(warning)
    return io.BytesIO(mapped.render("backscatter"))


def excerpt_wav(project: Project, region: Region, limits: Limits) -> bytes:
    """A stretch of a recording as a mono WAV at its own rate."""
    from fieldsense.media.audio.decoding import decoded, open_track

    file = _file_for(project, region, "audio")
    start = region.get("start", 0)
    region = checked_region({"start": start, "end": start + MAX_EXCERPT_S, **region}, file)
    if round(region["end"] - region["start"], 2) > MAX_EXCERPT_S:
        raise LimitError(f"an excerpt may last {MAX_EXCERPT_S} s")
    # Its length was checked when it was added, and to check again would read all of an MP3.
    limits = replace(limits, max_audio_seconds=math.inf)
    with (
        project.path_of(file["id"]).open("rb") as content,
        open_track(content, limits, wanted_from_s=region["start"]) as track,
        wave.open(output := io.BytesIO(), "wb") as wav,
    ):
        wav.setparams((1, 2, track.rate, 0, "NONE", ""))
        skipped = round(track.skipped_s * track.rate)
        first, last = (round(time * track.rate) - skipped for time in (region["start"], region["end"]))
        for block in decoded(track, rate=track.rate):
            wav.writeframes(
                (block[max(first, 0) : max(last, 0)].clip(-1, 1) * 32767).round().astype(np.int16).tobytes()
            )
            first, last = first - len(block), last - len(block)
            if last <= 0:
                break
    return output.getvalue()


def picture_jpeg(project: Project, region: Region, longest_side: int, limits: Limits) -> bytes:
    """An image or a box of it, upright, shrunk to `longest_side` pixels if it is larger."""
    from PIL import Image

    from fieldsense.media.image.decoding import read_picture

    file = _file_for(project, region, "image")
    left, top, right, bottom = box = bounds_of(checked_region(region, file), file)
    if domain_named(project.domain).maps_rasters:
        from fieldsense.seabed.maps.drawing import overview

        image = Image.fromarray(overview(project.path_of(file["id"]), box, longest_side, limits))
    else:
        needed = min(file["width"], file["height"]) * longest_side // max(right - left, bottom - top)
        pixels = read_picture(project.path_of(file["id"]), short_side=max(needed, 1), limits=limits).pixels
        whole = Image.fromarray((pixels.clip(0, 1) * 255).round().astype(np.uint8))
        left, top, right, bottom = (edge * whole.width // file["width"] for edge in box)
        image = whole.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        image.thumbnail((longest_side, longest_side))
    image.save(output := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return output.getvalue()


def _photo_size(content: BinaryIO, limits: Limits) -> tuple[int, int]:
    """Upright. A camera's file says it in its header, which spares decoding all of its pixels."""
    from PIL import ExifTags, Image, UnidentifiedImageError

    from fieldsense.media.image.decoding import read_picture

    with suppress(UnidentifiedImageError):
        image = Image.open(content)
        if image.format in ("JPEG", "MPO", "HEIF"):
            sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if sideways else image.size
    height, width = read_picture(content, limits=limits).pixels.shape[:2]
    return width, height


def _file_for(project: Project, region: Region, kind: str) -> File:
    if project.input != kind:
        raise UsageError(f"the files of this project are {project.input}, not {kind}")
    return project.file(region["file"])
