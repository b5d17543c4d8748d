"""How far apart the classes lie in feature space, pair by pair."""

import numpy as np

from fieldsense.arrays import Floats, Integers

_MOST_DISTANCES = 3000**2


def separability(rows: Floats, codes: Integers, seed: int, *, samples: int = 30, draws: int = 100) -> Floats:
    """`J = d_ij / (d_i + d_j)` for label codes from 0, shape (classes, classes), averaged over `draws`.

    `d_ij` is the mean Euclidean distance between up to `samples` rows of class i and as many of class j,
    and `d_i` that between different rows of class i. Classes that coincide give 0.5, as does the
    diagonal. An entry is NaN when a class has under two rows, or neither class has any spread.
    Scale the columns first if their units differ.
    """
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(codes == code) for code in range(int(codes.max()) + 1)]
    sizes = np.array([min(samples, len(indices)) for indices in members])
    if all(len(indices) <= samples for indices in members):
        draws = 1
    # With few rows, such as pictures of 100,000 pixels, all distances cost less than those of every draw.
    known = _distances(rows) if len(rows) ** 2 <= min(draws * sizes.sum() ** 2, _MOST_DISTANCES) else None
    total = np.zeros((len(members), len(members)))
    membership = np.repeat(np.eye(len(members)), sizes, axis=0)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    for _ in range(draws):
        drawn = np.concatenate([rng.permutation(indices)[:samples] for indices in members])
        distances = _distances(rows[drawn]) if known is None else known[np.ix_(drawn, drawn)]
        means = _ratio(membership.T @ distances @ membership, pairs)
        total += _ratio(means, np.add.outer(means.diagonal(), means.diagonal()))
    return total / draws


def _distances(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    products = centred @ centred.T
    squares = products.diagonal()
    return np.asarray(np.sqrt(np.maximum(np.add.outer(squares, squares) - 2 * products, 0)))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))
