"""What the kernel solver is asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `C * sum(weights * (f(rows) - targets)^2) + |f|^2`.

    `rows` is (n, features), `targets` is (n, outputs) and `weights` is (n,), all above zero. With `bias`,
    f has a free constant for each output: that is the LS-SVM, and without it the kernel ELM. Rows that
    share a code in `folds` are held out together.
    """

    rows: Floats
    targets: Floats
    weights: Floats
    bias: bool
    folds: Integers | None = None

    @cached_property
    def members(self) -> list[Integers]:
        """The row numbers in each fold."""
        if self.folds is None:
            return [np.arange(len(self.rows))]
        order = self.folds.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.folds[order])) + 1)

    @cached_property
    def members_by_size(self) -> list[Integers]:
        """`members` stacked into one (folds, size) array for each size, to be solved as a batch."""
        sizes = sorted({len(fold) for fold in self.members})
        return [np.stack([fold for fold in self.members if len(fold) == size]) for size in sizes]
