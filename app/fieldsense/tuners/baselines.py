"""The two tuners that the papers only compare with: a genetic algorithm and an ant colony."""

from collections.abc import Iterator

import numpy as np

from fieldsense.tuners.budget import Objective, Plan

_CROSSOVER_RATE = 0.8
_BLEND_REACH = 0.5
_MUTATION_DEVIATION = 0.1
_LOCALITY = 0.2
_EVAPORATION = 0.85


def genetic(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    """Real-coded, with tournaments, blend crossover, Gaussian mutation and one elite."""
    size = plan.population
    members = rng.random((size, dimensions))
    values = objective(members)
    for _ in range(plan.iterations):
        first, second = rng.integers(size, size=(2, 2, size))
        mothers, fathers = members[np.where(values[first] < values[second], first, second)]
        blend = rng.uniform(-_BLEND_REACH, 1 + _BLEND_REACH, members.shape)
        blend *= rng.random((size, 1)) < _CROSSOVER_RATE
        noise = rng.normal(0, _MUTATION_DEVIATION, members.shape) * (
            rng.random(members.shape) < plan.mutation
        )
        children = np.clip(mothers + blend * (fathers - mothers) + noise, 0, 1)
        child_values = objective(children)
        elite, worst = values.argmin(), child_values.argmax()
        children[worst], child_values[worst] = members[elite], values[elite]
        members, values = children, child_values
        yield


def ant_colony(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    """ACO-R, for continuous domains (Socha and Dorigo, 2008)."""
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
