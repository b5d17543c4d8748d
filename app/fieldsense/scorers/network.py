"""Networks with one sigmoid hidden layer, alone or as a boosted ensemble."""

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


class BoostedScorer(Scorer, kind="boosted"):
    """Each class's share of the vote, scaled by how firmly the members' raw outputs back the winner.

    Most votes are unanimous, so shares alone say little about confidence. The scale is one positive
    number for a row, and so never changes the order of the classes.
    """

    members: tuple[Scorer, ...]
    say: Floats

    def scores(self, rows: Floats) -> Floats:
        outputs = np.stack([member.scores(rows) for member in self.members], axis=-1)
        share = self.say / self.say.sum()
        classes = np.arange(outputs.shape[1])
        votes = (outputs.argmax(axis=1)[:, None] == classes[:, None]) @ share
        won = votes.argmax(axis=1)[:, None] == classes
        mean = outputs @ share
        margin = mean[won] - np.where(won, -np.inf, mean).max(axis=1)
        scores: Floats = votes * (1 + 0.9 * np.tanh(margin))[:, None]
        return scores
