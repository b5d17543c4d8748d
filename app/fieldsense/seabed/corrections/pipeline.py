"""Run the steps in order, a block of pings at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.progress import Progress, no_progress
from fieldsense.seabed.corrections import noise
from fieldsense.seabed.corrections.bottom import ground_range, track_bottom
from fieldsense.seabed.corrections.gain import fit_gain
from fieldsense.seabed.pings import Pings

_BLOCK_SAMPLES = 1 << 20
# Blocks overlap by more than the filters reach, so that they leave no seams.
_MARGIN_PINGS = 8
_FITTED_SAMPLES = 1 << 19
# The grey of usual seabed, which leaves room for echoes three times as strong.
_USUAL_GREY = 85


@dataclass(frozen=True)
class Corrected:
    pixels: NDArray[np.uint8]
    """A row for each ping, with port on the left. 0 is no data."""
    altitudes: Floats
    """In samples."""
    clarity: Floats
    """How clear the bottom was in each ping, from 0 to 1."""


def correct(pings: Pings, progress: Progress = no_progress) -> Corrected:
    """Track the bottom, and give the line in ground range, with even gain and less noise."""
    sides = pings.sides
    count = len(sides[0])
    stage, steps = "correcting side-scan", 1 + len(sides)
    progress(stage, 0, steps)
    if pings.ground_range:
        altitudes, clarity = np.zeros(count, np.float32), np.ones(count, np.float32)
    else:
        altitudes, clarity = track_bottom(sides)
    images = []
    for done, side in enumerate(sides, 1):
        progress(stage, done, steps)
        image = _corrected_side(side, altitudes)
        images.append(image[:, ::-1] if side is pings.port else image)
    progress(stage, steps, steps)
    return Corrected(np.hstack(images), altitudes, clarity)


def _corrected_side(echoes: Floats, altitudes: Floats) -> NDArray[np.uint8]:
    count, samples = echoes.shape
    some = slice(None, None, -(-echoes.size // _FITTED_SAMPLES))
    floor = noise.noise_floor(echoes[some], altitudes[some])

    def on_ground(rows: slice) -> Floats:
        return ground_range(noise.without_dead_range(echoes[rows], floor), altitudes[rows])

    gain = fit_gain(on_ground(some), altitudes[some])

    def evened(rows: slice) -> Floats:
        return noise.without_stripes(gain.compensate(on_ground(rows), altitudes[rows]))

    # Speckle is measured on neighbouring pings, in short runs spread along the line.
    runs = [slice(start, start + 16) for start in range(0, count, max(16, count // 8))]
    speckle = float(np.median([noise.speckle_level(evened(run)) for run in runs]))
    pixels = np.empty(echoes.shape, np.uint8)
    block = max(64, _BLOCK_SAMPLES // samples)
    for start in range(0, count, block):
        check_abandoned()
        first = max(0, start - _MARGIN_PINGS)
        image = noise.without_speckle(evened(slice(first, start + block + _MARGIN_PINGS)), speckle)
        grey = np.rint(image[start - first :][:block] * _USUAL_GREY).clip(1, 255)
        pixels[start : start + block] = np.nan_to_num(grey, nan=0)
    return pixels
