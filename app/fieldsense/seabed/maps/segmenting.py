"""Draw a map in small cells, by the texture that each class has in this very survey.

A tile is large enough to name its seabed, but too large to place a boundary. So the tiles' answers, or else
clusters, seed a linear discriminant of local texture. Its probabilities are smoothed and seed it again.
It is fitted on a sample of blocks, and applied a block at a time, so memory does not grow with the raster.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.base import Raster, Window, overlap, windows
from fieldsense.progress import Progress
from fieldsense.seabed.maps.cells import NO_DATA, UNKNOWN, Cells
from fieldsense.seabed.maps.discriminant import Discriminant, k_means
from fieldsense.seabed.maps.local_texture import REACH, Texture, cell_features, gaussian_weights

_MOST_CELLS = 4_000_000
_BLOCK_CELLS, _BLOCK_PIXELS = 128, 1024
# Clustering must come upon every texture, where refining is told where each class lies.
_CELLS_TO_CLUSTER, _CELLS_TO_REFINE = 300_000, 100_000
# In pixels of the model's training set.
_SMOOTHING = 8
# A cell is unknown where few of the tiles around it are known: under the first share if its own texture is
# typical of a class, and otherwise under the second.
_LEAST_KNOWN_IF_TYPICAL, _LEAST_KNOWN = 0.01, 0.7


def refine(raster: Raster, tiles: Cells, labels: int, progress: Progress) -> Cells:
    """The map of `tiles` with its boundaries moved to where the texture changes.

    Confidences stay the model's own: its mean probability of the class, over the tiles around a cell.
    """
    blocks = _Blocks(raster, tiles, math.sqrt(math.prod(tiles.grid.scale)))
    found = np.flatnonzero(np.bincount(tiles.values.ravel(), minlength=256)[1 : labels + 1]) + 1
    # With one answer everywhere, there is no boundary.
    if len(found) + (tiles.values == UNKNOWN).any() < 2:
        return tiles
    sample = blocks.sample(_CELLS_TO_REFINE, of_each_class=True)
    priors, shares = zip(*(_around(blocks, window, found, labels) for window in sample), strict=True)
    textures = [
        Texture(each.features, each.usable & (known > _LEAST_KNOWN / 2))
        for each, known in zip(map(blocks.texture, sample), shares, strict=True)
    ]
    # A class of few tiles is likeliest nowhere, and still needs seeds.
    peaks = np.max([prior.max(axis=(1, 2), keepdims=True) for prior in priors], axis=0) + 1e-6
    discriminant = Discriminant(textures, [prior / peaks for prior in priors], blocks.sigma, list(priors))

    def answer(window: Window) -> tuple[Floats, Floats, Booleans]:
        prior, known = _around(blocks, window, found, labels)
        texture, unknown = blocks.texture(window), known < _LEAST_KNOWN
        if unknown.any():
            # Tiles that straddle a boundary are unlike either class, but their cells are not.
            unknown &= (known < _LEAST_KNOWN_IF_TYPICAL) | ~discriminant.is_typical(texture)
        # The tiles decide where there is no texture to go by.
        return discriminant.votes(texture, prior) + 1e-3 * prior, prior, unknown

    return blocks.mapped(answer, found, progress)


def cluster(raster: Raster, tiles: Cells, count: int, progress: Progress) -> Cells:
    """A map of up to `count` acoustic classes, numbered from the smoothest. Of `tiles` it uses no answer.

    A confidence says how clearly a cell belongs to its cluster.
    """
    blocks = _Blocks(raster, tiles, 1)
    textures = [blocks.texture(each) for each in blocks.sample(_CELLS_TO_CLUSTER, of_each_class=False)]
    if sum(each.usable.sum() for each in textures) < 10 * count:
        return tiles
    discriminant = Discriminant(textures, k_means(textures, count), blocks.sigma)
    order = np.argsort(discriminant.roughness, kind="stable")

    def answer(window: Window) -> tuple[Floats, Floats, Booleans]:
        votes = discriminant.votes(blocks.texture(window))[order]
        total = votes.sum(axis=0)
        return votes, votes / np.maximum(total, 1e-6), total < 0.02

    return blocks.mapped(answer, np.arange(1, count + 1), progress)


class _Blocks:
    """The fine cells of a raster, in blocks that are read with a margin."""

    def __init__(self, raster: Raster, tiles: Cells, scale: float) -> None:
        self._raster, self.tiles = raster, tiles
        # Blocks of about 1, 2 and 4 of the model's pixels, as far as the raster resolves them.
        base = max(1, round(1 / scale))
        self._scales = (base, 2 * base, 4 * base) if scale < 2.5 else (1, 2)
        least = self._scales[-1]
        self.step = least * math.ceil(math.sqrt(raster.height * raster.width / _MOST_CELLS) / least)
        self.sigma = _SMOOTHING / scale / self.step
        self._margin = self.step * (int(REACH * self.sigma) + int(REACH * least / self.step) + 1)
        self._side = max(1, min(_BLOCK_CELLS, _BLOCK_PIXELS * base // self.step))
        every = windows(raster.shape, (self._side * self.step, self._side * self.step))
        self._windows = [window for window in every if tiles.pixels[tiles.under(window)].any()]
        # Decibels are negative.
        self._black = float(np.nanmin(tiles.footprint.overview, initial=0))
        self._kept: dict[tuple[int, int], Texture] = {}

    def widened(self, window: Window) -> Window:
        rows, columns = (
            slice(max(0, span.start - self._margin), min(size, span.stop + self._margin))
            for span, size in zip(window, self._raster.shape, strict=True)
        )
        return rows, columns

    def sample(self, cells: int, *, of_each_class: bool) -> list[Window]:
        """Blocks with about so many cells, and maybe the one with most of each class. They are kept."""
        tiles = self.tiles
        places = np.linspace(0, len(self._windows) - 1, max(1, cells // self._side**2)).round()
        if of_each_class:
            parts = map(tiles.under, self._windows)
            counts = [
                np.bincount(tiles.values[each].ravel(), tiles.pixels[each].ravel(), 256) for each in parts
            ]
            places = np.append(places, np.argmax(counts, axis=0))
        chosen = [self._windows[int(place)] for place in np.unique(places)]
        self._kept = {(rows.start, columns.start): self.texture((rows, columns)) for rows, columns in chosen}
        return chosen

    def texture(self, window: Window) -> Texture:
        """Of the widened window."""
        check_abandoned()
        if kept := self._kept.get((window[0].start, window[1].start)):
            return kept
        grey, present = self._raster.read(*self.widened(window))
        return cell_features(np.maximum(grey - self._black, 0), present, self.step, self._scales)

    def mapped(
        self,
        answer: Callable[[Window], tuple[Floats, Floats, Booleans]],
        values: Integers,
        progress: Progress,
    ) -> Cells:
        """`answer` gives, for a widened window, each value's votes and confidence, and what is unknown."""
        cells = Cells(replace(self.tiles.grid, step=self.step), self.tiles.footprint)
        for done, window in enumerate(self._windows):
            progress("drawing boundaries", done, len(self._windows))
            check_abandoned()
            cells.count_pixels(window, cells.footprint.present(window))
            part = cells.under(window)
            own = overlap(part, cells.under(self.widened(window)))[1]
            votes, confidences, unknown = answer(window)
            votes, confidences, unknown = votes[:, *own], confidences[:, *own], unknown[own]
            best = votes.argmax(axis=0)
            cells.values[part] = np.where(
                cells.pixels[part], np.where(unknown, UNKNOWN, values[best]), NO_DATA
            )
            cells.confidences[part] = np.take_along_axis(confidences, best[None], axis=0)[0] * ~unknown
        progress("drawing boundaries", len(self._windows), len(self._windows))
        return cells


