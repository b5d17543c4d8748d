"""What a caller asks of a forecaster, checked."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    steps: int
    limits: Mapping[str, float]
    history: int | None = None
