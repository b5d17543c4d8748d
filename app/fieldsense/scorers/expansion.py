"""A weighted sum of kernels: the kernel ELM, the LS-SVM and the RBF network."""

from functools import cached_property

from fieldsense.arrays import Floats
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
