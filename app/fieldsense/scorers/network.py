"""A network with one sigmoid hidden layer: the ELM and the back-propagation baseline."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.scorers.chunks import in_chunks
from fieldsense.scorers.scorer import Scorer


def hidden_layer(rows: Floats, weights: Floats, bias: Floats) -> Floats:
    """The logistic sigmoid, written with tanh because that cannot overflow."""
    hidden: Floats = rows.astype(weights.dtype, copy=False) @ weights
    hidden += bias
    hidden *= 0.5
    np.tanh(hidden, out=hidden)
    hidden += 1
    hidden *= 0.5
    return hidden


class NetworkScorer(Scorer, kind="network"):
    """`hidden_weights` is (features, nodes) and `weights` is (nodes, outputs)."""

    hidden_weights: Floats
    hidden_bias: Floats
    weights: Floats
    bias: Floats

    def scores(self, rows: Floats) -> Floats:
        return in_chunks(self._scores, rows, len(self.weights))

    def _scores(self, rows: Floats) -> Floats:
        return hidden_layer(rows, self.hidden_weights, self.hidden_bias) @ self.weights + self.bias
