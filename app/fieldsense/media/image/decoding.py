"""Decode any supported image to upright pixels on one scale."""

import math
import struct
import zlib
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media.formats import wrong_kind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.signals import Picture
from fieldsense.media.source import Source, opened

pillow_heif.register_heif_opener(thumbnails=False)

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP", "GIF")
_GDAL_NODATA_TAG = 42113
_TILE_SIZE_TAGS = (TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH)
_STRIP_PIXELS = 1 << 22
# TIFF's codes for none and for Deflate, which tifffile reads on its own.
_PLAIN_COMPRESSIONS = (1, 8, 32946)
# Pillow and its plug-ins have no common class for a damaged file.
_DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    ArithmeticError,
    struct.error,
    zlib.error,
)


def read_picture(
    source: Source, *, short_side: int | None = None, colour: bool = True, limits: Limits = DEFAULT_LIMITS
) -> Picture:
    """With `short_side`, a much larger picture is shrunk while it is decoded, to no less than that.

    Without `colour`, a JPEG is then decoded to grey, which is quicker.
    """
    with opened(source) as file:
        try:
            return _decode(file, short_side, colour, limits)
        except Image.DecompressionBombError:
            raise _too_large(limits) from None
        except _DAMAGE:
            raise wrong_kind(file, "image") or InputError(
                "the image cannot be decoded: it is cut short or damaged", "undecodable_image"
            ) from None


def stated_pixels(file: BinaryIO) -> int:
    """The size by the header alone, or 0 if that cannot be read."""
    with suppress(Image.DecompressionBombError, *_DAMAGE):
        file.seek(0)
        with suppress(UnidentifiedImageError):
            return math.prod(Image.open(file, formats=_FORMATS).size)
        import tifffile

        file.seek(0)
        with tifffile.TiffFile(file, name="image") as tiff:
            return int(tiff.pages.first.size)
    return 0


def _decode(file: BinaryIO, short_side: int | None, colour: bool, limits: Limits) -> Picture:
    if Image.MAX_IMAGE_PIXELS and limits.max_pixels > Image.MAX_IMAGE_PIXELS:
        # Pillow has a limit of its own, for the whole process.
        Image.MAX_IMAGE_PIXELS = limits.max_pixels
    try:
        image: Image.Image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        return _shrunk(_scientific_tiff(file, limits), short_side)
    if image.width * image.height > limits.max_pixels:
        raise _too_large(limits)
    nodata = None
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        nodata = image.tag_v2.get(_GDAL_NODATA_TAG)
        # A tile is decoded whole, however small the image.
        if math.prod(int(image.tag_v2.get(tag, 1)) for tag in _TILE_SIZE_TAGS) > max(
            limits.max_pixels, 1 << 24
        ):
            raise _too_large(limits)
    if short_side:
        image.draft(None if colour else "L", (short_side, short_side))
    image.load()
    check_abandoned()
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F" or image.mode.startswith("I"):
        return _shrunk(_deep_picture(_array_of(image), nodata), short_side)
    grey = image.mode in ("1", "L", "LA")
    mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    if image.mode != mode:
        image = image.convert(mode)
    if short_side and (factor := min(image.size) // (2 * short_side)) > 1:
        image = image.reduce(factor)
    values = _array_of(image)
    # Its memory is better spent on the floats.
    del image
    present = None
    if mode.endswith("A"):
        present = values[..., -1] >= 128
        values = values[..., 0] if grey else values[..., :3]
    elif nodata is not None and grey:
        present = values != float(nodata)
    return Picture(values / np.float32(255), None if present is None or present.all() else present)


def _array_of(image: Image.Image) -> NDArray[Any]:
    """In strips: at one go, Pillow makes two copies, and holds Python's lock meanwhile."""
    rows = max(1, _STRIP_PIXELS // image.width)
    if image.height <= rows:
        return np.asarray(image)
    sample = np.asarray(image.crop((0, 0, image.width, 1)))
    values = np.empty((image.height, *sample.shape[1:]), sample.dtype)
    for top in range(0, image.height, rows):
        check_abandoned()
        values[top : top + rows] = image.crop((0, top, image.width, min(top + rows, image.height)))
    return values


def _shrunk(picture: Picture, short_side: int | None) -> Picture:
    """The same reduction as 8-bit pictures get, by the means of squares."""
    height, width = picture.pixels.shape[:2]
    if not short_side or (factor := min(height, width) // (2 * short_side)) <= 1:
        return picture

    def squares(values: NDArray[Any]) -> NDArray[Any]:
        whole = values[: height - height % factor, : width - width % factor]
        return whole.reshape(height // factor, factor, width // factor, factor, *values.shape[2:])

    present = None if picture.present is None else np.asarray(squares(picture.present).all(axis=(1, 3)))
    return Picture(squares(picture.pixels).mean(axis=(1, 3)), present)


def _scientific_tiff(file: BinaryIO, limits: Limits) -> Picture:
    """The depths that Pillow lacks: doubles, half floats and colour floats."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="image") as tiff:
        page = tiff.pages.first
        if max(page.size, math.prod(page.chunks)) * page.bitspersample > 32 * limits.max_pixels:
            raise _too_large(limits)
        if page.compression not in _PLAIN_COMPRESSIONS or page.predictor == tifffile.PREDICTOR.FLOATINGPOINT:
            raise UnsupportedFormatError("a TIFF of this depth must be uncompressed, or use plain Deflate")
        bands = np.moveaxis(page.asarray().reshape(page.shaped)[:, 0], 0, 2).reshape(*page.shaped[2:4], -1)
        values = bands[..., :3] if bands.shape[2] >= 3 else bands[..., 0]
        return _deep_picture(values, page.tags.valueof(_GDAL_NODATA_TAG))


def _deep_picture(stored: NDArray[Any], nodata: str | None) -> Picture:
    """Samples of 16 bits or more, which Pillow's own conversions would clip at 255."""
    with np.errstate(all="ignore"):
        values = stored.astype(np.float32)
        # Huge magnitudes are the no-data value of many raster programs, declared or not.
        present = np.abs(values) < 1e30
        if nodata is not None:
            present &= values != np.float32(nodata)
    values[~present] = 0
    # Decibels and signed samples: the darkest pixel becomes black.
    values -= min(values.min(), 0)
    # Floats and 32-bit integers state no white, so take the first usual one that holds them.
    whites = (65535.0,) if stored.dtype.str[1:] == "u2" else (1.0, 255.0, 65535.0)
    brightest = float(values.max())
    values /= next((white for white in whites if brightest <= white), brightest)
    if present.all():
        return Picture(values)
    return Picture(values, present if present.ndim == 2 else np.asarray(present.all(axis=2)))


def _too_large(limits: Limits) -> LimitError:
    return LimitError(f"the image has more than the limit of {limits.max_pixels:,} pixels", "image_too_large")
