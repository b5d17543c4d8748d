"""A weighted sum of the features."""

from fieldsense.arrays import Floats
from fieldsense.scorers.scorer import Scorer


class LinearScorer(Scorer, kind="linear"):
    """`weights` is (features, outputs) and `bias` is (outputs,)."""

    weights: Floats
    bias: Floats

    def scores(self, rows: Floats) -> Floats:
        return rows.astype(self.weights.dtype, copy=False) @ self.weights + self.bias
