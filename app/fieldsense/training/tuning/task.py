"""What goes into tuning, and what comes out."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.scorers import Scorer


@dataclass(frozen=True, eq=False)
class Samples:
    """Standardised rows (n, features), or raw pixels for the synergetic network, and three codes a row.

    A file may have many rows. Labels run from 0 to `n_classes - 1`, and some may be absent.
    """

    rows: Floats
    labels: Integers
    groups: Integers
    files: Integers
    n_classes: int


@dataclass(frozen=True, eq=False)
class Fit:
    """`held_out` has each row's scores from a fit that left its group out, on the scorer's scale.

    `history` is the lowest objective after each of the tuner's iterations; untuned, it is empty.
    """

    scorer: Scorer
    parameters: dict[str, Any]
    held_out: Floats
    history: tuple[float, ...]
    trials: int


@dataclass(frozen=True, eq=False)
class Task:
    """Classification or regression in one form. `labels` is None for regression, else `targets` is one-hot."""

    rows: Floats
    targets: Floats
    weights: Floats
    groups: Integers
    files: Integers
    labels: Integers | None
    balanced: bool = False

    def take(self, chosen: Integers) -> "Task":
        return dataclasses.replace(
            self,
            rows=self.rows[chosen],
            targets=self.targets[chosen],
            weights=self.weights[chosen],
            groups=self.groups[chosen],
            files=self.files[chosen],
            labels=None if self.labels is None else self.labels[chosen],
        )

    def folds(self, count: int, rng: np.random.Generator) -> Integers:
        """A fold code for each row. Groups stay whole; classes are spread, or blocks of time kept adjacent."""
        _, first, groups = np.unique(self.groups, return_index=True, return_inverse=True)
        if self.labels is None:
            return groups * min(count, len(first)) // len(first)
        order = np.lexsort((rng.random(len(first)), self.labels[first]))
        folds: Integers = (order.argsort() % count)[groups]
        return folds

    def thinned(self, limit: int, rng: np.random.Generator) -> "Task":
        """At most `limit` rows: first fewer rows from each file, then fewer files from each class.

        A file's rows are much alike, so those that stay carry the weight of those that go.
        """
        if len(self.rows) <= limit:
            return self
        turn = _random_ranks(self.files, rng)
        strata = np.zeros_like(turn) if self.labels is None else self.labels
        strata = np.unique(turn * (strata.max() + 1) + strata, return_inverse=True)[1]
        place = _random_ranks(strata, rng) / np.bincount(strata)[strata]
        chosen = np.sort(np.lexsort((place, turn))[:limit])
        task = self.take(chosen)
        stands_for = np.bincount(self.files)[task.files] / np.bincount(task.files)[task.files]
        return dataclasses.replace(task, weights=task.weights * stands_for)


def _random_ranks(codes: Integers, rng: np.random.Generator) -> Integers:
    """Numbers the rows of each code 0, 1, 2... in a random order."""
    order = np.lexsort((rng.random(len(codes)), codes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks
