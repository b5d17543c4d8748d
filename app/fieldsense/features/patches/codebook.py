"""A dictionary of patch shapes, learnt without labels, and the counts of its atoms in a sound."""

from itertools import pairwise
from typing import Self

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.patches.peaks import Peaks, normalise
from fieldsense.parts import Part

_DIMENSIONS = 48
_ROUNDS = 5
# A patch counts towards the few atoms whose cosine with it passes this.
_LEAST_LIKENESS = 0.45
# The likenesses of this many patches stay in the processor's cache.
_BLOCK = 128
# Peaks are counted in cells of half a second.
CELL_FRAMES = 62.5


class Codebook(Part, kind="patch-codebook"):
    """Whitening and spherical k-means, after Coates and Ng (2012) and Stowell and Plumbley (2014)."""

    centre: Floats
    whitening: Floats
    atoms: Floats
    """Shape (dimensions, atoms), each of unit length."""
    registers: Floats
    """Rising pitches. Counts are kept apart for each, and a peak is shared between its two nearest."""

    @classmethod
    def learn(cls, peaks: Peaks, *, atoms: int, registers: int, rng: np.random.Generator) -> Self:
        centre = peaks.patches.mean(axis=0)
        centred = peaks.patches - centre
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
        whitening = (axes / np.sqrt(variances + 1e-5))[:, -_DIMENSIONS:].astype(np.float32)
        # Halfway between even steps and the data's own: close where the birds sing, and never coinciding.
        even = np.linspace(0.02, 0.98, registers)
        return cls(
            centre=centre,
            whitening=whitening,
            atoms=_spherical_k_means(normalise(centred @ whitening), atoms, rng).T.copy(),
            registers=(np.quantile(peaks.pitches, even) + even) / 2,
        )

    def count(self, peaks: Peaks, cells: int) -> Floats:
        """How much of each atom sounds in each register, shape (cells, registers x atoms).

        The last cell runs to the end of the sound.
        """
        whitened = normalise((peaks.patches - self.centre) @ self.whitening)
        steps = np.arange(len(self.registers))
        nearness = np.maximum(0, 1 - np.abs(np.interp(peaks.pitches, self.registers, steps) - steps[:, None]))
        weights = (nearness * peaks.strengths).astype(np.float32)
        counts = np.zeros((cells, len(steps), self.atoms.shape[1]), np.float32)
        firsts = np.searchsorted(peaks.frames, np.arange(cells) * CELL_FRAMES).tolist()
        for cell, (first, end) in enumerate(pairwise([*firsts, len(whitened)])):
            for start in range(first, end, _BLOCK):
                block = slice(start, min(start + _BLOCK, end))
                likeness = whitened[block] @ self.atoms
                likeness -= _LEAST_LIKENESS
                likeness *= np.maximum(likeness, 0)
                counts[cell] += weights[:, block] @ likeness
        return counts.reshape(cells, -1)


def _spherical_k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    means = points[np.resize(rng.permutation(len(points)), count)]
    blocks = np.array_split(points, -(-len(points) // 1024))
    for _ in range(_ROUNDS):
        nearest = np.concatenate([(block @ means.T).argmax(axis=1) for block in blocks])
        # Adding to the old mean keeps an atom that no point chose.
        np.add.at(means, nearest, points)
        normalise(means)
    return means
