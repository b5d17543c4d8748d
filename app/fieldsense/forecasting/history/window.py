"""The stretch of a target's history that a forecast adapts to. Its bound keeps long tables fast."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.backtest import BacktestCurve, curve_of, joined
from fieldsense.forecasting.distribution import Distribution
from fieldsense.forecasting.history.adaptation import AdaptedModel, ChangeModel
from fieldsense.forecasting.history.features import History, departures
from fieldsense.forecasting.plant import Plant

WINDOW_READINGS = 4000
_MAX_DRIVERS = 20
_LEADS = np.array([*range(1, 8), *range(8, 25, 2), 30, 36, 48, 72, 108, 144, 288])
"""In steps. A forecast uses the adaptation to the nearest of these, so many steps cost few fits."""


class Window:
    """The readings of `target` before the one numbered `stop`, and what the plant's other columns did."""

    def __init__(self, model: ChangeModel, plant: Plant, target: str, stop: int) -> None:
        self._model, self._series, self._step_s = model, plant.series[target], plant.step_s
        kept = slice(max(stop - WINDOW_READINGS, 0), stop)
        self._history = History(self._series.times[kept], self._series.values[kept], self._series.step_s)
        self._drivers = _drivers(plant, target, self._history)
        self._adapted: dict[int, AdaptedModel] = {}

    def adapted(self, lead_s: int) -> AdaptedModel:
        step_s = self._history.step_s
        steps = int(_LEADS[np.abs(np.log(_LEADS * step_s / lead_s)).argmin()])
        if steps not in self._adapted:
            self._adapted[steps] = AdaptedModel(self._model, self._history, self._drivers, steps * step_s)
        return self._adapted[steps]

    def ahead(self, times: Integers) -> Iterator[tuple[Distribution, int]]:
        """For each of the coming steps' times, a distribution from the latest reading, and its row."""
        latest = len(self._history.times) - 1
        for adapted, group in groupby(range(len(times)), lambda at: self.adapted((at + 1) * self._step_s)):
            near = times[list(group)]
            distribution = adapted.distribution(np.full(len(near), latest), near)
            yield from ((distribution, row) for row in range(len(near)))

    def replay(self, steps: int, since: int, until: float = np.inf) -> BacktestCurve | None:
        """Each measurement from `since` up to `until`, forecast from the readings `steps` or more before."""
        history, series, lead_s = self._history, self._series, steps * self._step_s
        scored = slice(*np.searchsorted(series.measured_times, [since, until]))
        times, measured = series.measured_times[scored], series.measured[scored]
        origins = history.origins(times, lead_s)
        if not (possible := origins >= 0).any():
            return None
        times, origins = times[possible], origins[possible]
        distribution = self.adapted(lead_s).distribution(origins, times)
        return curve_of(times, measured[possible], history.readings[origins], distribution)


def replay_in_windows(
    model: ChangeModel, plant: Plant, target: str, steps: int, since: int
) -> BacktestCurve | None:
    """`Window.replay` for any length. A window scores its later half, and the first window all of itself."""
    times = plant.series[target].times
    stride = WINDOW_READINGS // 2
    curves = []
    stop = max(int(np.searchsorted(times, since)) + stride, WINDOW_READINGS)
    while True:
        last = stop >= len(times)
        window = Window(model, plant, target, min(stop, len(times)))
        if curve := window.replay(steps, since, np.inf if last else times[stop]):
            curves.append(curve)
        if last:
            return joined(curves) if curves else None
        since, stop = times[stop], stop + stride


def _drivers(plant: Plant, target: str, history: History) -> Floats:
    rows = slice(*np.searchsorted(plant.times, [history.times[0], history.times[-1] + 1]))
    # In the order of their names, so that the order of a table's columns changes nothing.
    names = sorted(name for name in plant.columns if name != target)[:_MAX_DRIVERS]
    found = [departures(plant.times[rows], plant.columns[name][rows], history) for name in names]
    return np.hstack([np.empty((len(history.times), 0)), *found])
