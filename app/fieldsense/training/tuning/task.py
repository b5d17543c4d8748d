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

    `history` is the lowest objective after each of the tuner's trials; untuned, it is empty.
    """

    scorer: Scorer
    parameters: dict[str, Any]
    held_out: Floats
    history: tuple[float, ...]
    trials: int


@dataclass(frozen=True, eq=False)
class Task:
    """Either kind of problem. `labels` is None for regression; otherwise `targets` is one-hot."""

    rows: Floats
    targets: Floats
    weights: Floats
    groups: Integers
    files: Integers
    labels: Integers | None
    balanced: bool = False
    wants_held_out: bool = True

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

    def without_absent_classes(self) -> tuple["Task", Integers]:
        """The task with its classes numbered anew, and their former codes."""
        assert self.labels is not None
        present, labels = np.unique(self.labels, return_inverse=True)
        return dataclasses.replace(self, labels=labels, targets=self.targets[:, present]), present

    def folds(self, count: int, rng: np.random.Generator) -> Integers:
        """Each row's fold. Groups stay whole; classes are spread, or blocks of time kept adjacent."""
        _, first, groups = np.unique(self.groups, return_index=True, return_inverse=True)
        if self.labels is None:
            return groups * min(count, len(first)) // len(first)
        order = np.lexsort((rng.random(len(first)), self.labels[first]))
        folds: Integers = (order.argsort() % count)[groups]
        return folds

    def thinned(self, limit: int, rng: np.random.Generator) -> "Task":
        """At most `limit` rows: first fewer rows from each file, then fewer files from each class.

        A file's rows are much alike, so those that stay carry the weight of those that go.
        A class gives one file from each of its groups before any second one.
        """
        if len(self.rows) <= limit:
            return self
        turn = _ranks(self.files, rng.random(len(self.files)))
        strata = np.zeros_like(turn) if self.labels is None else self.labels
        strata = np.unique(turn * (strata.max() + 1) + strata, return_inverse=True)[1]
        group_seen = _ranks(strata * (self.groups.max() + 1) + self.groups, rng.random(len(turn))) > 0
        place = _ranks(strata, group_seen + rng.random(len(turn))) / np.bincount(strata)[strata]
        chosen = np.sort(np.lexsort((place, turn))[:limit])
        task = self.take(chosen)
        stands_for = np.bincount(self.files)[task.files] / np.bincount(task.files)[task.files]
        return dataclasses.replace(task, weights=task.weights * stands_for)


def _ranks(codes: Integers, keys: Floats) -> Integers:
    """Numbers the rows of each code 0, 1, 2... in the order of their keys."""
    order = np.lexsort((keys, codes))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks
