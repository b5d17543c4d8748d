"""Searching over a lattice of settings, so that a tuner's many close trials share a few real fits."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.learners.threads import spare_cores
from fieldsense.tuners import Box, Method, SearchResult, minimise

Settings: TypeAlias = dict[str, float]


class Axis(NamedTuple):
    """The values that one setting may take, in order, and its untuned value."""

    values: tuple[float, ...]
    default: float


def log_axis(low: float, high: float, default: float, *, unit: float = 1.0, points: int) -> Axis:
    return Axis(tuple((unit * np.geomspace(low, high, points)).tolist()), unit * default)


def search(
    axes: Mapping[str, Axis], loss: Callable[[Settings], float], method: Method, seed: int
) -> tuple[Settings, SearchResult]:
    """The tuner moves freely; each trial is scored at the nearest lattice point, and that only once."""

    def settings(cell: tuple[int, ...]) -> Settings:
        return {name: axis.values[index] for (name, axis), index in zip(axes.items(), cell, strict=True)}

    @functools.cache
    def score(cell: tuple[int, ...]) -> float:
        with spare_cores():
            return loss(settings(cell))

    def cells(points: Floats) -> list[tuple[int, ...]]:
        return list(map(tuple, np.rint(points).astype(int).tolist()))

    box = Box((0,) * len(axes), tuple(len(axis.values) - 1 for axis in axes.values()))
    result = minimise(
        method.tuner,
        lambda points: np.array([score(cell) for cell in cells(points)]),
        box,
        seed=seed,
        budget=method.budget,
    )
    if not result.trials:
        return {name: axis.default for name, axis in axes.items()}, result
    return settings(cells(result.best[None])[0]), result
