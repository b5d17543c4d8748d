"""The cross-plant model, adapted to one series. Replies, back-tests and benchmarks all forecast here."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.features.filters import decayed_sum
from fieldsense.forecasting.features.history import Features, History, Lessons
from fieldsense.forecasting.history.correction import Correction
from fieldsense.forecasting.history.network import ChangeModel
from fieldsense.forecasting.outlook import CHANCES, Outlook

# A penalty is about the number of readings at which a plant's own evidence counts for half.
_NETWORK_PENALTY = 50
_OWN_PENALTY = 500
_DRIVER_PENALTY = 700
_TRUST = 0.8
"""The share of the network's change that a new plant starts from. It overstates on plants it has not seen."""
_LARGEST_LESSON = 4
_ERROR_MEMORY = 300
_PRIOR_ERRORS = 25


class Adapted:
    """Forecasts about `lead_s` ahead. `drivers` has a row for each reading: other columns' departures."""

    def __init__(self, model: ChangeModel, history: History, drivers: Floats, lead_s: float) -> None:
        self._model, self._history, self._drivers = model, history, drivers
        self._lessons = lessons = Lessons(history, lead_s)
        origins = lessons.origins
        features = lessons.features(origins, lessons.times)
        change, rows = self._network_answer(features, origins)

        # A stuck analyser would teach that nothing ever changes.
        telling = history.hidden_change[origins] == 0
        # Unsettled periods weigh more, as they do in the squared error.
        weights = telling * np.sqrt(history.unrest[origins])
        penalties = np.repeat(
            [_NETWORK_PENALTY, _OWN_PENALTY, _DRIVER_PENALTY], [1, features.own.shape[1], drivers.shape[1]]
        )
        missed = np.clip(lessons.changes - change, -_LARGEST_LESSON, _LARGEST_LESSON)
        self._correction = Correction(rows, missed, weights, penalties.astype(float))

        values, spreads = self._corrected(features, origins, change, rows)
        self.errors = _standard_errors(history.readings[lessons.outcomes], values, spreads)[telling]
        self._errors_known = np.concatenate([[0], np.cumsum(telling)])

    def outlook(self, origins: Integers, times: Integers) -> Outlook:
        """The forecast for each time, from the readings up to its origin and no others."""
        features = self._lessons.features(origins, times)
        values, spreads = self._corrected(features, origins, *self._network_answer(features, origins))
        return Outlook(values, _bounds(values, spreads, self._model.errors), self._chances(origins))

    def _network_answer(self, features: Features, origins: Integers) -> tuple[Floats, Floats]:
        change = _TRUST * self._model.change(features.shared)
        return change, np.column_stack([change, features.own, self._drivers[origins]])

    def _corrected(
        self, features: Features, origins: Integers, change: Floats, rows: Floats
    ) -> tuple[Floats, Floats]:
        history = self._history
        last, scale = history.values[origins], history.scale[origins]
        change = change + self._correction(rows, self._lessons.known(origins))
        values = np.maximum(last + scale * change, history.floor[origins])
        # A few readings understate how far a series moves, by more than the network allows for.
        spreads = scale * self._model.expected_error(features.shared) * (1 + 1 / (origins + 1))
        return values, np.maximum(spreads, history.doubt[origins])

    def _chances(self, origins: Integers) -> Floats:
        """How often this series' recent errors stayed under each of the model's error quantiles."""
        under = np.zeros((len(self.errors) + 1, len(CHANCES) + 1))
        under[1:] = self.errors[:, None] <= np.append(self._model.errors, np.inf)
        counts = decayed_sum(under, _ERROR_MEMORY)[self._errors_known[self._lessons.known(origins)]]
        chances: Floats = (counts[:, :-1] + _PRIOR_ERRORS * CHANCES) / (counts[:, -1:] + _PRIOR_ERRORS)
        return chances


def _standard_errors(measured: Floats, values: Floats, spreads: Floats) -> Floats:
    """Errors in spreads, on a scale that turns logarithmic near zero, where a reading can only rise far."""
    level = values + spreads
    return np.log((measured + spreads) / level) * level / spreads


def _bounds(values: Floats, spreads: Floats, errors: Floats) -> Floats:
    """The inverse of `_standard_errors`, shape (values, errors)."""
    level = (values + spreads)[:, None]
    return level * np.exp(np.minimum(errors * spreads[:, None] / level, 20)) - spreads[:, None]
