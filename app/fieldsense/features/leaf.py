"""DINOv2's view of a photo, and of the object in its middle apart from the background."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.backbones import dinov2
from fieldsense.features.backbones.checkpoints import DINOV2
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.extractor import PictureExtractor
from fieldsense.media.signals import Picture

_ENCODER = Encoder(DINOV2, 12)
_MOST_ASPECT = 2


class Leaf(PictureExtractor, kind="leaf"):
    """One row: the class token, then the mean over the object's patches.

    A photo keeps its shape, and is resized to about `grid` squared patches.
    """

    short_side: int | None = 224
    smallest_side: int = 28
    grid: int = 16

    def prepare(self) -> None:
        _ENCODER.session()

    def extract(self, signal: Picture) -> Floats:
        pixels = in_whole_patches(signal, self.grid)
        tokens = _ENCODER.run(dinov2.encoder_input(pixels))[-1]
        whole, patches = tokens[0], tokens[1:]
        rows, columns = (side // dinov2.PATCH for side in pixels.shape[:2])
        return np.concatenate([whole, object_weights(patches, rows, columns) @ patches])[None]


def in_whole_patches(picture: Picture, grid: int) -> Floats:
    """RGB pixels. Of a long strip, only the middle is kept."""
    from PIL import Image, ImageOps

    image = Image.fromarray(np.rint(picture.rgb().clip(0, 1) * 255).astype(np.uint8))
    stretch = np.sqrt(np.clip(image.width / image.height, 1 / _MOST_ASPECT, _MOST_ASPECT))
    size = (round(grid * stretch) * dinov2.PATCH, round(grid / stretch) * dinov2.PATCH)
    pixels: Floats = np.asarray(ImageOps.fit(image, size, Image.Resampling.BICUBIC)) / np.float32(255)
    return pixels


def object_weights(patches: Floats, rows: int, columns: int) -> Floats:
    """A weight for each patch, summing to 1: high where it resembles those in the middle of the photo."""
    directions = patches / np.linalg.norm(patches, axis=1, keepdims=True)
    likeness = directions @ (_bell(rows, columns, width=0.13) @ directions)
    likeness = (likeness - likeness.min()) / (np.ptp(likeness) + 1e-12)
    weights: Floats = _bell(rows, columns, width=0.3) / (1 + np.exp(15 * (0.6 - likeness)))
    return np.asarray(weights / weights.sum(), np.float32)


def _bell(rows: int, columns: int, *, width: float) -> Floats:
    """A Gaussian over the patches, whose `width` is a share of each side."""
    down, across = (((np.arange(count) + 0.5) / count - 0.5) / width for count in (rows, columns))
    bell: Floats = np.exp(-(down[:, None] ** 2 + across**2) / 2).astype(np.float32).ravel()
    return bell
