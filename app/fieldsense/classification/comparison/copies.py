"""The test pictures of the mangrove paper: noisy, turned, scaled and cropped copies of a prototype."""

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats
from fieldsense.media.signals import Picture


def altered(picture: Picture, rng: np.random.Generator) -> Picture:
    """One or two of the four changes. The paper gives no strengths."""
    pixels = picture.rgb()
    changes = (_turned, _scaled, _cropped, _noisy)
    for index in np.sort(rng.choice(len(changes), rng.integers(1, 3), replace=False)):
        pixels = changes[index](pixels, rng)
    return Picture(pixels)


def _turned(pixels: Floats, rng: np.random.Generator) -> Floats:
    angle = np.radians(rng.uniform(5, 45) * rng.choice([-1, 1]))
    return _warped(pixels, np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]))


def _scaled(pixels: Floats, rng: np.random.Generator) -> Floats:
    return _warped(pixels, np.eye(2) * rng.uniform(1.1, 1.4) ** rng.choice([-1, 1]))


def _cropped(pixels: Floats, rng: np.random.Generator) -> Floats:
    """A strip along one side is lost."""
    cropped = pixels.copy()
    view = np.rot90(cropped, int(rng.integers(4)))
    view[: round(len(view) * rng.uniform(0.1, 0.4))] = pixels.mean(axis=(0, 1))
    return cropped


def _noisy(pixels: Floats, rng: np.random.Generator) -> Floats:
    noise = rng.normal(0, rng.uniform(0.05, 0.2), (*pixels.shape[:2], 1))
    return np.asarray(np.clip(pixels + noise, 0, 1), np.float32)


def _warped(pixels: Floats, matrix: Floats) -> Floats:
    centre = (np.array(pixels.shape[:2]) - 1) / 2
    planes = [
        ndimage.affine_transform(plane, matrix, centre - matrix @ centre, order=1, mode="nearest")
        for plane in np.moveaxis(pixels, 2, 0)
    ]
    return np.stack(planes, axis=2)
