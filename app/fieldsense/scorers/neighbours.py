"""Scoring by nearness to labelled points: k nearest neighbours, and LVQ's prototypes."""

from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.chunks import in_chunks
from fieldsense.scorers.kernels import squared_distances, squared_norms
from fieldsense.scorers.scorer import Scorer


class PrototypeScorer(Scorer, kind="prototypes"):
    """From 0 to 1: the distance to the nearest point of all, over that to the class's nearest point.

    `points` is sorted by class, with `counts` (one or more) for each.
    """

    points: Floats
    counts: Integers

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.points)

    def scores(self, rows: Floats) -> Floats:
        return in_chunks(
            lambda chunk: self._from_distances(squared_distances(chunk, self.points, self._norms)),
            rows,
            len(self.points),
        )

    def _from_distances(self, squared: Floats) -> Floats:
        nearest = np.sqrt(np.minimum.reduceat(squared, self.counts.cumsum() - self.counts, axis=1)) + 1e-12
        nearness: Floats = nearest.min(axis=1, keepdims=True) / nearest
        return nearness


class NeighbourScorer(PrototypeScorer, kind="neighbours"):
    """Each class's share of the k nearest points, whose votes weigh their class's `say`.

    Nearness adds under one vote, and so settles ties.
    """

    k: int
    say: Floats

    @cached_property
    def _labels(self) -> Integers:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def _from_distances(self, squared: Floats) -> Floats:
        voters = self._labels[np.argpartition(squared, self.k - 1, axis=1)[:, : self.k]]
        votes: Floats = 0.9 * self.say.min() * super()._from_distances(squared)
        np.add.at(votes, (np.arange(len(votes))[:, None], voters), self.say[voters])
        return votes / self.k
