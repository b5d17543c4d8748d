"""Immune clonal selection on binary genes."""

from collections.abc import Iterator

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.tuners.budget import Objective, Plan

_BITS = 10
_LARGEST_GENE = 2**_BITS - 1
_SUPPRESSION_DISTANCE = 0.001
_CLONES_PER_ANTIBODY = 2


def immune(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    genes = rng.integers(_LARGEST_GENE + 1, size=(plan.population, dimensions))
    values = objective(genes / _LARGEST_GENE)
    for _ in range(plan.iterations):
        parents = np.repeat(np.arange(len(genes)), _clone_counts(values))
        flips = rng.random((len(parents), dimensions, _BITS)) < plan.mutation
        clones = genes[parents] ^ (flips @ (1 << np.arange(_BITS)))
        clone_values = objective(clones / _LARGEST_GENE)

        order = np.lexsort((clone_values, parents))
        best = order[np.unique(parents[order], return_index=True)[1]]
        best = best[clone_values[best] < values[parents[best]]]
        genes[parents[best]], values[parents[best]] = clones[best], clone_values[best]

        crowded = _crowded(genes / _LARGEST_GENE, values)
        if len(crowded):
            genes[crowded] = rng.integers(_LARGEST_GENE + 1, size=(len(crowded), dimensions))
            values[crowded] = objective(genes[crowded] / _LARGEST_GENE)
        yield


def _clone_counts(values: Floats) -> Integers:
    """In proportion to affinity, which is 1/value. Values are first made positive if they are not."""
    affinity = 1 / (values if values.min() > 0 else values - values.min() + values.std() + 1e-12)
    counts: Integers = np.rint(_CLONES_PER_ANTIBODY * affinity / affinity.mean()).astype(int)
    return counts


def _crowded(points: Floats, values: Floats) -> Integers:
    """The antibodies that lie too close to a better one."""
    order = values.argsort(kind="stable")
    squared = sum(np.subtract.outer(column, column) ** 2 for column in points[order].T)
    return order[np.tril(squared < _SUPPRESSION_DISTANCE**2, -1).any(axis=1)]
