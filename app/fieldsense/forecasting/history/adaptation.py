"""The networks that are learnt across plants, adapted to one series."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.distribution import CHANCES, Distribution
from fieldsense.forecasting.history.features import Features, History, TrainingPairs, decayed_sum
from fieldsense.parts import Part

# A penalty is about the number of readings at which a plant's own evidence counts for half.
_NETWORK_PENALTY = 50
_OWN_PENALTY = 500
_DRIVER_PENALTY = 700
_SHRINKAGE = 0.8
"""The share of the network's change that a new plant starts from. It overstates on plants it has not seen."""
_LARGEST_RESIDUAL = 4
_RIDGE_MEMORY = 4000
_ERROR_MEMORY = 300
_PRIOR_ERRORS = 25


class Perceptron(Part, kind="perceptron"):
    """Rectified linear layers and one linear output."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def __call__(self, rows: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = rows @ weights
            rows += bias
            np.maximum(rows, 0, out=rows)
        return (rows @ self.weights[-1] + self.biases[-1])[:, 0].astype(float)


class ChangeModel(Part, kind="change-model"):
    """From the shared features of a history to its coming change, on that history's own scale.

    `members` are averaged. `log_error` gives the logarithm of the absolute error to expect.
    `errors` holds the quantiles of errors in that unit, which a plant's own errors then replace.
    """

    members: tuple[Perceptron, ...]
    log_error: Perceptron
    errors: Floats

    def change(self, rows: Floats) -> Floats:
        change: Floats = np.mean([member(rows) for member in self.members], axis=0)
        return change

    def expected_error(self, rows: Floats) -> Floats:
        return np.exp(np.clip(self.log_error(rows), -3, 2.5))


class AdaptedModel:
    """Forecasts about `lead_s` ahead. `drivers` has a row for each reading: other columns' departures."""

    def __init__(self, model: ChangeModel, history: History, drivers: Floats, lead_s: float) -> None:
        self._model, self._history, self._drivers = model, history, drivers
        self._pairs = pairs = TrainingPairs(history, lead_s)
        origins = pairs.origins
        features = pairs.features(origins, pairs.times)
        change, rows = self._network_answer(features, origins)

        # A stuck analyser would teach that nothing ever changes.
        informative = history.hidden_change[origins] == 0
        # Unsettled periods weigh more, as they do in the squared error.
        weights = informative * np.sqrt(history.volatility[origins])
        penalties = np.repeat(
            [_NETWORK_PENALTY, _OWN_PENALTY, _DRIVER_PENALTY], [1, features.own.shape[1], drivers.shape[1]]
        )
        residuals = np.clip(pairs.changes - change, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        self._correction = OnlineRidge(rows, residuals, weights, penalties.astype(float))

        values, spreads = self._corrected(features, origins, change, rows)
        self.errors = _standard_errors(history.readings[pairs.outcomes], values, spreads)[informative]
        self._errors_known = np.concatenate([[0], np.cumsum(informative)])

    def distribution(self, origins: Integers, times: Integers) -> Distribution:
        """The forecast for each time, from the readings up to its origin and no others."""
        features = self._pairs.features(origins, times)
        values, spreads = self._corrected(features, origins, *self._network_answer(features, origins))
        return Distribution(values, _bounds(values, spreads, self._model.errors), self._chances(origins))

    def _network_answer(self, features: Features, origins: Integers) -> tuple[Floats, Floats]:
        change = _SHRINKAGE * self._model.change(features.shared)
        return change, np.column_stack([change, features.own, self._drivers[origins]])

    def _corrected(
        self, features: Features, origins: Integers, change: Floats, rows: Floats
    ) -> tuple[Floats, Floats]:
        history = self._history
        last, scale = history.values[origins], history.scale[origins]
        change = change + self._correction(rows, self._pairs.known(origins))
        values = np.maximum(last + scale * change, history.floor[origins])
        # A few readings understate how far a series moves, by more than the network allows for.
        spreads = scale * self._model.expected_error(features.shared) * (1 + 1 / (origins + 1))
        return values, np.maximum(spreads, history.least_spread[origins])

    def _chances(self, origins: Integers) -> Floats:
        """How often this series' recent errors stayed under each of the model's error quantiles."""
        under = np.zeros((len(self.errors) + 1, len(CHANCES) + 1))
        under[1:] = self.errors[:, None] <= np.append(self._model.errors, np.inf)
        counts = decayed_sum(under, _ERROR_MEMORY)[self._errors_known[self._pairs.known(origins)]]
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


class OnlineRidge:
    """Ridge regression that is refitted as rows arrive, so no answer uses its own outcome or a later one."""

    def __init__(self, rows: Floats, targets: Floats, weights: Floats, penalties: Floats) -> None:
        # Refits thin out as they come to matter less. Their places do not depend on how many rows follow.
        counts = [0]
        while (count := counts[-1] + max(4, counts[-1] // 24)) <= len(rows):
            counts.append(count)
        self._counts = np.array(counts)
        self._coefficients = np.zeros((len(counts), rows.shape[1]))

        weighted = np.column_stack([rows, targets]) * np.sqrt(weights)[:, None]
        moments = np.zeros((weighted.shape[1],) * 2)
        ridge = np.diag(penalties)
        for refit in range(1, len(counts)):
            new = weighted[counts[refit - 1] : counts[refit]]
            moments = moments * (1 - 1 / _RIDGE_MEMORY) ** len(new) + new.T @ new
            self._coefficients[refit] = np.linalg.solve(moments[:-1, :-1] + ridge, moments[:-1, -1])

    def __call__(self, rows: Floats, known: Integers) -> Floats:
        """Each row's answer from a fit to no more than the first `known` rows."""
        refits = np.searchsorted(self._counts, known, "right") - 1
        answers: Floats = np.einsum("ij,ij->i", rows, self._coefficients[refits])
        return answers
