"""Draw a map in small cells, by the texture that each class has in this very survey.

A tile is large enough to name its seabed, but too large to place a boundary. So the tiles' answers, or else
clusters, seed a linear discriminant of local texture. Its probabilities are smoothed and seed it again.
It is fitted on a sample of blocks, and applied a block at a time, so memory does not grow with the raster.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Booleans, Floats, Integers
from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.base import Raster, Window, overlap, windows
from fieldsense.progress import Progress
from fieldsense.seabed.maps.cells import NO_DATA, UNKNOWN, Cells
from fieldsense.seabed.maps.local_texture import (
    OTHER_FEATURES,
    REACH,
    cell_features,
    gaussian_weights,
    smoothed,
)

_MOST_CELLS = 4_000_000
_BLOCK_CELLS, _BLOCK_PIXELS = 128, 1024
_SAMPLED_CELLS = 300_000
_ROUNDS = 3
# In pixels of the model's training set.
_SMOOTHING = 8
_RIDGE = 0.02
_MOST_DEVIATIONS = 4
_PRIOR_WEIGHTS = (0.1, 0.25, 0.5, 1, 2, 4, 8)
# A class's interior is where the tiles give it this much. So much of the interiors may change class.
_AGREED, _MOST_OVERRULED = 0.7, 0.06
# The tiles rule no class out.
_LEAST_PROBABILITY = 0.02
# A cell is known where this share of the tiles around it is, or the second if its own texture is typical.
_LEAST_KNOWN, _LEAST_KNOWN_NEARBY, _TYPICAL = 0.3, 0.01, 0.95
_CLUSTERED_CELLS, _STARTS, _LLOYD_STEPS = 10_000, 8, 30
# Between none, at 0, and full whitening, at 0.5: roughness would drown the rest, and then noise would.
_WHITENING = 0.3


class _Texture(NamedTuple):
    features: Floats
    usable: Booleans


def refine(raster: Raster, tiles: Cells, labels: int, progress: Progress) -> Cells:
    """The map of `tiles` with its boundaries moved to where the texture changes.

    Confidences stay the model's own: its mean probability of the class, over the tiles around a cell.
    """
    blocks = _Blocks(raster, tiles, math.sqrt(math.prod(tiles.grid.scale)))
    found = np.flatnonzero(np.bincount(tiles.values.ravel(), minlength=256)[1 : labels + 1]) + 1
    if not len(found):
        return tiles
    discriminant = None
    if len(found) > 1:
        sample = blocks.sample()
        around = [_around(blocks, window, found, labels) for window in sample]
        textures = [
            _Texture(each.features, each.usable & (known >= _LEAST_KNOWN))
            for each, (_, known) in zip(map(blocks.texture, sample), around, strict=True)
        ]
        discriminant = _Discriminant(textures, [prior for prior, _ in around], blocks.sigma, priors=True)

    def answer(window: Window) -> tuple[Floats, Floats, Booleans]:
        prior, known = _around(blocks, window, found, labels)
        unknown = known < _LEAST_KNOWN
        if discriminant is None:
            return prior, prior, unknown
        texture = blocks.texture(window)
        if unknown.any():
            # Tiles that straddle a boundary are unlike either class, but their cells are not.
            unknown &= (known < _LEAST_KNOWN_NEARBY) | ~discriminant.is_typical(texture)
        # The tiles decide where there is no texture to go by.
        return discriminant.votes(texture, prior) + 1e-3 * prior, prior, unknown

    return blocks.mapped(answer, found, progress)


def cluster(raster: Raster, tiles: Cells, count: int, progress: Progress) -> Cells:
    """A map of up to `count` acoustic classes, numbered from the smoothest. Of `tiles` it uses no answer.

    A confidence says how clearly a cell belongs to its cluster.
    """
    blocks = _Blocks(raster, tiles, 1)
    textures = [blocks.texture(each) for each in blocks.sample()]
    if sum(each.usable.sum() for each in textures) < 10 * count:
        return tiles
    seeds = _k_means(textures, count)
    discriminant = _Discriminant(textures, seeds, blocks.sigma, priors=False)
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
        self._kept: dict[tuple[int, int], _Texture] = {}

    def widened(self, window: Window) -> Window:
        rows, columns = (
            slice(max(0, span.start - self._margin), min(size, span.stop + self._margin))
            for span, size in zip(window, self._raster.shape, strict=True)
        )
        return rows, columns

    def sample(self) -> list[Window]:
        """Blocks spread over the raster, and the one with the most of each class. Their texture is kept."""
        parts = [self.tiles.under(window) for window in self._windows]
        counts = np.array(
            [
                np.bincount(self.tiles.values[each].ravel(), self.tiles.pixels[each].ravel(), 256)
                for each in parts
            ]
        )
        spread = np.linspace(0, len(parts) - 1, max(1, _SAMPLED_CELLS // self._side**2)).round().astype(int)
        chosen = [self._windows[index] for index in np.union1d(spread, counts.argmax(axis=0))]
        self._kept = {(rows.start, columns.start): self.texture((rows, columns)) for rows, columns in chosen}
        return chosen

    def texture(self, window: Window) -> _Texture:
        """Of the widened window."""
        check_abandoned()
        if kept := self._kept.get((window[0].start, window[1].start)):
            return kept
        grey, present = self._raster.read(*self.widened(window))
        return _Texture(*cell_features(np.maximum(grey - self._black, 0), present, self.step, self._scales))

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


class _Discriminant:
    """Linear discriminant analysis, refitted to its own smoothed answers.

    Each block has `seeds` of the shape (classes, down, across). If they are `priors`, the probabilities
    that the tiles gave, they go on counting: as little as keeps the classes' interiors where they are.
    """

    def __init__(self, textures: list[_Texture], seeds: list[Floats], sigma: float, *, priors: bool) -> None:
        self._sigma, self._prior_weight = sigma, 0.0
        self._standard = _Standardiser(textures)
        blocks = [self._standard(each) for each in textures]
        rows = _usable_cells([each.features for each in blocks], blocks)
        votes = seeds
        for done in range(1, _ROUNDS + 1):
            self._fit(rows, _usable_cells(votes, blocks))
            if done == _ROUNDS and not priors:
                break
            # Texture that hardly tells two classes apart would otherwise share the ground out between them.
            for self._prior_weight in [each for each in _PRIOR_WEIGHTS if each >= self._prior_weight]:
                votes = [
                    self._votes(each, seed if priors else None)
                    for each, seed in zip(blocks, seeds, strict=True)
                ]
                if (
                    not priors
                    or _overruled(_usable_cells(seeds, blocks), _usable_cells(votes, blocks))
                    <= _MOST_OVERRULED
                ):
                    break
        self._most_distance = np.quantile(self._distances(rows[:, ::7]), _TYPICAL) if rows.size else 0

    def votes(self, texture: _Texture, prior: Floats | None = None) -> Floats:
        """Each class's smoothed probability. They sum to less than 1 near cells without texture."""
        return self._votes(self._standard(texture), prior)

    def is_typical(self, texture: _Texture) -> Booleans:
        """Where most cells are as near to some class as those that it was fitted on."""
        features = self._standard(texture).features
        near = (
            self._distances(features.reshape(len(features), -1)).reshape(texture.usable.shape)
            <= self._most_distance
        )
        typical, usable = smoothed(
            np.stack([near & texture.usable, texture.usable]).astype(np.float32), self._sigma
        )
        return np.asarray(typical > usable / 2)

    def _distances(self, rows: Floats) -> Floats:
        """The squared Mahalanobis distance from each column to the nearest class."""
        scores = self._weights @ rows + self._biases[:, None]
        return np.asarray(((self._precision @ rows) * rows).sum(axis=0) - 2 * scores.max(axis=0))

    def _fit(self, rows: Floats, votes: Floats) -> None:
        # The fourth power, so that cells on a boundary count little.
        shares = np.square(np.square(votes))
        shares /= shares.sum(axis=0) + 1e-12
        sizes = shares.sum(axis=1) + 1e-6
        means = (shares @ rows.T) / sizes[:, None]
        within = ((rows * shares.sum(axis=0)) @ rows.T - (means.T * sizes) @ means) / sizes.sum()
        self._precision = np.linalg.inv(within + _RIDGE * np.eye(len(rows), dtype=np.float32))
        self._weights = means @ self._precision
        self._biases = -0.5 * (self._weights * means).sum(axis=1) - (sizes < 1) * np.float32(1e4)
        self.roughness = means[:, :-OTHER_FEATURES].mean(axis=1)

    def _votes(self, texture: _Texture, prior: Floats | None) -> Floats:
        scores = np.tensordot(self._weights, texture.features, 1) + self._biases[:, None, None]
        if prior is not None:
            scores += self._prior_weight * np.log(prior + _LEAST_PROBABILITY)
        # Tiny numbers are slow to multiply.
        powers = np.exp(np.maximum(scores - scores.max(axis=0), -20))
        return smoothed(powers * (texture.usable / powers.sum(axis=0)), self._sigma)


