"""Particle swarm optimisation with a global best."""

from collections.abc import Iterator

import numpy as np

from fieldsense.tuners.budget import Objective, Plan

_INERTIA = 0.5
_ACCELERATION = 2.0
_TOP_SPEED = 0.2


def particle_swarm(
    objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator
) -> Iterator[None]:
    places = rng.random((plan.population, dimensions))
    speeds = rng.uniform(-_TOP_SPEED, _TOP_SPEED, places.shape)
    own_best, own_lowest = places.copy(), objective(places)
    for _ in range(plan.iterations):
        own, social = _ACCELERATION * rng.random((2, *places.shape))
        pull = own * (own_best - places) + social * (own_best[own_lowest.argmin()] - places)
        speeds = np.clip(_INERTIA * speeds + pull, -_TOP_SPEED, _TOP_SPEED)
        places = np.clip(places + speeds, 0, 1)
        values = objective(places)
        improved = values < own_lowest
        own_best[improved], own_lowest[improved] = places[improved], values[improved]
        yield
