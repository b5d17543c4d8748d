"""The three-step grid: a coarse grid, then a fine line along each axis. In one dimension, a sweep."""

import itertools
from collections.abc import Iterator

import numpy as np

from fieldsense.tuners.budget import Objective, Plan


def grid(objective: Objective, dimensions: int, plan: Plan, rng: np.random.Generator) -> Iterator[None]:
    """The last axis is refined first: over (C, width), the width at the best C, then C at that width."""
    points = np.array(list(itertools.product(np.linspace(0, 1, plan.population), repeat=dimensions)))
    values = objective(points)
    best, lowest = points[values.argmin()], values.min()
    yield
    if dimensions == 1:
        return
    # A fine line reaches up to the neighbouring coarse points, which are already known.
    offsets = np.linspace(-1, 1, _line_points(plan.population) + 2)[1:-1] / (plan.population - 1)
    for axis in reversed(range(dimensions)):
        points = np.tile(best, (len(offsets), 1))
        points[:, axis] = np.clip(best[axis] + offsets, 0, 1)
        values = objective(points)
        if values.min() < lowest:
            best, lowest = points[values.argmin()], values.min()
        yield


def grid_trials(points_per_axis: int, dimensions: int) -> int:
    if dimensions == 1:
        return points_per_axis
    return int(points_per_axis**dimensions) + dimensions * _line_points(points_per_axis)


def _line_points(points_per_axis: int) -> int:
    return points_per_axis + 2
