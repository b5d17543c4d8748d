"""Cholesky factors, and held-out residuals for a few large folds by an elimination that they share."""

import numpy as np
from scipy import linalg

from fieldsense.arrays import Floats


def cholesky(matrix: Floats, least_pivot: float, *, overwrite: bool = False) -> Floats:
    """The lower factor, from the lower triangle. Raises LinAlgError unless every pivot passes the limit."""
    potrf = linalg.get_lapack_funcs("potrf", (matrix,))
    factor: Floats
    factor, failed = potrf(matrix, lower=True, overwrite_a=overwrite)
    if failed or not factor.diagonal().min() ** 2 > least_pivot:
        raise linalg.LinAlgError("the matrix is indefinite, or too near to singular for its precision")
    return factor


def fold_residuals(matrix: Floats, right: Floats, sizes: list[int], least_pivot: float) -> Floats:
    """For rows sorted into two or more folds of these sizes. Only the lower triangle of `matrix` is read.

    Eliminating all other folds from `(K + I/C) A = T` leaves a fold's held-out residuals on its right
    side. Each half of the folds is eliminated once, for the use of every fold in the other half.
    """
    middle = len(sizes) // 2
    first, second = slice(sum(sizes[:middle])), slice(sum(sizes[:middle]), None)
    cross = matrix[second, first]
    trsm, syrk = linalg.get_blas_funcs(("trsm", "syrk"), (matrix,))
    residuals = []
    for kept, dropped, link, inner in (
        (first, second, cross.T, sizes[:middle]),
        (second, first, cross, sizes[middle:]),
    ):
        factor = cholesky(matrix[dropped, dropped], least_pivot)
        if len(inner) == 1:
            residuals.append(
                right[kept] - link @ linalg.cho_solve((factor, True), right[dropped], check_finite=False)
            )
            continue
        half = trsm(1.0, factor, link, side=1, lower=1, trans_a=1)
        complement = syrk(-1.0, half, beta=1.0, c=matrix[kept, kept], lower=1)
        reduced = right[kept] - half @ trsm(1.0, factor, right[dropped], lower=1)
        residuals.append(fold_residuals(complement, reduced, inner, least_pivot))
    return np.concatenate(residuals)
