"""Weighted sums of kernels: the kernel ELM, the LS-SVM, the RBF network and the one-vs-one SVM."""

import itertools
from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.chunks import in_chunks
from fieldsense.scorers.kernels import Kernel, squared_norms
from fieldsense.scorers.scorer import LinearScorer, Scorer


class KernelScorer(Scorer, kind="kernel-expansion"):
    """`support` is (m, features), `weights` is (m, outputs) and `bias` is (outputs,)."""

    kernel: Kernel
    support: Floats
    weights: Floats
    bias: Floats

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.support)

    def scores(self, rows: Floats) -> Floats:
        return in_chunks(self._scores, rows, len(self.support))

    def _scores(self, rows: Floats) -> Floats:
        return self.kernel.matrix(rows, self.support, self._norms) @ self.weights + self.bias


def expansion(kernel: Kernel, support: Floats, weights: Floats, bias: Floats) -> KernelScorer | LinearScorer:
    """A scorer in the precision of `support`. A linear kernel collapses to one weight per feature."""
    dtype = support.dtype
    if kernel.name == "linear":
        return LinearScorer(weights=(support.T @ weights).astype(dtype), bias=bias.astype(dtype))
    return KernelScorer(
        kernel=kernel, support=support, weights=weights.astype(dtype), bias=bias.astype(dtype)
    )


class OneVsOneScorer(Scorer, kind="one-vs-one"):
    """Votes, plus the summed margins squashed to under a third of a vote.

    The layout is LIBSVM's. `support` is sorted by class, with `counts` rows for each. A row of `weights`
    has one coefficient for each other class. `bias` has one value for each pair (i, j) with i < j, and a
    positive margin is a vote for i.
    """

    kernel: Kernel
    support: Floats
    counts: Integers
    weights: Floats
    bias: Floats

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.support)

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in itertools.pairwise([0, *np.cumsum(self.counts).tolist()])]

    @cached_property
    def _pairs(self) -> tuple[Integers, ...]:
        return np.triu_indices(len(self.counts), 1)

    @cached_property
    def _primal(self) -> Floats:
        """A linear kernel's weights, shape (classes, features, other classes)."""
        return np.stack([self.support[span].T @ self.weights[span] for span in self._spans])

    def scores(self, rows: Floats) -> Floats:
        return in_chunks(self._scores, rows, max(len(self.support), len(self.counts) ** 2))

    def _scores(self, rows: Floats) -> Floats:
        if self.kernel.name == "linear":
            halves = rows @ self._primal
        else:
            similar = self.kernel.matrix(rows, self.support, self._norms)
            halves = np.stack([similar[:, span] @ self.weights[span] for span in self._spans])
        first, second = self._pairs
        margins = halves[first, :, second - 1] + halves[second, :, first] + self.bias[:, None]
        table = np.zeros((len(self.counts), len(self.counts), len(rows)), margins.dtype)
        table[first, second], table[second, first] = margins, -margins
        total = table.sum(axis=1)
        scores: Floats = (table > 0).sum(axis=1, dtype=total.dtype) + total / (3 * (np.abs(total) + 1))
        return scores.T
