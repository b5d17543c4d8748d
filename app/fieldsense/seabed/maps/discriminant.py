"""Tell classes apart by the local texture of one survey: clusters, and a self-trained linear discriminant.

A survey is given as a sample of blocks. Per-class arrays have the shape (classes, down, across).
"""

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.seabed.maps.local_texture import OTHER_FEATURES, Texture, smoothed

_ROUNDS = 3
_RIDGE = 0.005
_MOST_DEVIATIONS = 4
_PRIOR_WEIGHTS = (0.1, 0.25, 0.5, 1, 2, 4, 8)
# A class's interior is where the tiles give it this much. So much of the interiors may change class.
_AGREED, _MOST_OVERRULED = 0.7, 0.06
# The tiles rule no class out.
_LEAST_PROBABILITY = 0.02
_TYPICAL_QUANTILE = 0.95
_CLUSTERED_CELLS, _STARTS, _LLOYD_STEPS = 10_000, 8, 30
# Between none, at 0, and full whitening, at 0.5: roughness would drown the rest, and then noise would.
_WHITENING, _LEAST_VARIANCE = 0.3, 0.02


class Discriminant:
    """Linear discriminant analysis with equal priors, refitted to its own smoothed answers.

    Args:
        textures: the blocks. Only their usable cells are learnt from.
        seeds: each class's first share of each block's cells.
        sigma: how far answers are smoothed, in cells.
        priors: the tiles' probabilities in each block. They count as little as keeps the interiors of the
            classes in place. Texture that hardly tells two classes apart would otherwise share the ground
            out between them.
    """

    def __init__(
        self, textures: list[Texture], seeds: list[Floats], sigma: float, priors: list[Floats] | None = None
    ) -> None:
        self._sigma, self._standard = sigma, _Standardiser(textures)
        self._prior_weights = list(_PRIOR_WEIGHTS)
        blocks = [self._standard(each) for each in textures]
        rows = _usable_cells([each.features for each in blocks], blocks)
        for _ in range(_ROUNDS):
            self._fit(rows, _usable_cells(seeds, blocks))
            seeds = (
                self._weighed_votes(blocks, priors)
                if priors
                else [self._votes(each, None) for each in blocks]
            )
        self._most_distance = (
            np.quantile(self._distances(rows[:, ::7]), _TYPICAL_QUANTILE) if rows.size else 0
        )

    def votes(self, texture: Texture, prior: Floats | None = None) -> Floats:
        """Each class's smoothed probability. They sum to less than 1 near cells without texture."""
        return self._votes(self._standard(texture), prior)

    def is_typical(self, texture: Texture) -> Booleans:
        """Where most cells around are as near to some class as those that it was fitted on."""
        features, usable = self._standard(texture)
        distances = self._distances(features.reshape(len(features), -1)).reshape(usable.shape)
        near = (distances <= self._most_distance) & usable
        typical, measured = smoothed(np.stack([near, usable]).astype(np.float32), self._sigma)
        return np.asarray(typical > measured / 2)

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

    def _weighed_votes(self, blocks: list[Texture], priors: list[Floats]) -> list[Floats]:
        """The votes, once the priors' weight has risen far enough."""
        expected = _usable_cells(priors, blocks)
        interior = expected.max(axis=0) > _AGREED
        while True:
            votes = [self._votes(each, prior) for each, prior in zip(blocks, priors, strict=True)]
            overruled = _usable_cells(votes, blocks).argmax(axis=0) != expected.argmax(axis=0)
            if overruled[interior].sum() <= _MOST_OVERRULED * interior.sum() or len(self._prior_weights) == 1:
                return votes
            del self._prior_weights[0]

    def _votes(self, texture: Texture, prior: Floats | None) -> Floats:
        scores = np.tensordot(self._weights, texture.features, 1) + self._biases[:, None, None]
        if prior is not None:
            scores += self._prior_weights[0] * np.log(prior + _LEAST_PROBABILITY)
        # Tiny numbers are slow to multiply.
        powers = np.exp(np.maximum(scores - scores.max(axis=0), -20))
        return smoothed(powers * (texture.usable / powers.sum(axis=0)), self._sigma)

    def _distances(self, rows: Floats) -> Floats:
        """The squared Mahalanobis distance from each column to the nearest class."""
        scores = self._weights @ rows + self._biases[:, None]
        return np.asarray(((self._precision @ rows) * rows).sum(axis=0) - 2 * scores.max(axis=0))


def _usable_cells(blocks: list[Floats], textures: list[Texture]) -> Floats:
    """Shape (channels, cells)."""
    pairs = zip(blocks, textures, strict=True)
    return np.hstack(
        [block.reshape(len(block), -1).compress(each.usable.ravel(), axis=1) for block, each in pairs]
    )


class _Standardiser:
    def __init__(self, textures: list[Texture]) -> None:
        rows = _usable_cells([each.features for each in textures], textures)
        rows = rows if rows.size else np.zeros((len(rows), 1), np.float32)
        self._mean, self._deviation = rows.mean(axis=1)[:, None, None], rows.std(axis=1)[:, None, None] + 1e-3

    def __call__(self, texture: Texture) -> Texture:
        features = texture.features - self._mean
        features /= self._deviation
        return Texture(features.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=features), texture.usable)


def k_means(textures: list[Texture], count: int) -> list[Floats]:
    """For each block, which of `count` clusters each cell is nearest to: (count, down, across) of 0 and 1."""
    standard = _Standardiser(textures)
    blocks = [standard(each).features for each in textures]
    rows = _usable_cells(blocks, textures).T
    rng = np.random.default_rng(0)
    rows = rows[rng.permutation(len(rows))[:_CLUSTERED_CELLS]]
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    whitening = (axes / (variances + _LEAST_VARIANCE) ** _WHITENING).astype(np.float32)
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
