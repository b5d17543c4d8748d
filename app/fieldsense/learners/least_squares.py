"""Penalised, weighted least squares from sums that can be added up chunk by chunk."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fieldsense.arrays import Floats
from fieldsense.scorers.chunks import chunks


def moments(features: Floats, targets: Floats, weights: Floats) -> Floats:
    """`Z' W Z` for Z = [features, ones, targets], in double precision since it squares the condition."""
    stacked = np.hstack([features, np.ones((len(features), 1)), targets], dtype=np.float64)
    stacked *= np.sqrt(weights)[:, None]
    return stacked.T @ stacked


def solve_moments(sums: Floats, penalty: Floats, *, bias: bool) -> tuple[Floats, Floats]:
    """The weights (features, outputs) and the unpenalised bias (outputs,), which is zero if not wanted."""
    count = len(penalty)
    size = count + bias
    normal, right = sums[:size, :size].copy(), sums[:size, count + 1 :]
    normal[:count, :count] += penalty
    # Rounding in the sums must not make the matrix indefinite.
    normal.flat[:: size + 1] *= 1 + 1e-13
    try:
        factor = linalg.cho_factor(normal.T, lower=True, check_finite=False)
        solution = linalg.cho_solve(factor, right, check_finite=False)
    except linalg.LinAlgError:
        solution = linalg.lstsq(normal, right)[0]
    return solution[:count], solution[count] if bias else np.zeros(right.shape[1])


def read_out(
    layer: Callable[[Floats], Floats], nodes: int, rows: Floats, targets: Floats, weights: Floats, C: float
) -> tuple[Floats, Floats]:
    """The ridge weights and bias that map `layer(rows)` to the targets, in the precision of `rows`."""
    sums = sum(moments(layer(rows[part]), targets[part], weights[part]) for part in chunks(len(rows), nodes))
    solution, bias = solve_moments(np.asarray(sums), np.eye(nodes) / C, bias=True)
    # In the order that a model file restores, since another would round the products differently.
    return solution.astype(rows.dtype, order="C"), bias.astype(rows.dtype)
