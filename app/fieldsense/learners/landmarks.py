"""Points that stand for a set of rows, and the set's scale."""

import numpy as np
from scipy import sparse

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.chunks import chunks
from fieldsense.scorers.kernels import squared_distances, squared_norms

_ROUNDS = 8
_ROWS_PER_CENTRE = 12
_LEAST_SAMPLE = 5000
_SCALE_SAMPLE = 400


def typical_squared_distance(rows: Floats) -> float:
    """The median over pairs of distinct rows, from an evenly spaced sample. 1 if all rows are the same."""
    sample = rows[:: -(-len(rows) // _SCALE_SAMPLE)]
    sample = sample - sample.mean(axis=0)
    distances = squared_distances(sample, sample)
    distinct = distances[distances > 1e-5 * np.median(squared_norms(sample)) + 1e-30]
    return float(np.median(distinct)) if distinct.size else 1.0


def cluster_centres(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` k-means centres. A large set is sampled first."""
    limit = max(_LEAST_SAMPLE, _ROWS_PER_CENTRE * count)
    sample = rows if len(rows) <= limit else rows[rng.choice(len(rows), limit, replace=False)]
    return _k_means(sample, count, rng)[0]


def private_centres(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` k-means centres, each the mean of two or more different rows and equal to none."""
    distinct = np.unique(rows, axis=0)
    count = min(count, len(distinct) // 3)
    while count >= 1:
        centres, sizes = _k_means(distinct, count, rng)
        # A mean can land on a row, as that of 1, 2 and 3 does.
        apart = [not np.isclose(distinct, centre, rtol=1e-6, atol=0).all(axis=1).any() for centre in centres]
        if (kept := (sizes > 1) & apart).any():
            return centres[kept]
        count //= 2
    beyond: Floats = distinct.max(axis=0, keepdims=True)
    return beyond + np.maximum(1, np.abs(beyond) / 100)


def _k_means(rows: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Lloyd's rounds from random rows; the centres and their sizes, without empty clusters.

    scikit-learn's KMeans adds up its threads' sums in the order that they finish, so that a seed would
    not always repeat exactly.
    """
    centres = rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]
    for _ in range(_ROUNDS):
        offsets = squared_norms(centres) / 2
        nearest = np.concatenate(
            [(rows[part] @ centres.T - offsets).argmax(axis=1) for part in chunks(len(rows), len(centres))]
        )
        _, nearest, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        shares = (1 / sizes[nearest]).astype(rows.dtype)
        centres = sparse.csr_array((shares, (nearest, np.arange(len(rows))))) @ rows
    return centres, sizes
