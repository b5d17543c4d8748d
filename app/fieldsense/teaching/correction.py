"""Change a least-squares model on new rows, and keep its answers on rows that stand for what it knew."""

import dataclasses
from typing import TypeVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fieldsense.arrays import Booleans, Floats
from fieldsense.scorers import Kernel, KernelScorer, LinearScorer

LeastSquares = TypeVar("LeastSquares", bound=KernelScorer | LinearScorer)


class Correction:
    """Kernel ridge regression on what a scorer gets wrong, to be added to it.

    The residuals at the `kept` rows are taken as zero. A kernel machine's support is its training set, so
    with that as `kept` the result is the fit to old and new rows together.

    Args:
        kernel, ridge: those that the scorer was fitted with. `ridge` is 1 / C.
        kept: shape (m, features). It may be empty.
        rows: the new ones, shape (n, features).
        weights: of the new rows, shape (n,).
    """

    def __init__(self, kernel: Kernel, ridge: float, kept: Floats, rows: Floats, weights: Floats) -> None:
        self._kept, self._rows = kept.astype(np.float32), rows.astype(np.float32)
        self._noise = ridge / weights
        among, across, self._gram = (
            kernel.matrix(left, right).astype(np.float64)
            for left, right in ((self._kept, self._kept), (self._kept, self._rows), (self._rows, self._rows))
        )
        # Kernel values are rounded to 32 bits, which a smaller ridge could not make up for.
        least = 1e-5 * float(self._gram.diagonal().mean())
        self._noise += least
        among[np.diag_indices_from(among)] += ridge + least
        self._through = cho_solve(cho_factor(among.T, overwrite_a=True), across) if len(kept) else across
        self._gram -= across.T @ self._through

    def held_out(self, residuals: Floats, chosen: Booleans) -> Floats:
        """What the fit to the chosen rows adds to the scores of the others, shape (others, outputs)."""
        return np.asarray(self._gram[np.ix_(~chosen, chosen)] @ self._solve(residuals, chosen))

    def applied(self, scorer: LeastSquares, residuals: Floats, chosen: Booleans) -> LeastSquares:
        """The scorer plus the fit to the chosen rows' `residuals`, which are (n, outputs)."""
        own = self._solve(residuals, chosen)
        theirs, dtype = -self._through[:, chosen] @ own, scorer.weights.dtype
        if isinstance(scorer, LinearScorer):
            change = self._kept.T @ theirs.astype(np.float32) + self._rows[chosen].T @ own.astype(np.float32)
            return dataclasses.replace(scorer, weights=(scorer.weights + change).astype(dtype))
        support = np.vstack([scorer.support, self._rows[chosen]], dtype=scorer.support.dtype)
        weights = np.vstack([scorer.weights + theirs, own], dtype=dtype)
        return dataclasses.replace(scorer, support=support, weights=weights)

    def _solve(self, residuals: Floats, chosen: Booleans) -> Floats:
        system = self._gram[np.ix_(chosen, chosen)] + np.diag(self._noise[chosen])
        return np.asarray(np.linalg.solve(system, residuals[chosen]))


def with_outputs(scorer: LeastSquares, *, at: int, count: int) -> LeastSquares:
    """The scorer with `count` more outputs from column `at`, which score 0."""
    places = [at] * count
    return dataclasses.replace(
        scorer, weights=np.insert(scorer.weights, places, 0, axis=1), bias=np.insert(scorer.bias, places, 0)
    )