def _around(blocks: _Blocks, window: Window, found: Integers, labels: int) -> tuple[Floats, Floats]:
    """The tiles' mean probabilities of the values `found` around each cell, and their known share."""
    tiles, step = blocks.tiles, blocks.tiles.grid.step
    sigma = max(tiles.grid.tile, step) / 2
    weights, spans = [], []
    for span, size in zip(blocks.widened(window), tiles.grid.shape, strict=True):
        near = np.arange(
            max(0, int((span.start - REACH * sigma) / step)),
            min(size, int((span.stop + blocks.step + REACH * sigma) / step) + 1),
        )
        centres = np.arange(span.start, span.stop, blocks.step) + blocks.step / 2
        weights.append(gaussian_weights(centres, (near + 0.5) * step, sigma))
        spans.append(slice(near[0], near[-1] + 1))
    values, confidences, pixels = (each[*spans] for each in (tiles.values, tiles.confidences, tiles.pixels))
    known = values != UNKNOWN
    others = (1 - confidences) / max(1, labels - 1)
    probabilities = np.where(values == found[:, None, None], confidences, others) * known
    channels = (np.concatenate([probabilities, [known, np.ones_like(known)]]) * pixels).astype(np.float32)
    sums = weights[0] @ channels @ weights[1].T
    return sums[:-2] / np.maximum(sums[-2], 1e-6), sums[-2] / np.maximum(sums[-1], 1e-6)
