"""Pictures of a map: previews for a page, and an overlay with a legend."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from typing_extensions import TypedDict

from fieldsense.seabed.maps.cells import NO_DATA, Cells
from fieldsense.seabed.maps.legend import LegendClass, channels

_PREVIEW_PIXELS = 1_000_000
_OPACITY = 0.45
_TEXT_SIZE, _LINE, _MARGIN = 16, 26, 12
_LONGEST_LABEL = 60
# Pillow's own font has little beyond ASCII. These come with Linux, Windows and macOS.
_FONTS = ("DejaVuSans.ttf", "arial.ttf", "Arial.ttf")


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
        palette[entry["value"]] = channels(entry["colour"])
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
