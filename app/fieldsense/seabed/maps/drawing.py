"""A map's legend, and its pictures: previews for a page, and an overlay."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import NotRequired

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont
from typing_extensions import TypedDict

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.raster.base import windows
from fieldsense.media.raster.files import open_raster
from fieldsense.media.source import Source
from fieldsense.seabed.maps.cells import NO_DATA, UNKNOWN, Cells
from fieldsense.seabed.maps.footprint import Footprint

# Okabe and Ito's seven colours, then five of Paul Tol's muted set: both were made for colour-blind readers.
_COLOURS = (
    *("#e69f00", "#0072b2", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#882255", "#999933", "#117733", "#ddcc77"),
)
_UNKNOWN_COLOUR = "#999999"
_PREVIEW_PIXELS, _OVERLAY_PIXELS, _LONGEST_SIDE = 1_000_000, 4_000_000, 16_000
_WINDOW = (512, 4096)
_OPACITY = 0.45
_TEXT_SIZE, _LINE, _MARGIN = 16, 26, 12
_LONGEST_LABEL = 60
# Pillow's own font has little beyond ASCII. These come with Linux, Windows and macOS.
_FONTS = ("DejaVuSans.ttf", "arial.ttf", "Arial.ttf")


class LegendClass(TypedDict):
    label: str
    value: int
    colour: str
    pixels: int
    area: float
    share: float
    confidence: float | None
    clusters: NotRequired[list[int]]
    """The acoustic classes that it is made of."""


def legend(labels: Mapping[int, str], cells: Cells, pixel_areas: Floats | float) -> list[LegendClass]:
    """The class of each value in `labels`, then unknown. `pixel_areas` broadcasts against the cells."""
    pixels, areas, confidences = cells.totals(cells.values, pixel_areas, 256)
    return [
        LegendClass(
            label=label,
            value=value,
            colour=_colour(value),
            pixels=int(pixels[value]),
            area=float(areas[value]),
            share=float(areas[value] / areas.sum()),
            confidence=float(confidences[value]) if pixels[value] and value != UNKNOWN else None,
        )
        for value, label in (*labels.items(), (UNKNOWN, "unknown"))
    ]


def _colour(value: int) -> str:
    """Past twelve classes the colours come round again, darker each time."""
    if value == UNKNOWN:
        return _UNKNOWN_COLOUR
    turn, place = divmod(value - 1, len(_COLOURS))
    return "#" + bytes(round(each / (1 + turn / 2)) for each in ImageColor.getrgb(_COLOURS[place])).hex()


class Preview(TypedDict):
    """`image` and `map` are PNG data URLs."""

    image: str
    map: str
    width: int
    height: int


def previews(cells: Cells, classes: Sequence[LegendClass], aspect: float) -> Preview:
    """The image and the map at one small size. `aspect` is a pixel's height over its width on the ground."""
    image, painted = _layers(cells, classes, aspect, _PREVIEW_PIXELS)
    return {
        "image": _data_url(image),
        "map": _data_url(painted),
        "width": image.width,
        "height": image.height,
    }


def overlay(cells: Cells, classes: Sequence[LegendClass], aspect: float, area_unit: str) -> Image.Image:
    """The map over the image, transparent where there is no data, with the legend below."""
    seabed, painted = _layers(cells, classes, aspect, _OVERLAY_PIXELS)
    image = Image.blend(seabed.convert("RGBA"), painted.convert("RGBA"), _OPACITY)
    font = _font()
    lines = [_legend_line(entry, area_unit) for entry in classes]
    width = max(image.width, 2 * _MARGIN + _LINE + math.ceil(max(font.getlength(line) for line in lines)))
    sheet = Image.new("RGBA", (width, image.height + 2 * _MARGIN + _LINE * len(lines)))
    sheet.paste(image)
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((0, image.height, *sheet.size), "white")
    for index, (entry, line) in enumerate(zip(classes, lines, strict=True)):
        top = image.height + _MARGIN + index * _LINE + 4
        draw.rectangle((_MARGIN, top, _MARGIN + _TEXT_SIZE, top + _TEXT_SIZE), entry["colour"], "black")
        draw.text((_MARGIN + _LINE, top + _TEXT_SIZE // 2), line, "black", font, anchor="lm")
    return sheet


def _legend_line(entry: LegendClass, area_unit: str) -> str:
    label = " ".join(entry["label"].split())[:_LONGEST_LABEL]
    area = f"{entry['area']:,.1f} sq m" if area_unit == "m2" else f"{entry['pixels']:,} pixels"
    return f"{label}: {area} ({100 * entry['share']:.1f} %)"


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        try:
            return ImageFont.truetype(name, _TEXT_SIZE)
        except OSError:
            continue
    return ImageFont.load_default(_TEXT_SIZE)


def _layers(
    cells: Cells, classes: Sequence[LegendClass], aspect: float, most: int
) -> tuple[Image.Image, Image.Image]:
    """The seabed and the classes, true to scale, in at most so many pixels."""
    footprint = cells.footprint
    sides = footprint.overview.shape
    true = np.multiply(sides, (max(aspect, 1), max(1 / aspect, 1)))
    shape = np.maximum(true * min(1, math.sqrt(most / true.prod()), _LONGEST_SIDE / true.max()), 1).round()
    down, across = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(sides, shape, strict=True)
    )
    grey = stretched(footprint.overview[down][:, across])
    values = cells.values[down * footprint.thinning // cells.grid.step][
        :, across * footprint.thinning // cells.grid.step
    ]
    palette = np.zeros((256, 3), np.uint8)
    for entry in classes:
        palette[entry["value"]] = ImageColor.getrgb(entry["colour"])
    seabed, painted = Image.fromarray(grey), Image.fromarray(np.where(grey > 0, values, NO_DATA))
    painted.putpalette(palette.tobytes())
    seabed.info["transparency"], painted.info["transparency"] = 0, NO_DATA
    return seabed, painted


def stretched(grey: Floats) -> NDArray[np.uint8]:
    """Greys from 1 to 255, since sonar images seldom fill their range, and 0 for NaN."""
    present = np.isfinite(grey)
    dark, light = np.percentile(grey[present], (0.5, 99.5)) if present.any() else (0, 1)
    return np.where(present, (1 + (grey - dark) * (254 / (light - dark or 1))).clip(1, 255), 0).astype(
        np.uint8
    )


def overview(
    source: Source, box: Sequence[int] | None, longest_side: int, limits: Limits = DEFAULT_LIMITS
) -> NDArray[np.uint8]:
    """A mosaic, or its `box` (left, top, right, bottom), thinned to `longest_side` or less. 0 is no data."""
    with open_raster(source, limits) as raster:
        left, top, right, bottom = np.clip(
            box or (0, 0, *raster.shape[::-1]), 0, raster.shape[::-1] * 2
        ).tolist()
        shape = bottom - top, right - left
        if min(shape) < 1:
            raise UsageError(
                f"the box holds none of the image, which is {raster.width} x {raster.height} pixels"
            )
        footprint = Footprint(shape, _WINDOW, math.ceil(max(shape) / longest_side))
        for rows, columns in windows(shape, _WINDOW):
            check_abandoned()
            moved = np.s_[top + rows.start : top + rows.stop, left + columns.start : left + columns.stop]
            footprint.record((rows, columns), *raster.read(*moved))
    return stretched(footprint.overview)


def png_bytes(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _data_url(image: Image.Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image)).decode()}"
