"""The stretch of a target's history that a forecast adapts to. Its bound keeps long tables fast."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.backtest import BacktestCurve, curve_of
from fieldsense.forecasting.distribution import Distribution, concatenated
from fieldsense.forecasting.history.adaptation import AdaptedModel, ChangeModel
from fieldsense.forecasting.history.features import History, departures
from fieldsense.forecasting.plants.plant import Plant
from fieldsense.forecasting.plants.targets import LOAD

WINDOW_READINGS = 4000
_MAX_DRIVERS = 20
_LEADS = np.array([*range(1, 8), *range(8, 25, 2), 30, 36, 48, 72, 108, 144, 288])
"""In steps. A forecast uses the adaptation to the nearest of these, so many steps cost few fits."""


class Window:
    """The readings of `target` before the one numbered `stop`, and what the plant's other columns did."""

    def __init__(self, model: ChangeModel, plant: Plant, target: str, stop: int) -> None:
        self._model, self.series, self.step_s = model, plant.series[target], plant.step_s
        self._start = max(stop - WINDOW_READINGS, 0)
        times, values = self.series.times[self._start : stop], self.series.values[self._start : stop]
        self._history = history = History(times, values, self.series.step_s, model.revision)
        # In the order of their names, so that the order of a table's columns changes nothing.
        others = sorted(name for name in plant.columns if name != target and not name.endswith(LOAD))
        self._driver_names = others[:_MAX_DRIVERS]
        rows = slice(*np.searchsorted(plant.times, [times[0], times[-1] + 1]))
        self._drivers = [
            departures(plant.times[rows], plant.columns[name][rows], history) for name in self._driver_names
        ]
        self._adapted: dict[int, AdaptedModel] = {}

    def adapted(self, lead_s: float) -> AdaptedModel:
        return self._adapted_to(self._nearest_leads(np.array([lead_s]))[0])

    def ahead(self, known: int, times: Integers) -> Distribution:
        """The steps at `times`, from the series' first `known` readings."""
        return self._forecast(known, times, np.arange(1, len(times) + 1) * self.step_s).never_narrowing()

    def beyond(self, known: int, times: Integers, steps: int) -> Distribution:
        """Times after the first `steps`, which only go into a mean. All of them cost one further fit."""
        near = steps * self.step_s
        leads = near + self.step_s + times - times[0]
        far = np.median(leads)
        return self._forecast(known, times, np.where(leads < np.sqrt(near * far), near, far))

    def drivers(self, time: int) -> list[tuple[str, float, float]]:
        """The other columns that have helped, what each adds to the next forecast, and its gain."""
        found = self.adapted(self.step_s).helpful_drivers(time)
        return [(self._driver_names[index], contribution, gain) for index, contribution, gain in found]

    def replay(
        self, steps: int, since: float, until: float = np.inf, limits: Sequence[float] = ()
    ) -> BacktestCurve | None:
        """Each measurement from `since` up to `until`, forecast from the readings `steps` or more before."""
        history, series, lead_s = self._history, self.series, steps * self.step_s
        scored = slice(*np.searchsorted(series.measured_times, [since, until]))
        times, measured = series.measured_times[scored], series.measured[scored]
        origins = history.origins(times, lead_s)
        if not (possible := origins >= 0).any():
            return None
        times, origins, adapted = times[possible], origins[possible], self.adapted(lead_s)
        simple = history.readings[origins], adapted.smoothed[origins]
        return curve_of(times, measured[possible], *simple, adapted.distribution(origins, times), limits)

    def _forecast(self, known: int, times: Integers, leads: Floats | Integers) -> Distribution:
        parts = []
        for steps, rows in groupby(range(len(times)), self._nearest_leads(leads).__getitem__):
            near = times[list(rows)]
            origins = np.full(len(near), known - 1 - self._start)
            parts.append(self._adapted_to(steps).distribution(origins, near))
        return concatenated(parts)

    def _nearest_leads(self, leads_s: Floats | Integers) -> list[int]:
        ratios = _LEADS * self._history.step_s / leads_s[:, None]
        return list(map(int, _LEADS[np.abs(np.log(ratios)).argmin(axis=1)]))

    def _adapted_to(self, steps: int) -> AdaptedModel:
        if steps not in self._adapted:
            lead_s = steps * self._history.step_s
            self._adapted[steps] = AdaptedModel(self._model, self._history, self._drivers, lead_s)
        return self._adapted[steps]


def windows(
    model: ChangeModel, plant: Plant, target: str, since: int
) -> Iterator[tuple[Window, float, float]]:
    """Windows for a back-test of any length, each with the times from which and up to which it is used.

    That is its later half, and for the first window all of itself.
    """
    times, stride = plant.series[target].times, WINDOW_READINGS // 2
    first = max(int(np.searchsorted(times, since)) + stride, WINDOW_READINGS)
    for stop in range(first, len(times), stride):
        yield Window(model, plant, target, stop), since, times[stop]
        since = times[stop]
    yield Window(model, plant, target, len(times)), since, np.inf
