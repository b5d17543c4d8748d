"""The one way to run any tuner: it keeps the best point, the history and the count of trials."""

import contextlib
import itertools
import math
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError
from fieldsense.tuners.baselines import ant_colony, genetic
from fieldsense.tuners.budget import Budget, Objective, Plan, Tuner
from fieldsense.tuners.grid import grid, grid_trials
from fieldsense.tuners.immune import immune
from fieldsense.tuners.krill import krill_herd
from fieldsense.tuners.swarm import particle_swarm

_TUNERS: dict[str, tuple[Tuner, Plan]] = {
    "krill": (krill_herd, Plan(30, 100)),
    "immune": (immune, Plan(100, 300, 0.2)),
    "pso": (particle_swarm, Plan(20, 20)),
    "ga": (genetic, Plan(30, 100, 0.1)),
    "aco": (ant_colony, Plan(30, 100)),
    "grid": (grid, Plan(7, 1)),
}
_SWEEP_POINTS = 13


@dataclass(frozen=True)
class Box:
    """The bounds of each dimension. `default` is the untuned answer; without it, the centre."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    default: tuple[float, ...] | None = None


@dataclass(frozen=True)
class SearchResult:
    """The lowest value so far is in `history` after each iteration, and in `by_trial` after each trial."""

    best: Floats
    history: tuple[float, ...]
    trials: int
    by_trial: tuple[float, ...]


def minimise(
    tuner: str, objective: Objective, box: Box, *, seed: int = 0, budget: Budget | None = None
) -> SearchResult:
    """The best point that the named tuner finds in `box`.

    Args:
        tuner: one of `TUNER_NAMES`.
        objective: takes points (n, dimensions) and gives their values (n,), lower for better.
        box: the bounds of each dimension.
        seed: the same seed gives the same result.
        budget: in place of the tuner's published one.

    Returns:
        The best point (dimensions,), the number of trials, and the lowest value as the search went on.
    """
    record = _Record(objective, box, budget.trials if budget else None)
    history = []
    if tuner != "none":
        dimensions = len(box.lower)
        plan = _plan(tuner, dimensions, budget)
        with contextlib.suppress(_OutOfTrials):
            for _ in _TUNERS[tuner][0](record.evaluate, dimensions, plan, np.random.default_rng(seed)):
                history.append(record.lowest)
        if history[-1:] != [record.lowest]:
            history.append(record.lowest)
    return SearchResult(
        record.best, tuple(history), record.trials, tuple(itertools.accumulate(record.values, min))
    )


def planned_trials(tuner: str, dimensions: int, budget: Budget | None = None) -> int:
    """Roughly how many points `minimise` will try, so that an objective can prepare for few or many."""
    if tuner == "none":
        return 0
    if budget and budget.trials:
        return budget.trials
    plan = _plan(tuner, dimensions, budget)
    return grid_trials(plan.population, dimensions) if tuner == "grid" else plan.population * plan.iterations


def _plan(tuner: str, dimensions: int, budget: Budget | None) -> Plan:
    if tuner not in _TUNERS:
        raise UsageError(f"there is no tuner named {tuner!r}; choose from {', '.join(_TUNERS)}, none")
    budget = budget or Budget()
    population, iterations, mutation = _TUNERS[tuner][1]
    if tuner == "grid" and budget.trials:
        population = 2
        while grid_trials(population + 1, dimensions) <= budget.trials:
            population += 1
    elif tuner == "grid" and dimensions == 1:
        population = _SWEEP_POINTS
    elif budget.trials:
        # A population as large as the budget would never get to move.
        population = budget.population or min(population, max(2, math.isqrt(budget.trials)))
        iterations = math.ceil(budget.trials / population)
    return Plan(
        budget.population or population,
        budget.iterations or iterations,
        mutation if budget.mutation is None else budget.mutation,
    )


class _OutOfTrials(Exception):
    """Ends a search in the middle of an iteration."""


class _Record:
    """Stands between a tuner in the unit cube and the objective in its box."""

    def __init__(self, objective: Objective, box: Box, limit: int | None) -> None:
        self._objective, self._limit = objective, limit
        self._lower, self._span = np.array(box.lower, float), np.subtract(box.upper, box.lower)
        self.best: Floats = self._lower + self._span / 2 if box.default is None else np.array(box.default)
        self.lowest = math.inf
        self.values: list[float] = []

    @property
    def trials(self) -> int:
        return len(self.values)

    def evaluate(self, unit_points: Floats) -> Floats:
        allowed = unit_points if self._limit is None else unit_points[: self._limit - self.trials]
        points = self._lower + allowed * self._span
        values = np.asarray(self._objective(points), float)
        # A failed trial counts as very bad, yet stays finite for the tuners' arithmetic.
        values = np.where(np.isfinite(values), values, 1e30)
        self.values += values.tolist()
        if values.min() < self.lowest:
            self.lowest, self.best = float(values.min()), points[values.argmin()]
        if self.trials == self._limit:
            raise _OutOfTrials
        return values