def _usable_cells(blocks: list[Floats], textures: list[_Texture]) -> Floats:
    """Shape (channels, cells)."""
    pairs = zip(blocks, textures, strict=True)
    return np.hstack(
        [block.reshape(len(block), -1).compress(each.usable.ravel(), axis=1) for block, each in pairs]
    )


def _overruled(priors: Floats, votes: Floats) -> float:
    """The share of the cells on which the tiles around agree that the votes give another class."""
    agreed = priors.max(axis=0) > _AGREED
    return float((agreed & (votes.argmax(axis=0) != priors.argmax(axis=0))).sum() / max(1, agreed.sum()))


class _Standardiser:
    def __init__(self, textures: list[_Texture]) -> None:
        rows = _usable_cells([each.features for each in textures], textures)
        rows = rows if rows.size else np.zeros((len(rows), 1), np.float32)
        self._mean, self._deviation = rows.mean(axis=1)[:, None, None], rows.std(axis=1)[:, None, None] + 1e-3

    def __call__(self, texture: _Texture) -> _Texture:
        features = (texture.features - self._mean) / self._deviation
        return _Texture(features.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=features), texture.usable)


def _k_means(textures: list[_Texture], count: int) -> list[Floats]:
    """For each block, which of `count` clusters each cell is nearest to: (count, down, across) of 0 and 1."""
    standard = _Standardiser(textures)
    blocks = [standard(each).features for each in textures]
    rows = _usable_cells(blocks, textures).T
    rng = np.random.default_rng(0)
    rows = rows[rng.permutation(len(rows))[:_CLUSTERED_CELLS]]
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    whitening = (axes / (variances + _RIDGE) ** _WHITENING).astype(np.float32)
    centres = min((_lloyd(rows @ whitening, count, rng) for _ in range(_STARTS)), key=lambda each: each[0])[1]
    offsets = (centres**2).sum(axis=1)[:, None, None] / 2
    nearest = [(np.tensordot(centres @ whitening.T, block, 1) - offsets).argmax(axis=0) for block in blocks]
    return [(each == np.arange(count)[:, None, None]).astype(np.float32) for each in nearest]


def _lloyd(rows: Floats, count: int, rng: np.random.Generator) -> tuple[float, Floats]:
    """The cost and centres of one run of k-means++. Serving does without scikit-learn."""
    centres = rows[[rng.integers(len(rows))]]
    distances = np.full(len(rows), np.inf)
    while len(centres) < count:
        distances = np.minimum(distances, ((rows - centres[-1]) ** 2).sum(axis=1) + 1e-9)
        centres = np.vstack([centres, rows[rng.choice(len(rows), p=distances / distances.sum())]])
    for _ in range(_LLOYD_STEPS):
        closeness = centres @ rows.T - (centres**2).sum(axis=1)[:, None] / 2
        members = (closeness == closeness.max(axis=0)).astype(np.float32)
        centres = members @ rows / np.maximum(members.sum(axis=1), 1)[:, None]
    return -float(closeness.max(axis=0).sum()), centres
