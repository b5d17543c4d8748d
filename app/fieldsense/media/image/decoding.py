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

from fieldsense.arrays import Booleans
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, LimitError
from fieldsense.media.formats import wrong_kind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.signals import Picture
from fieldsense.media.source import Source, opened

pillow_heif.register_heif_opener(thumbnails=False)

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
_GDAL_NODATA_TAG = 42113
_TILE_SIZE_TAGS = (TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH)
_UNSIGNED = 1
_STRIP_PIXELS = 1 << 22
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
    """Decode a path, bytes or a file to a `Picture`, of shape (height, width) or (height, width, 3).

    With `short_side`, a much larger picture is shrunk while it is decoded, to no less than that.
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


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    return head in (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")


def stated_pixels(file: BinaryIO) -> int:
    """The size by the header alone, or 0 if that cannot be read."""
    with suppress(Image.DecompressionBombError, InputError, *_DAMAGE):
        file.seek(0)
        with suppress(UnidentifiedImageError):
            return math.prod(Image.open(file, formats=_FORMATS).size)
        from fieldsense.media.raster.tiff import open_tiff

        with open_tiff(file, DEFAULT_LIMITS) as dataset:
            return int(math.prod(dataset.shape))
    return 0


def _decode(file: BinaryIO, short_side: int | None, colour: bool, limits: Limits) -> Picture:
    if Image.MAX_IMAGE_PIXELS and limits.max_pixels > Image.MAX_IMAGE_PIXELS:
        # Pillow has a limit of its own, for the whole process.
        Image.MAX_IMAGE_PIXELS = limits.max_pixels
    try:
        image: Image.Image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if not is_tiff(file):
            raise
        return _shrunk(_deep_tiff(file, limits), short_side)
    if image.width * image.height > limits.max_pixels:
        raise _too_large(limits)
    nodata = image.info.get("transparency") if image.mode.startswith("I") else None
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # Pillow wraps signed bytes, and swaps the bytes of signed and float samples that it unpacks.
        if max(image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, (_UNSIGNED,))) != _UNSIGNED:
            return _shrunk(_deep_tiff(file, limits), short_side)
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
    if image.mode.startswith("I"):
        stored = _array_of(image)
        return _shrunk(_deep_picture(stored, nodata is None or stored != np.float32(nodata)), short_side)
    if nodata is not None and image.mode == "P":
        image.info["transparency"], nodata = int(float(nodata)), None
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
    if nodata is not None:
        present = (np.atleast_3d(values) != float(nodata)).any(axis=2) & (
            True if present is None else present
        )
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


def _deep_tiff(file: BinaryIO, limits: Limits) -> Picture:
    """Signed and float samples, and any layout that Pillow lacks."""
    from fieldsense.media.raster.tiff import TiffRaster, open_tiff

    with open_tiff(file, limits) as dataset:
        if math.prod(dataset.shape) > limits.max_pixels:
            raise _too_large(limits)
        bands, present = TiffRaster(dataset).stored(*np.s_[0 : dataset.height, 0 : dataset.width])
    return _deep_picture(bands[0] if len(bands) == 1 else np.moveaxis(bands, 0, 2), present)


def _deep_picture(stored: NDArray[Any], declared: Booleans | bool) -> Picture:
    """Samples of 16 bits or more, which Pillow's own conversions would clip at 255, and their mask."""
    with np.errstate(all="ignore"):
        values = stored.astype(np.float32)
        # Huge magnitudes are the no-data value of many raster programs, declared or not.
        present = np.asarray(declared & (np.abs(np.atleast_3d(values)) < 1e30).all(axis=2))
    values[~present] = 0
    # Decibels and signed samples: the darkest pixel becomes black.
    values -= min(values.min(), 0)
    # Floats and 32-bit integers state no white, so take the first usual one that holds them.
    whites = (65535.0,) if stored.dtype.str[1:] == "u2" else (1.0, 255.0, 65535.0)
    brightest = float(values.max())
    values /= next((white for white in whites if brightest <= white), brightest)
    return Picture(values, None if present.all() else present)


def _too_large(limits: Limits) -> LimitError:
    return LimitError(f"the image has more than the limit of {limits.max_pixels:,} pixels", "image_too_large")
