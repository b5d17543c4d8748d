"""Rows for the network to learn from: many series, at several steps and leads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.history.features import History, TrainingPairs
from fieldsense.forecasting.history.window import WINDOW_READINGS
from fieldsense.forecasting.plant import Plant, Series, usual_step, with_targets
from fieldsense.forecasting.training.simulation import simulated_series
from fieldsense.media.tables.readings import DAY_S

_LARGEST_CHANGE = 10
_ROWS_A_SERIES = 700
_FAR_LEADS = (2, 2, 3, 4, 6, 6, 12, 24, 72)
_OPENING_READINGS = 12


@dataclass(frozen=True)
class Examples:
    rows: Floats
    changes: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Integers) -> "Examples":
        return Examples(self.rows[chosen], self.changes[chosen], self.weights[chosen])


def pooled(parts: Iterable[Examples]) -> Examples:
    columns = zip(*((part.rows, part.changes, part.weights) for part in parts), strict=True)
    return Examples(*(np.concatenate(column, dtype=np.float32) for column in columns))


def simulated_examples(random: np.random.Generator, series: int) -> Examples:
    parts = []
    for _ in range(series):
        history = History(*simulated_series(random, 500))
        parts += [
            _examples(random, history, 1, 200),
            _examples(random, history, random.choice(_FAR_LEADS), 120),
        ]
    return pooled(parts)


def plant_examples(random: np.random.Generator, plant: Plant) -> Examples:
    """From the targets and, since their behaviour carries over, from the plant's other concentrations."""
    related = [
        name
        for name in sorted(plant.columns)
        if name.startswith(("influent_", "effluent_")) and not name.endswith(("_ph", "_flow"))
    ]
    parts = []
    for name, series in with_targets(plant, list(dict.fromkeys([*plant.series, *related]))).series.items():
        share = 0.3 if name.startswith("influent_") and name not in plant.series else 1
        for history in _coarsenings(series):
            count = share * min(len(history.times), _ROWS_A_SERIES)
            parts += [
                _examples(random, history, steps, round(count if steps == 1 else count / 2))
                for steps in (1, 2, 6, 18)
            ]
        if share == 1:
            parts += [
                _examples(random, history, 1, _OPENING_READINGS) for history in _openings(random, series)
            ]
    return pooled(parts)


def _coarsenings(series: Series) -> Iterator[History]:
    """The series as it is, and as plants that sample or average less often would log it."""
    step_s = series.step_s
    yield _latest(series.times, series.values, step_s)
    coarser = [(2 * step_s, False), (7 * DAY_S, False)] if step_s >= DAY_S else [
        (2 * step_s, False), (4 * step_s, True), (8 * step_s, False), (DAY_S, True)
    ]  # fmt: skip
    for width, averaged in coarser:
        slots, first, slot = np.unique(series.times // width, return_index=True, return_inverse=True)
        if width > step_s and len(slots) >= _OPENING_READINGS:
            values = (
                np.bincount(slot, series.values) / np.bincount(slot) if averaged else series.values[first]
            )
            yield _latest(slots * width, values, width)


def _latest(times: Integers, values: Floats, step_s: int) -> History:
    kept = slice(-2 * WINDOW_READINGS, None)
    return History(times[kept], values[kept], step_s)


def _openings(random: np.random.Generator, series: Series) -> Iterator[History]:
    """Short stretches, such as a caller with little history sends."""
    for start in random.integers(0, max(len(series.times) - _OPENING_READINGS, 1), 12):
        kept = slice(start, start + _OPENING_READINGS)
        yield History(series.times[kept], series.values[kept], usual_step(series.times[kept]))


def _examples(random: np.random.Generator, history: History, steps: int, count: int) -> Examples:
    pairs = TrainingPairs(history, steps * history.step_s)
    changes = np.clip(pairs.changes, -_LARGEST_CHANGE, _LARGEST_CHANGE)
    chosen = random.permutation(np.flatnonzero(history.hidden_change[pairs.origins] == 0))[:count]
    # Unsettled periods weigh more, as in the squared error; but no series outweighs the rest by being noisy.
    weights = np.minimum(history.scale / history.scale.mean(), 5)[pairs.origins]
    weights /= (np.sum(weights * changes**2) / max(len(changes), 1) + 0.1) ** 0.75
    rows = pairs.features(pairs.origins[chosen], pairs.times[chosen]).shared
    return Examples(rows, changes[chosen], weights[chosen])
