"""Labelled areas from a mask: an image of the survey's size, with one value or colour for each class."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fieldsense.arrays import Booleans
from fieldsense.errors import InputError, UsageError
from fieldsense.media.image.decoding import is_tiff, read_picture
from fieldsense.media.limits import DEFAULT_LIMITS
from fieldsense.media.raster.base import Raster, windows
from fieldsense.media.source import opened
from fieldsense.seabed.surveys.regions import PITCH, POINTS, WINDOW, Regions, lattice_window

_MOST_UNNAMED_VALUES = 32
# Colours are coded above every grey value, and a grey colour as its one value.
_COLOUR = 1 << 32


class _Mask(NamedTuple):
    shape: tuple[int, int]
    read: Callable[[slice, slice], tuple[NDArray[Any], Booleans]]
    """Samples (bands, height, width), and where they are not transparent."""
    names: Mapping[str, str]


def mask_regions(path: Path, raster: Raster, mask_values: Mapping[str, str]) -> Regions:
    """The areas that the mask at `path` labels. `mask_values` gives labels by value or colour."""
    lattice = np.zeros(np.floor_divide(raster.shape, PITCH), np.uint16)
    with _open_mask(path) as mask:
        if mask.shape != raster.shape:
            raise UsageError(
                f"{path.name} is {mask.shape[1]} x {mask.shape[0]} pixels, and its image is "
                f"{raster.width} x {raster.height}: a mask must have its image's size"
            )
        names = {_code(value): _label(name) for value, name in (mask_values or mask.names).items()}
        found: set[int] = set()
        labels: list[str] = []
        for rows, columns in windows(raster.shape, WINDOW):
            part = lattice[lattice_window(rows, columns)]
            codes, present = _points(mask, rows, columns, part.shape)
            values = set(np.unique(codes[present]).tolist())
            found |= values
            if not names and len(found) > _MOST_UNNAMED_VALUES:
                raise UsageError(
                    f"{path.name} has over {_MOST_UNNAMED_VALUES} values, so it is smoothed or no mask: "
                    "save it as PNG with hard edges, or name the values that are classes"
                )
            for value in sorted(values & names.keys() if names else values):
                label = names.get(value) or _written(value)
                if label not in labels:
                    labels.append(label)
                part[present & (codes == value)] = labels.index(label) + 1
    listed = ", ".join(map(_written, sorted(found)[:_MOST_UNNAMED_VALUES]))
    warnings = []
    if not names:
        warnings.append(
            f"each mask value ({listed}) is taken as a class: name them, as in --mask-value 255=sand, "
            "and those without a name count as unlabelled"
        )
    elif not labels:
        warnings.append(f"{path.name} has none of the named values; it has {listed}")
    return Regions(lattice, labels, are_polygons=False, warnings=warnings)


def _points(
    mask: _Mask, rows: slice, columns: slice, shape: tuple[int, ...]
) -> tuple[NDArray[np.int64], Booleans]:
    bands, present = mask.read(rows, columns)
    present = present[POINTS, POINTS][: shape[0], : shape[1]]
    samples = np.where(present, bands[:, POINTS, POINTS][:, : shape[0], : shape[1]], 0).astype(np.int64)
    if len(samples) == 1:
        return samples[0], present
    red, green, blue = samples
    return np.where((red == green) & (green == blue), red, _COLOUR | red << 16 | green << 8 | blue), present


@contextmanager
def _open_mask(path: Path) -> Iterator[_Mask]:
    try:
        with opened(path) as file:
            if not is_tiff(file):
                yield _whole_mask(path)
                return
            from fieldsense.media.raster.tiff import TiffRaster, open_tiff

            with open_tiff(file, DEFAULT_LIMITS) as dataset:
                # A scan's own GeoTIFF names its classes, of which 0 is unknown.
                tags = (
                    (re.fullmatch(r"CLASS_([1-9]\d*)", tag), name) for tag, name in dataset.tags(1).items()
                )
                yield _Mask(
                    dataset.shape, TiffRaster(dataset).stored, {tag[1]: name for tag, name in tags if tag}
                )
    except InputError as error:
        raise type(error)(f"its mask {path.name}: {error}", error.code) from None


def _whole_mask(path: Path) -> _Mask:
    """The picture reader vets the file and finds what is transparent, but it scales the values."""
    present = read_picture(path).present
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    single = image.mode in ("L", "P", "I", "I;16")
    bands = np.asarray(image)[None] if single else np.moveaxis(np.asarray(image.convert("RGB")), 2, 0)
    everywhere = np.ones(bands.shape[1:], bool) if present is None else present
    return _Mask((image.height, image.width), lambda *window: (bands[:, *window], everywhere[window]), {})


def _code(value: str) -> int:
    text = str(value).strip()
    if re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        channels = bytes.fromhex(text[1:])
        return channels[0] if len(set(channels)) == 1 else _COLOUR | int(text[1:], 16)
    if not re.fullmatch(r"-?\d{1,9}", text):
        raise UsageError(f"a mask value is a whole number or a colour such as #ff0000, not {value!r}")
    return int(text)


def _written(code: int) -> str:
    return f"#{code - _COLOUR:06x}" if code >= _COLOUR else str(code)


def _label(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())
