"""Haken's synergetic network: order parameters compete until one survives."""

import collections
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers.chunks import in_chunks
from fieldsense.scorers.kernels import squared_norms
from fieldsense.scorers.scorer import Scorer

STEPS = 100
_STEP_SIZE = 0.25


def normalised(rows: Floats) -> Floats:
    """Each row with zero mean and unit length. A flat row becomes zeros."""
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt(squared_norms(centred))[:, None]
    centred /= np.where(lengths > 0, lengths, 1)
    return centred


def adjoints(prototypes: Floats) -> Floats:
    """The pseudo-inverse's vectors, (classes, features): each is orthogonal to the other prototypes."""
    exact = prototypes.astype(np.float64)
    vectors: Floats = np.linalg.pinv(exact @ exact.T, rcond=1e-10, hermitian=True) @ exact
    return vectors.astype(prototypes.dtype)


def evolve(starts: Floats, attention: Floats, B: Floats | float, C: Floats | float) -> Iterator[Floats]:
    """The squared order parameters at the start and after each step. Classes lie along the first axis.

    Steps are taken in the logarithm, where none can overshoot zero. The equation is blind to sign, so a
    negative start is set to zero: otherwise a picture would match a prototype by being its opposite.
    """
    power = np.maximum(starts, 0) ** 2
    power /= np.maximum(power.sum(axis=0), 1)
    step = 2 * _STEP_SIZE / np.maximum(attention.max(axis=0), np.maximum(B, C)).astype(power.dtype)
    growth, own, shared = step * attention, step * B, step * (B + C)
    yield power
    for _ in range(STEPS):
        power = power * np.exp(growth + own * power - shared * power.sum(axis=0))
        yield power


def survivors(starts: Floats, attention: Floats, B: Floats | float, C: Floats | float) -> Integers:
    """The class that `evolve` leaves; where no start is positive, the largest."""
    (last,) = collections.deque(evolve(starts, attention, B, C), maxlen=1)
    won: Integers = np.where(last.max(axis=0) > 0, last.argmax(axis=0), starts.argmax(axis=0))
    return won


class SynergeticScorer(Scorer, kind="synergetic"):
    """`prototypes` is (classes, features), normalised. `attention` is each class's lambda."""

    prototypes: Floats
    attention: Floats
    B: float = 1.0
    C: float = 1.0

    @cached_property
    def _adjoints(self) -> Floats:
        return adjoints(self.prototypes)

    def starts(self, rows: Floats) -> Floats:
        """The order parameters before they compete, shape (rows, classes)."""
        return in_chunks(
            lambda chunk: normalised(chunk.astype(self.prototypes.dtype, copy=False)) @ self._adjoints.T,
            rows,
            rows.shape[1],
        )

    def scores(self, rows: Floats) -> Floats:
        return self.scores_from(self.starts(rows))

    def scores_from(self, starts: Floats) -> Floats:
        """The starts, with the survivor lifted just above the rest if attention carried it past them.

        The end state is all or nothing, and so says nothing about confidence.
        """
        scores = starts.copy()
        if np.ptp(self.attention) > 0:
            won = survivors(starts.T, self.attention[:, None], self.B, self.C)
            behind = np.flatnonzero(won != starts.argmax(axis=1))
            top = starts[behind].max(axis=1)
            scores[behind, won[behind]] = top + 0.01 * np.maximum(top, 0.1)
        return scores

    def evolution(self, row: Floats) -> Floats:
        """One input's order parameters at each step, shape (STEPS + 1, classes)."""
        start = self.starts(row.reshape(1, -1))[0]
        return np.sqrt(np.stack(list(evolve(start, self.attention, self.B, self.C))))

    def recalled(self, row: Floats) -> Floats:
        """The pattern that the network settles on for one input, shape (features,)."""
        pattern: Floats = self.evolution(row)[-1] @ self.prototypes
        return pattern
