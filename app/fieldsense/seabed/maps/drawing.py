"""A map's legend, and its pictures: previews for a page, and an overlay."""

import base64
import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from typing_extensions import TypedDict

from fieldsense.arrays import Floats
from fieldsense.seabed.maps.cells import NO_DATA, UNKNOWN, Cells, Grid

if TYPE_CHECKING:
    from fieldsense.media.raster.position import Georeference

# Okabe and Ito's seven colours, then five of Paul Tol's muted set: both were made for colour-blind readers.
_COLOURS = (
    *("#e69f00", "#0072b2", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#882255", "#999933", "#117733", "#ddcc77"),
)
_UNKNOWN_COLOUR = "#999999"
_PREVIEW_PIXELS = 1_000_000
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


def legend(labels: Sequence[str], cells: Cells, pixel_areas: Floats | float) -> list[LegendClass]:
    """Every label, then unknown. `pixel_areas` broadcasts against the cells."""
    pixels, areas, confidences = (
        np.bincount(cells.values.ravel(), (cells.pixels * weight).ravel(), minlength=256)
        for weight in (1, pixel_areas, cells.confidences)
    )
    return [
        LegendClass(
            label=label,
            value=value,
            colour=_colour(value),
            pixels=int(pixels[value]),
            area=float(areas[value]),
            share=float(areas[value] / areas.sum()),
            confidence=float(confidences[value] / pixels[value])
            if pixels[value] and value != UNKNOWN
            else None,
        )
        for value, label in (*enumerate(labels, 1), (UNKNOWN, "unknown"))
    ]


def ground_areas_m2(georeference: "Georeference", grid: Grid) -> Floats | None:
    """A pixel's area in each row of cells, shape (rows, 1), or None where the CRS does not say."""
    rows = (np.arange(grid.shape[0]) + 0.5) * grid.step
    areas = georeference.pixel_areas_m2(np.full(len(rows), grid.width / 2), rows)
    return None if areas is None else areas[:, None]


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


def previews(cells: Cells, classes: Sequence[LegendClass]) -> Preview:
    """The image and the map, shrunk to one size."""
    every = math.ceil(math.sqrt(cells.overview.size / _PREVIEW_PIXELS))
    image = _seabed(cells, every)
    return {
        "image": _data_url(image),
        "map": _data_url(_class_image(cells, classes, every)),
        "width": image.width,
        "height": image.height,
    }


def overlay(cells: Cells, classes: Sequence[LegendClass], area_unit: str) -> Image.Image:
    """The map over the image, transparent where there is no data, with the legend below."""
    image = Image.blend(
        _seabed(cells, 1).convert("RGBA"), _class_image(cells, classes, 1).convert("RGBA"), _OPACITY
    )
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


def _seabed(cells: Cells, every: int) -> Image.Image:
    """Stretched, since sonar images seldom fill their range."""
    grey = cells.overview[::every, ::every]
    present = np.isfinite(grey)
    dark, light = np.percentile(grey[present], (0.5, 99.5)) if present.any() else (0, 1)
    stretched = (1 + (grey - dark) * (254 / (light - dark or 1))).clip(1, 255)
    image = Image.fromarray(np.where(present, stretched, 0).astype(np.uint8))
    image.info["transparency"] = 0
    return image


def _class_image(cells: Cells, classes: Sequence[LegendClass], every: int) -> Image.Image:
    kept = slice(None, None, every * cells.thinning)
    palette = np.zeros((256, 3), np.uint8)
    for entry in classes:
        palette[entry["value"]] = ImageColor.getrgb(entry["colour"])
    image = Image.fromarray(cells.spread(cells.values, kept, kept))
    image.putpalette(palette.tobytes())
    image.info["transparency"] = NO_DATA
    return image


def png_bytes(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _data_url(image: Image.Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image)).decode()}"
