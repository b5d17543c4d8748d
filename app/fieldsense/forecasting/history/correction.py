"""Ridge regression that is refitted as lessons arrive, so no answer uses its own outcome or a later one."""

import numpy as np

from fieldsense.arrays import Floats, Integers

_MEMORY = 4000


class Correction:
    def __init__(self, rows: Floats, targets: Floats, weights: Floats, penalties: Floats) -> None:
        # Refits thin out as they come to matter less. Their places do not depend on how many rows follow.
        counts = [0]
        while (count := counts[-1] + max(4, counts[-1] // 24)) <= len(rows):
            counts.append(count)
        self._counts = np.array(counts)
        self._coefficients = np.zeros((len(counts), rows.shape[1]))

        weighted = np.column_stack([rows, targets]) * np.sqrt(weights)[:, None]
        moments = np.zeros((weighted.shape[1],) * 2)
        ridge = np.diag(penalties)
        for refit in range(1, len(counts)):
            new = weighted[counts[refit - 1] : counts[refit]]
            moments = moments * (1 - 1 / _MEMORY) ** len(new) + new.T @ new
            self._coefficients[refit] = np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])

    def __call__(self, rows: Floats, known: Integers) -> Floats:
        """Each row's answer from a fit to no more than the first `known` lessons."""
        refits = np.searchsorted(self._counts, known, "right") - 1
        answers: Floats = np.einsum("ij,ij->i", rows, self._coefficients[refits])
        return answers
