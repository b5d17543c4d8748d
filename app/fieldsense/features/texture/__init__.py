"""Grey statistics and co-occurrence measures of small tiles of seabed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.errors import UsageError
from fieldsense.features.texture.cooccurrence import (
    HARALICK_NAMES,
    haralick_measures,
    main_measures,
    pair_shares,
    quantised,
)
from fieldsense.features.tiles import TileExtractor, holes_filled, patches
from fieldsense.media.signals import Picture

CANDIDATE_NAMES = ("mean", "deviation", *HARALICK_NAMES)
TEXTURE_NAMES = CANDIDATE_NAMES[:6]

_LARGEST_WHOLE_SIDE = 1024
_MOST_FITTED_PICTURES = 500


class Texture(TileExtractor, kind="texture"):
    """`TEXTURE_NAMES` for each `tile` x `tile` square, up to `most_rows`. With None, one row a picture."""

    tile: int | None = 12
    most_rows: int = 256

    def __post_init__(self) -> None:
        if self.tile is not None and self.tile < 2:
            raise UsageError(f"a texture tile needs at least 2 pixels each way, not {self.tile}")

    def _describe(self, tiles: Floats, present: Booleans | None) -> Floats:
        side, most = (self.tile, self.most_rows) if self.tile else (_LARGEST_WHOLE_SIDE, 4)
        squares = holes_filled(*patches(tiles, present, side=side, most=most))
        rows = self._measure(squares.reshape(-1, *squares.shape[2:])).reshape(*squares.shape[:2], -1)
        return rows if self.tile else rows.mean(axis=1, keepdims=True)

    def _measure(self, squares: Floats) -> Floats:
        return np.hstack([_grey_statistics(squares), main_measures(pair_shares(quantised(squares)))])


class SelectedHaralick(Texture, kind="selected-haralick"):
    """The `count` of `CANDIDATE_NAMES` that best stand for the principal components. Unfitted, all."""

    count: int = 6
    selected: tuple[str, ...] = CANDIDATE_NAMES

    @property
    def learns(self) -> bool:
        return True

    def fitted(self, signals: Sequence[Picture], seed: int) -> Self:
        every = replace(self, selected=CANDIDATE_NAMES)
        drawn = np.random.default_rng(seed).permutation(len(signals))[:_MOST_FITTED_PICTURES]
        rows = np.vstack([every.extract(signals[index]) for index in drawn.tolist()])
        columns = select_by_loadings(rows, self.count)
        return replace(self, selected=tuple(CANDIDATE_NAMES[column] for column in columns))

    def _measure(self, squares: Floats) -> Floats:
        rows = np.hstack([_grey_statistics(squares), haralick_measures(pair_shares(quantised(squares)))])
        return rows[:, [CANDIDATE_NAMES.index(name) for name in self.selected]]


def select_by_loadings(rows: Floats, count: int) -> list[int]:
    """For each leading component of the standardised rows, the free column that loads most on it."""
    if not 1 <= count <= rows.shape[1]:
        raise UsageError(f"cannot select {count} features: there are {rows.shape[1]}")
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    standard = centred / np.maximum(centred.std(axis=0), 1e-12)
    loadings = np.abs(np.linalg.eigh(standard.T @ standard).eigenvectors[:, ::-1])
    columns = []
    for component in range(count):
        columns.append(int(loadings[:, component].argmax()))
        loadings[columns[-1]] = -1
    return sorted(columns)


def _grey_statistics(squares: Floats) -> Floats:
    flat = squares.reshape(len(squares), -1)
    means = flat.mean(axis=1)
    centred = flat - means[:, None]
    return np.stack([means, np.sqrt(np.vecdot(centred, centred) / flat.shape[1])], axis=1)
