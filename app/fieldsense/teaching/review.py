"""A model that follows each answer at once, and the order in which to ask."""

from collections.abc import Callable

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.teaching.search import shared_part, unit

_RIDGE = 0.1
_GAMMA = 1.0
_MOST_ROWS = 3000
_BLOCK = 4096
_MARGIN = 0.2
_MOST_CANDIDATES = 1500


def refit(rows: Floats, targets: Floats, groups: Integers) -> tuple[Callable[[Floats], Floats], Floats]:
    """Kernel ridge regression with fixed settings, which is what `train` fits after tuning them.

    Args:
        rows: the vectors of the answered regions, shape (n, features).
        targets: 1 where a label is present and 0 elsewhere, shape (n, labels).
        groups: shape (n,). Rows of one group are held out together.

    Returns:
        A function from vectors (m, features) to scores (m, labels), and each row's scores by the fit that
        leaves its group out, shape (n, labels).
    """
    centre = shared_part(rows.sum(axis=0), len(rows))
    fitted = _affordable(targets)
    support = unit(rows[fitted] - centre).astype(np.float32)

    def kernel(vectors: Floats) -> Floats:
        return np.asarray(np.exp(_GAMMA * (unit(vectors - centre) @ support.T - 1)))

    def score(vectors: Floats) -> Floats:
        return np.concatenate(
            [kernel(vectors[at : at + _BLOCK]) @ weights for at in range(0, len(vectors) or 1, _BLOCK)]
        )

    inverse = _inverse(kernel(rows[fitted]) + _RIDGE * np.eye(len(support), dtype=np.float32))
    weights = inverse @ targets[fitted].astype(np.float32)
    held_out = np.empty(targets.shape, np.float32)
    unfitted = np.setdiff1d(np.arange(len(rows)), fitted)
    for group in np.unique(groups):
        own, others = np.flatnonzero(groups[fitted] == group), unfitted[groups[unfitted] == group]
        residuals = np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
        held_out[fitted[own]] = targets[fitted[own]] - residuals
        if len(others):
            held_out[others] = kernel(rows[others]) @ (weights - inverse[:, own] @ residuals)
    return score, held_out


def review_order(
    rows: Floats, scores: Floats | None, judged: Floats, *, top: int, groups: Integers | None = None
) -> Integers:
    """The regions to ask about next, the most instructive first.

    An answer also tells about the regions that resemble its own. So each choice is the one that comes
    nearest to the most regions in doubt, beyond how near the earlier answers and choices come. This is a
    greedy facility location, and it passes over both outliers and repeats.

    Args:
        rows: the vectors of the regions that nobody has judged, shape (n, features).
        scores: theirs by `refit`, shape (n, labels); or None before there is a model.
        judged: the vectors of the regions that have been judged, shape (m, features).
        top: how many to give.
        groups: each row's file, shape (n,). Of a large project, every file has its share of candidates.

    Returns:
        Up to `top` indices into `rows`.
    """
    doubt = np.ones(len(rows), np.float32) if scores is None else _doubt(scores)
    candidates = _candidates(doubt, groups, max(top, _MOST_CANDIDATES))
    centre = shared_part(rows.sum(axis=0) + judged.sum(axis=0), len(rows) + len(judged))
    directions, doubt = unit(rows[candidates] - centre), doubt[candidates]
    covered = (directions @ unit(judged - centre).T).max(axis=1, initial=0) ** 2
    gains = np.maximum(directions @ directions.T, 0) ** 2 - covered
    chosen: list[int] = []
    for _ in range(min(top, len(candidates))):
        worth = np.maximum(gains, 0, out=gains) @ doubt
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        gains -= gains[chosen[-1]].copy()
    return candidates[chosen]


def _doubt(scores: Floats) -> Floats:
    """Near 1 where the two best answers score alike. "None of them" is an answer too."""
    ranked = np.sort(np.column_stack([scores, 1 - scores.sum(axis=1)]), axis=1)
    return np.asarray(np.exp((ranked[:, -2] - ranked[:, -1]) / _MARGIN), np.float32)


def _candidates(doubt: Floats, groups: Integers | None, count: int) -> Integers:
    """A sample of the rows, the more doubtful the likelier, in which no long file crowds out the rest."""
    chances = doubt if groups is None else doubt / np.sqrt(np.bincount(groups)[groups])
    draws = np.random.default_rng(0).exponential(size=len(doubt))
    return np.sort(np.argsort(-chances / draws)[:count])


def _affordable(targets: Floats) -> Integers:
    """At most `_MOST_ROWS` rows, in order. Only the commonest labels lose any."""
    kinds = np.where(targets.any(axis=1), targets.argmax(axis=1), -1)
    shuffled = np.random.default_rng(0).permutation(len(kinds))
    ranks = np.empty(len(kinds), np.int64)
    for kind in np.unique(kinds):
        own = shuffled[kinds[shuffled] == kind]
        ranks[own] = np.arange(len(own))
    return np.sort(np.argsort(ranks, kind="stable")[:_MOST_ROWS])


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, in half the time of a general inverse."""
    from scipy.linalg.lapack import spotrf, spotri

    lower = spotri(spotrf(matrix, lower=True)[0], lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)
