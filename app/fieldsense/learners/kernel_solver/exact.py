"""The exact kernel solve, and its held-out predictions in closed form."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg

from fieldsense.arrays import Floats, Integers
from fieldsense.learners.kernel_solver.elimination import cholesky, fold_residuals
from fieldsense.learners.kernel_solver.problem import Problem
from fieldsense.scorers import Kernel, KernelScorer, LinearScorer
from fieldsense.scorers.expansion import expansion

_FEW_FOLDS = 12
_LARGE_BLOCK = 64
_SINGLE_PRECISION_CONDITION = 2e6


class _Inverse(NamedTuple):
    """G = (K + I/C)^-1 as `basis @ diag(scales) @ basis.T`, which both factorisations can give."""

    basis: Floats
    scales: Floats
    projected: Floats
    """`basis.T` times the right side."""

    def solved(self) -> Floats:
        return self.basis @ (self.scales[:, None] * self.projected)

    def blocks(self, folds: Integers) -> Floats:
        """G within each of these equal folds. Of large blocks, only the upper triangle is sure."""
        roots, signs = np.sqrt(np.abs(self.scales)), np.sign(self.scales)
        if folds.shape[1] >= _LARGE_BLOCK and signs.min() > 0:
            # One at a time, each stays in the processor's cache.
            syrk = linalg.get_blas_funcs("syrk", (self.basis,))
            return np.stack([syrk(1.0, self._scaled(fold, roots).T, trans=1, lower=1).T for fold in folds])
        half = self._scaled(folds, roots)
        blocks: Floats = (half if signs.min() > 0 else half * signs) @ half.mT
        return blocks

    def _scaled(self, rows: Integers, roots: Floats) -> Floats:
        half = self.basis[rows]
        half *= roots
        return half


class ExactSystem:
    """One problem under one kernel, for any C.

    With `many_Cs`, one eigendecomposition serves every C; otherwise each C costs a Cholesky
    factorisation. `pairs` is `kernel.pairs(rows, rows)`, for callers that try several gammas.
    Row weights w enter by scaling K to `sqrt(w) K sqrt(w)`, and the targets and ones by `sqrt(w)`.
    In single precision, a C that leaves the matrix too near to singular raises LinAlgError.
    """

    def __init__(
        self,
        problem: Problem,
        kernel: Kernel,
        *,
        pairs: Floats | None = None,
        many_Cs: bool = False,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self._problem, self._kernel, self._many_Cs, self._dtype = problem, kernel, many_Cs, dtype
        self._pairs = kernel.pairs(problem.rows, problem.rows) if pairs is None else pairs
        self._roots = np.sqrt(problem.weights).astype(dtype)[:, None]
        self._right = np.hstack([problem.targets * self._roots, self._roots]).astype(dtype)
        self._single = dtype == np.float32
        trace = float(kernel.from_pairs(self._pairs.diagonal()) @ problem.weights)
        self._least_pivot = trace / _SINGLE_PRECISION_CONDITION if self._single else 0.0

    def scorer(self, C: float) -> KernelScorer | LinearScorer:
        factor = self._cholesky(C)
        if factor is None:
            return self._scorer(self._spectral_inverse(C).solved())
        return self._scorer(linalg.cho_solve((factor, True), self._right, check_finite=False))

    def held_out(self, C: float) -> Floats:
        """Each row's prediction by the fit that leaves out its fold, shape (n, outputs)."""
        problem = self._problem
        if self._many_Cs or problem.bias or not self._kernel.definite or len(problem.members) > _FEW_FOLDS:
            return self.solve(C)[1]
        order, gram, diagonal = self._sorted_by_fold
        np.fill_diagonal(gram, diagonal + 1 / C)
        sizes = [len(fold) for fold in problem.members]
        try:
            residuals = fold_residuals(gram, self._right[order, :-1], sizes, self._least_pivot)
        except linalg.LinAlgError:
            if self._single:
                raise
            return self.solve(C)[1]
        predictions: Floats = problem.targets - residuals[order.argsort()] / self._roots
        return predictions

    def solve(self, C: float) -> tuple[KernelScorer | LinearScorer, Floats]:
        """`scorer` and `held_out` from one factorisation. A fold's residuals are `(G_gg)^-1 A_g`."""
        inverse = self._inverse(C)
        solved = inverse.solved()
        duals, _ = self._duals_and_bias(solved)
        border = solved[:, -1].astype(np.float64)
        border_total = border @ self._roots[:, 0]
        residuals = np.empty(duals.shape)
        for folds in self._problem.members_by_size:
            blocks = inverse.blocks(folds)
            if self._problem.bias:
                blocks = blocks - border[folds][:, :, None] * border[folds][:, None] / border_total
            residuals[folds] = _solve_blocks(blocks, duals[folds])
        return self._scorer(solved), self._problem.targets - residuals / self._roots

    def _duals_and_bias(self, solved: Floats) -> tuple[Floats, Floats]:
        """Eliminate the border of the LS-SVM's system. `solved` is G times [targets, ones]."""
        duals, border = np.hsplit(solved.astype(np.float64), [-1])
        if not self._problem.bias:
            return duals, np.zeros(duals.shape[1])
        bias = (self._roots.T @ duals / (self._roots.T @ border))[0]
        return duals - border * bias, bias

    def _scorer(self, solved: Floats) -> KernelScorer | LinearScorer:
        duals, bias = self._duals_and_bias(solved)
        return expansion(self._kernel, self._problem.rows, duals * self._roots, bias)

    def _gram(self) -> Floats:
        """Transposed, which changes no value but lets LAPACK work in place."""
        gram = self._kernel.from_pairs(self._pairs, self._dtype)
        if (self._roots != 1).any():
            gram *= self._roots
            gram *= self._roots.T
        return gram.T

    @cached_property
    def _sorted_by_fold(self) -> tuple[Integers, Floats, Floats]:
        order = np.concatenate(self._problem.members)
        gram = self._gram()
        if (np.diff(order) < 0).any():
            gram = gram.T.take(order, axis=0).take(order, axis=1).T
        return order, gram, gram.diagonal().copy()

    def _cholesky(self, C: float) -> Floats | None:
        """None if the matrix is not positive definite, through its kernel or through rounding."""
        gram = self._gram()
        gram[np.diag_indices_from(gram)] += 1 / C
        try:
            return cholesky(gram, self._least_pivot, overwrite=True)
        except linalg.LinAlgError:
            if self._single:
                raise
            return None

    def _inverse(self, C: float) -> _Inverse:
        factor = None if self._many_Cs else self._cholesky(C)
        if factor is None:
            return self._spectral_inverse(C)
        inverted, _ = linalg.get_lapack_funcs("trtri", (factor,))(factor, lower=True, overwrite_c=True)
        return _Inverse(inverted.T, np.ones(len(factor), factor.dtype), inverted @ self._right)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        values, vectors = linalg.eigh(self._gram(), driver="evd", overwrite_a=True, check_finite=False)
        return np.maximum(values, 0) if self._kernel.definite else values, np.ascontiguousarray(vectors)

    @cached_property
    def _projected(self) -> Floats:
        return np.asarray(self._spectrum[1].T @ self._right)

    def _spectral_inverse(self, C: float) -> _Inverse:
        values, vectors = self._spectrum
        if self._single and values[0] + 1 / C < self._least_pivot:
            raise linalg.LinAlgError(f"C = {C} needs double precision")
        return _Inverse(vectors, 1 / (values + 1 / float(C)), self._projected)


def _solve_blocks(blocks: Floats, right: Floats) -> Floats:
    """NumPy's batched LU for small or indefinite blocks; Cholesky is quicker for the others."""
    if blocks.shape[1] >= _LARGE_BLOCK:
        posv = linalg.get_lapack_funcs("posv", (blocks,))
        solved = [posv(block.T, part, lower=True)[1:] for block, part in zip(blocks, right, strict=True)]
        if not any(failed for _, failed in solved):
            return np.stack([solution for solution, _ in solved])
        blocks = np.triu(blocks) + np.triu(blocks, 1).mT
    return np.linalg.solve(blocks, right)
