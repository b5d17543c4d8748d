"""The geometry of line charts and heat maps. The templates turn it into SVG and tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fieldsense.arrays import Floats

_LEFT, _TOP, _RIGHT, _BOTTOM = 58, 10, 22, 42
_MOST_POINTS = 1200


class Series(NamedTuple):
    """`style` is a class of the style sheet. With `upper`, the series is a band from `y` up to that."""

    name: str
    x: ArrayLike
    y: ArrayLike
    style: str
    upper: ArrayLike | None = None
    dots: bool = False


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def share(self, values: ArrayLike) -> Floats:
        return np.asarray((np.asarray(values, float) - self.low) / (self.high - self.low))


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    width: int = 520
    height: int = 300

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return _LEFT, _TOP, self.width - _RIGHT, self.height - _BOTTOM

    def across(self, values: ArrayLike) -> Floats:
        left, _, right, _ = self.frame
        return np.round(left + self.x.share(values) * (right - left), 1)

    def down(self, values: ArrayLike) -> Floats:
        _, top, _, bottom = self.frame
        return np.round(bottom - np.clip(self.y.share(values), 0, 1) * (bottom - top), 1)

    def points(self, series: Series) -> list[tuple[float, float]]:
        found = _peaks_kept(self.across(series.x), self.down(series.y))
        if series.upper is not None:
            found += _peaks_kept(self.across(series.x), self.down(series.upper))[::-1]
        return found


class Cell(NamedTuple):
    """`shade` runs from 0 to 1."""

    text: str
    shade: float
    tip: str
    style: str = ""


class HeatMap(NamedTuple):
    labels: Sequence[str]
    cells: list[list[Cell]]


def axis(title: str, *values: ArrayLike, spelling: str = "g") -> Axis:
    """Spans the values, with about five round ticks."""
    every = np.concatenate([np.ravel(each) for each in values]).astype(float)
    low, high = float(every.min()), float(every.max())
    if high - low <= 1e-4 * abs(high):
        low, high = low - (abs(low) / 20 or 1), high + (abs(high) / 20 or 1)
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6)
    ticks = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return Axis(title, ticks[0], ticks[-1], [(tick, f"{tick:{spelling}}") for tick in ticks.tolist()])


def colour(number: int) -> str:
    return f"c{number % 8}"


def _peaks_kept(across: Floats, down: Floats) -> list[Any]:
    """A long line cut to the highest and lowest point of each short stretch, so that spikes stay."""
    kept = np.arange(len(across))
    if len(kept) > _MOST_POINTS:
        stretches = np.array_split(kept, _MOST_POINTS // 2)
        kept = np.unique([each[[down[each].argmin(), down[each].argmax()]] for each in stretches])
    return list(zip(across[kept].tolist(), down[kept].tolist(), strict=True))
