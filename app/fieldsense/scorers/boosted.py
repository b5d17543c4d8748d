"""The weighted vote of a boosted ensemble."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.scorers.scorer import Scorer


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
