"""How much searching a tuner may do, and the shape that every tuner has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import UsageError


@dataclass(frozen=True)
class Budget:
    """Whatever is left as None takes the tuner's published value.

    `Budget(trials=600)` gives any tuner the same number of trials, and sets its iterations to suit.
    For the grid, `population` is the number of points along each axis.
    """

    population: int | None = None
    iterations: int | None = None
    mutation: float | None = None
    trials: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("population", 2), ("iterations", 1), ("trials", 1)):
            value = getattr(self, name)
            if value is not None and value < least:
                raise UsageError(f"a tuner's {name} must be {least} or more, not {value}")
        if self.mutation is not None and not 0 <= self.mutation <= 1:
            raise UsageError(f"a tuner's mutation rate must be from 0 to 1, not {self.mutation}")


class Plan(NamedTuple):
    """A budget with every blank filled in."""

    population: int
    iterations: int
    mutation: float = 0.0


Objective: TypeAlias = Callable[[Floats], Floats]
"""Scores a whole population at once: points (n, dimensions) to values (n,), lower for better."""

Tuner: TypeAlias = Callable[[Objective, int, Plan, np.random.Generator], Iterator[None]]
"""Searches the unit cube of the given dimension, and yields after each iteration."""
