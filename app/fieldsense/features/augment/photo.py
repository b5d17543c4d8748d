"""Altered copies of a photo of one object: turned, relit, and moved off a plain sheet into undergrowth."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from fieldsense.arrays import Floats
from fieldsense.media.signals import Picture

_COPIES = 2
# Copies are made at about the size that the encoder sees.
_SHORT_SIDE = 224
_UNDERGROWTH = np.array(
    [[90, 140, 70], [50, 90, 50], [140, 170, 90], [130, 110, 90], [170, 160, 150], [30, 35, 25]]
)


def photo_copies(picture: Picture, rng: np.random.Generator) -> list[Picture]:
    image = Image.fromarray(np.rint(picture.rgb().clip(0, 1) * 255).astype(np.uint8))
    scale = _SHORT_SIDE / min(image.size)
    if scale < 1:
        image = image.resize((round(image.width * scale), round(image.height * scale)))
    outline = _outline_on_sheet(image)
    return [_copy(image, outline, rng) for _ in range(_COPIES)]


def _copy(image: Image.Image, outline: Image.Image | None, rng: np.random.Generator) -> Picture:
    if outline is None:
        image = _relit(_zoomed(image, rng), rng, brightness=rng.uniform(0.2, 0.55))
    else:
        cut_out = _relit(image, rng, brightness=rng.uniform(0.25, 0.65), over=outline)
        cut_out.putalpha(outline)
        cut_out = _zoomed(cut_out.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC), rng)
        image = _undergrowth(image.size, rng)
        image.paste(cut_out, mask=cut_out)
    pixels = np.rot90(np.asarray(image), int(rng.integers(4)))[:, :: rng.choice([-1, 1])]
    return Picture(pixels / np.float32(255))


def _outline_on_sheet(image: Image.Image) -> Image.Image | None:
    """The mask of a dark object on a light, plain sheet, or None if the photo is not of that kind."""
    darkest = np.asarray(image).min(axis=2)
    rim = np.concatenate([darkest[0], darkest[-1], darkest[:, 0], darkest[:, -1]])
    sheet = np.median(rim)
    # The weakest colour tells a leaf from its own shadow, which is grey.
    inside = darkest < 0.36 * sheet
    plain = sheet > 110 and np.mean(np.abs(rim - sheet) < 0.3 * sheet) > 0.8
    if not plain or not 0.01 < inside.mean() < 0.7:
        return None
    mask = Image.fromarray(inside.astype(np.uint8) * 255)
    without_glints = mask.filter(ImageFilter.MaxFilter(5)).filter(ImageFilter.MinFilter(5))
    return without_glints.filter(ImageFilter.GaussianBlur(0.6))


def _zoomed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    size = np.array(image.size)
    kept = size * rng.uniform(0.75, 1, 2)
    left, top = (size - kept) * rng.uniform(0.3, 0.7, 2)
    return image.resize(image.size, box=(left, top, left + kept[0], top + kept[1]))


def _relit(
    image: Image.Image, rng: np.random.Generator, *, brightness: float, over: Image.Image | None = None
) -> Image.Image:
    """Another white balance, and an exposure that brings the green of the part `over` near `brightness`."""
    pixels: Floats = np.asarray(image) / np.float32(255)
    green = np.average(pixels[..., 1], weights=None if over is None else np.asarray(over))
    gamma = np.clip(np.log(brightness) / np.log(np.clip(green, 0.02, 0.98)), 0.35, 1.8)
    pixels = pixels ** (gamma * np.exp(rng.uniform(-0.2, 0.2, 3)))
    return Image.fromarray(np.rint(pixels * 255).astype(np.uint8))


def _undergrowth(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """Overlapping blobs and twigs of many sizes, in the colours of plants and soil, out of focus."""
    palette = _UNDERGROWTH[rng.choice(len(_UNDERGROWTH), 3)]
    image = Image.new("RGB", size, tuple(palette[0].tolist()))
    draw, side, count = ImageDraw.Draw(image), min(size), 400
    colours = palette[rng.integers(3, size=count)] * rng.uniform(0.4, 1.5, (count, 1)) + rng.normal(
        0, 8, (count, 3)
    )
    for colour in colours.clip(0, 255).astype(int).tolist():
        centre, radius = rng.uniform(0, size), side * 0.015 / rng.uniform(0.12, 1)
        if rng.random() < 0.1:
            draw.line(
                [*centre, *(centre + rng.normal(0, side / 5, 2))], tuple(colour), int(rng.integers(1, 3))
            )
        else:
            corners = centre + rng.normal(0, radius, (5, 2))
            draw.polygon(corners.ravel().tolist(), tuple(colour))
    return image.filter(ImageFilter.GaussianBlur(side * rng.uniform(0.002, 0.012)))
