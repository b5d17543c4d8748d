"""The krill herd (Gandomi and Alavi, 2012), without genetic operators."""

from collections.abc import Iterator

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.tuners.budget import Objective, Plan

_INDUCED_SPEED = 0.01
_FORAGING_SPEED = 0.02
_DIFFUSION_SPEED = 0.005
_TIME_CONSTANT = 0.5
_TINY = 1e-12


def krill_herd(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    herd: Floats = rng.random((plan.population, dimensions))
    values = objective(herd)
    own_best, own_lowest = herd.copy(), values.copy()
    induced = foraging = np.zeros_like(herd)
    for iteration in range(1, plan.iterations + 1):
        elapsed = iteration / plan.iterations
        inertia = 0.9 - 0.8 * elapsed
        leader = own_lowest.argmin()
        spread = values.max() - own_lowest[leader] + _TINY
        food = _food(herd, values)
        food_gain = np.clip((values - objective(food[None])) / spread, -1, 1)

        to_leader = _pull(own_best[leader] - herd, (values - own_lowest[leader]) / spread)
        to_leader *= 2 * (rng.random((len(herd), 1)) + elapsed)
        induced = _INDUCED_SPEED * (_neighbours_pull(herd, values / spread) + to_leader) + inertia * induced

        to_food = 2 * (1 - elapsed) * _pull(food - herd, food_gain)
        to_own_best = _pull(own_best - herd, (values - own_lowest) / spread)
        foraging = _FORAGING_SPEED * (to_food + to_own_best) + inertia * foraging

        diffusion = _DIFFUSION_SPEED * (1 - elapsed) * rng.uniform(-1, 1, herd.shape)
        herd = np.clip(herd + _TIME_CONSTANT * dimensions * (induced + foraging + diffusion), 0, 1)
        values = objective(herd)
        improved = values < own_lowest
        own_best[improved], own_lowest[improved] = herd[improved], values[improved]
        yield


def _pull(offsets: Floats, gains: Floats) -> Floats:
    """Unit directions times the gain in fitness: towards what is better, away from what is worse."""
    pull: Floats = offsets * (gains / (np.linalg.norm(offsets, axis=-1) + _TINY))[..., None]
    return pull


def _neighbours_pull(herd: Floats, values: Floats) -> Floats:
    offsets = herd[None] - herd[:, None]
    distances = np.linalg.norm(offsets, axis=2)
    sensed = distances < distances.mean(axis=1, keepdims=True) / 5
    pull: Floats = _pull(offsets, (values[:, None] - values) * sensed).sum(axis=1)
    return pull


def _food(herd: Floats, values: Floats) -> Floats:
    """The herd's centre weighted by 1/value. Values are first made positive if they are not."""
    positive = values if values.min() > 0 else values - values.min() + _TINY
    centre: Floats = np.average(herd, axis=0, weights=1 / positive)
    return centre
