"""What a caller asks of a forecaster, checked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from fieldsense.errors import UsageError
from fieldsense.model.predictor import PredictOptions

MAX_STEPS = 336
"""Two weeks of hourly readings, or over two days of 10-minute ones."""


@dataclass(frozen=True)
class Question:
    steps: int
    limits: Mapping[str, float]


def checked_steps(steps: object) -> int:
    if isinstance(steps, bool) or not isinstance(steps, Integral) or not 1 <= int(steps) <= MAX_STEPS:
        raise UsageError(f"steps is {steps!r}; it must be a whole number from 1 to {MAX_STEPS}")
    return int(steps)


def question_of(options: PredictOptions, targets: Sequence[str]) -> Question:
    given: object = options.get("limit") or {}
    if not isinstance(given, Mapping):
        raise UsageError(f"limit is {given!r}; give each target its number, as in {{{targets[0]!r}: 0.5}}")
    limits = {}
    for name, limit in given.items():
        target = next((target for target in targets if target.casefold() == str(name).casefold()), None)
        if target is None:
            raise UsageError(f"there is a limit for {name!r}, but this model forecasts {', '.join(targets)}")
        if isinstance(limit, bool) or not isinstance(limit, Real) or not 0 < float(limit) < math.inf:
            raise UsageError(f"the limit for {name} is {limit!r}; it must be a number above 0")
        limits[target] = float(limit)
    return Question(checked_steps(options.get("steps", 1)), limits)
