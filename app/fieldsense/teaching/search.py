"""Rank windows, tiles or photos by how like an example they are."""

import numpy as np

from fieldsense.arrays import Floats

# The mean of a few vectors is no background to subtract, so it is shrunk as if by this many zeros.
_PRIOR_COUNT = 4
_SMOOTHED = 1500
_NEIGHBOURS = 5
_FEWEST_FOR_SMOOTHING = 50
_ROUNDS = 3


def similarities(example: Floats, vectors: Floats, centre: Floats | None = None) -> Floats:
    """How like the example each vector is, from -1 to 1.

    It is their cosine, once what all the vectors share is taken out. Among the best, half of it then comes
    from each one's nearest neighbours, which lifts a cluster of matches over a lone chance resemblance.

    Args:
        example: shape (k, features), from `example_vectors`.
        vectors: shape (n, features).
        centre: what they share, if `vectors` are only the best of a larger set.

    Returns:
        Shape (n,).
    """
    centre = shared_part(vectors.sum(axis=0), len(vectors)) if centre is None else centre
    alike = cosines(example, vectors, centre)
    if len(vectors) < _FEWEST_FOR_SMOOTHING:
        return alike
    best = np.argsort(-alike, kind="stable")[:_SMOOTHED]
    directions = unit(vectors[best] - centre)
    between = directions @ directions.T
    np.fill_diagonal(between, -1)
    neighbours = np.argpartition(-between, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    smoothed = own = alike[best]
    for _ in range(_ROUNDS):
        smoothed = (own + smoothed[neighbours].mean(axis=1)) / 2
    alike[best] = smoothed
    return alike


def cosines(example: Floats, vectors: Floats, centre: Floats) -> Floats:
    """Between the example's mean direction from `centre` and each vector's, shape (n,)."""
    return np.asarray(unit(vectors - centre) @ unit(unit(example - centre).mean(axis=0)))


def shared_part(total: Floats, count: int) -> Floats:
    """The centre of `count` vectors that sum to `total`."""
    return np.asarray(total / (count + _PRIOR_COUNT), np.float32)


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis. Zeros stay."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
