"""What a caller asks of a forecaster, checked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from fieldsense.errors import UsageError
from fieldsense.model.predictor import PredictOptions

MAX_STEPS = 336
"""Two weeks of hourly readings, or over two days of 10-minute ones."""
MAX_HISTORY = 10_000


@dataclass(frozen=True)
class Question:
    steps: int
    limits: Mapping[str, float]
    history: int | None = None


def checked_steps(steps: object) -> int:
    return _checked_count("steps", steps, MAX_STEPS)


def _checked_count(option: str, count: object, most: int) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise UsageError(f"{option} is {count!r}; it must be a whole number from 1 to {most}")
    return int(count)


_NEXT_STEP = Question(1, {})


def question_of(options: PredictOptions, targets: Sequence[str]) -> Question:
    if not options:
        return _NEXT_STEP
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
    history = _checked_count("history", options["history"], MAX_HISTORY) if "history" in options else None
    return Question(checked_steps(options.get("steps", 1)), limits, history)
