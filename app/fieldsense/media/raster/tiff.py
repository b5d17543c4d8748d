"""Read a TIFF in windows through GDAL, which sees that one file and nothing else."""

import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader
from rasterio.windows import Window

from fieldsense.arrays import Booleans, Floats
from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media.limits import Limits
from fieldsense.media.raster.base import Raster
from fieldsense.media.raster.position import GDAL_ERRORS, Georeference
from fieldsense.media.signals import Picture
from fieldsense.media.source import size_of

# A TIFF is never held whole, so it may be this many times the limit for pictures that are.
_WINDOWED_ALLOWANCE = 20
_LONGEST_SIDE = 1_000_000
_MOST_BLOCK_BYTES = 512 << 20
_NAME = "mosaic.tif"
_WHITES = {"uint8": 255, "uint16": 65535}
GDAL_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    # The default is a twentieth of the machine's memory.
    "GDAL_CACHEMAX": 192 << 20,
}

# Plain TIFFs are welcome. `catch_warnings` would not be safe among the service's threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@contextmanager
def open_tiff(file: BinaryIO, limits: Limits) -> Iterator[DatasetReader]:
    size = size_of(file)

    def opener(name: str, mode: str = "rb") -> _View:
        if name != _NAME:
            raise FileNotFoundError(name)
        return _View(file, size)

    with rasterio.Env(**GDAL_SETTINGS), ExitStack() as stack:
        with _decoding_errors():
            dataset = stack.enter_context(rasterio.open(_NAME, driver="GTiff", opener=opener))
            _check(dataset, limits)
        yield dataset


class TiffRaster(Raster):
    """Grey, colour or palette, of any real sample type, with no-data, an alpha band or an inner mask."""

    def __init__(self, dataset: DatasetReader) -> None:
        super().__init__(dataset.height, dataset.width)
        self._dataset = dataset
        with _decoding_errors():
            self.georeference = _georeference(dataset)
            roles = dataset.colorinterp
            self.stated_crs = dataset.crs
            # GDAL makes a mask of an alpha band only in the commonest layouts.
            self._alphas = [
                band for band, role in enumerate(roles, 1) if role == ColorInterp.alpha and band > 1
            ]
            self._masked = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
            self._palette = _palette(dataset)
        self._bands = (
            [1, 2, 3] if roles[:3] == (ColorInterp.red, ColorInterp.green, ColorInterp.blue) else [1]
        )
        if dataset.count - len(self._alphas) > len(self._bands):
            self.warnings.append(f"the TIFF has {dataset.count} bands, and only the first is read")
        if dataset.nodata is None and not (self._masked or self._alphas):
            self.find_background()

    def stored(self, rows: slice, columns: slice) -> tuple[NDArray[Any], Booleans]:
        """Samples as the file holds them, shape (bands, height, width), and where there is data."""
        window = Window.from_slices(rows, columns)
        with _decoding_errors():
            bands = self._dataset.read(self._bands, window=window)
            present = np.ones(bands.shape[1:], bool)
            if self._masked:
                present = self._dataset.read_masks(1, window=window) >= 128
            for band in self._alphas:
                alpha = self._dataset.read(band, window=window)
                # Deeper bands are opaque at 1, 255 or their largest value, as their program pleases.
                present &= alpha >= 128 if alpha.dtype == np.uint8 else alpha > 0
        if self._dataset.nodata is not None:
            with np.errstate(over="ignore"):
                present &= (bands != self._dataset.nodata).any(axis=0)
        if bands.dtype.kind == "f":
            # Huge magnitudes are the no-data value of many raster programs, declared or not.
            present &= (np.abs(bands) < 1e30).all(axis=0)
        return bands, present

    def _read(self, rows: slice, columns: slice) -> tuple[Floats, Booleans | None]:
        bands, present = self.stored(rows, columns)
        if self._palette is not None:
            return self._palette[bands[0]], present
        bands[:, ~present] = 0
        values = bands.astype(np.float32, copy=False)
        values /= _WHITES.get(bands.dtype.name, 1)
        return values[0] if len(values) == 1 else Picture(np.moveaxis(values, 0, 2)).grey(), present


class _View(io.RawIOBase):
    """A position of its own in a shared file. GDAL opens and closes its input several times."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size, self._position = file, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        if not 0 <= self._position < self._size:
            return b""
        self._file.seek(self._position)
        content = self._file.read(min(size, self._size))
        self._position += len(content)
        return content


@contextmanager
def _decoding_errors() -> Iterator[None]:
    try:
        yield
    except GDAL_ERRORS:
        raise InputError(
            "the TIFF cannot be decoded: it is cut short or damaged", "undecodable_image"
        ) from None


def _check(dataset: DatasetReader, limits: Limits) -> None:
    most = _WINDOWED_ALLOWANCE * limits.max_pixels
    if dataset.width * dataset.height > most or max(dataset.shape) > _LONGEST_SIDE:
        raise LimitError(
            f"the mosaic is {dataset.width:,} x {dataset.height:,} pixels; the limit is {most:,} pixels, "
            f"and {_LONGEST_SIDE:,} on a side: scan it in parts",
            "image_too_large",
        )
    # GDAL would open that file, with any driver, as soon as anything asked for overviews.
    if dataset.tags(ns="OVERVIEWS"):
        raise UnsupportedFormatError("the TIFF names another file as its overviews: save it without them")
    if dataset.dtypes[0].startswith("complex"):
        raise UnsupportedFormatError("the TIFF holds complex samples: export their magnitude")
    rows, columns = dataset.block_shapes[0]
    block_bytes = rows * columns * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if block_bytes > _MOST_BLOCK_BYTES:
        raise LimitError(
            f"the TIFF is stored in blocks of {block_bytes >> 20:,} MB, and the limit is "
            f"{_MOST_BLOCK_BYTES >> 20} MB: save it again as a tiled TIFF",
            "image_too_large",
        )


def _georeference(dataset: DatasetReader) -> Georeference | None:
    points, points_crs = dataset.gcps
    if not dataset.transform.is_identity:
        return Georeference(dataset.crs, dataset.transform)
    return Georeference.from_control_points(points_crs, points) if points else None


def _palette(dataset: DatasetReader) -> Floats | None:
    """The grey of each possible sample, where the samples are not greys themselves."""
    if dataset.colorinterp[0] != ColorInterp.palette:
        inverted = dataset.dtypes[0] == "uint8" and "MINISWHITE" in dataset.tags(ns="IMAGE_STRUCTURE")
        return np.arange(255, -1, -1, dtype=np.float32) / 255 if inverted else None
    colours = np.zeros((1, np.iinfo(dataset.dtypes[0]).max + 1, 3), np.float32)
    for index, colour in dataset.colormap(1).items():
        colours[0, index] = colour[:3]
    grey: Floats = Picture(colours / 255).grey()[0]
    return grey
