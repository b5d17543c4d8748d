"""Ant colony optimisation for continuous domains, ACO-R (Socha and Dorigo, 2008)."""

from collections.abc import Iterator

import numpy as np

from fieldsense.tuners.budget import Objective, Plan

_LOCALITY = 0.2
_EVAPORATION = 0.85


def ant_colony(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    size = plan.population
    archive = rng.random((size, dimensions))
    values = objective(archive)
    appeal = np.exp(-0.5 * (np.arange(size) / (_LOCALITY * size)) ** 2)
    for _ in range(plan.iterations):
        kept = values.argsort(kind="stable")[:size]
        archive, values = archive[kept], values[kept]
        guides = archive[rng.choice(size, size, p=appeal / appeal.sum())]
        deviations = _EVAPORATION * np.abs(guides[:, None] - archive).sum(axis=1) / (size - 1)
        ants = np.clip(rng.normal(guides, deviations), 0, 1)
        archive, values = np.vstack([archive, ants]), np.concatenate([values, objective(ants)])
        yield
