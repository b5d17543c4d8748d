"""Open a mosaic in any image format, with the position that it or its world file gives."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from fieldsense.errors import InputError
from fieldsense.media.image.decoding import is_tiff, read_picture
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.raster.base import PictureRaster, Raster
from fieldsense.media.source import Source, opened

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".webp", ".avif", ".bmp")
MASK_STEM = re.compile(r"(.+)[-_. ](mask|labels?)", re.IGNORECASE)


@contextmanager
def open_raster(source: Source, limits: Limits = DEFAULT_LIMITS) -> Iterator[Raster]:
    """Open a mosaic given as a path, bytes or a file. A TIFF is read in windows; others are decoded whole.

    Given a path, a world file and a `.prj` beside it supply what the image does not state.
    """
    with opened(source) as file, ExitStack() as stack:
        raster: Raster
        if is_tiff(file):
            from fieldsense.media.raster.tiff import TiffRaster, open_tiff

            raster = TiffRaster(stack.enter_context(open_tiff(file, limits)))
        else:
            picture = read_picture(file, limits=limits)
            raster = PictureRaster(picture)
            if picture.present is None:
                raster.find_background()
        if isinstance(source, str | os.PathLike):
            _complete_position(raster, Path(source))
        yield raster


def companion(path: Path, *suffixes: str) -> Path | None:
    """The first file beside `path` that has its name and one of these suffixes, in either case."""
    cased = (path.with_suffix(each) for suffix in suffixes for each in (suffix.lower(), suffix.upper()))
    return next((each for each in cased if each.is_file()), None)


def _complete_position(raster: Raster, path: Path) -> None:
    kind, own = path.suffix[1:], raster.georeference
    world = companion(path, f".{kind[:1]}{kind[-1:]}w", f".{kind}w", ".wld")
    if not (own or world):
        return
    from fieldsense.media.raster.position import Georeference, read_projection, read_world_file

    try:
        crs = own.crs if own else raster.stated_crs
        if not crs and (projection := companion(path, ".prj")):
            crs = read_projection(projection)
        if own:
            raster.georeference = replace(own, crs=crs)
        elif world:
            raster.georeference = Georeference(crs, read_world_file(world))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}", "unreadable_file") from None
