"""The networks that are learnt across plants, adapted to one series."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.backtest import smoothed_mean
from fieldsense.forecasting.distribution import CHANCES, Distribution
from fieldsense.forecasting.history.features import Features, History, TrainingPairs, decayed_sum
from fieldsense.parts import Part

# A penalty is about the number of readings at which a plant's own evidence counts for half.
_NETWORK_PENALTY = 50
_OWN_PENALTY = 500
_DRIVER_PENALTY = 700
_SHRINKAGE = 0.8
"""The share of the network's change that a new plant starts from. It overstates on plants it has not seen."""
_WORSENING_SHRINKAGE = 0.4
"""The same in an upset that is still rising, which at real plants clears later than the networks expect."""
_LARGEST_RESIDUAL = 4
_RIDGE_MEMORY = 4000
_ERROR_MEMORY = 300
_PRIOR_ERRORS = 25
_RECORD_MEMORY, _RECORD_PRIOR = 400, 10
_DRIVER_PRIOR = 3
_SCORED_DRIVERS, _SMALLEST_GAIN = 1000, 0.003
_FLAT_SCALE = 2e-9
"""The scale of a series whose latest readings are all zero."""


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
    From `revision` 2 on, a model follows upsets, weighs each other column by its record, and leans on a
    smoothed mean where that has done better.
    """

    members: tuple[Perceptron, ...]
    log_error: Perceptron
    errors: Floats
    revision: int = 1

    def change(self, rows: Floats) -> Floats:
        change: Floats = np.mean([member(rows) for member in self.members], axis=0)
        return change

    def expected_error(self, rows: Floats) -> Floats:
        return np.exp(np.clip(self.log_error(rows), -3, 2.5))


class AdaptedModel:
    """Forecasts about `lead_s` ahead. `drivers` has each other column's `departures`.

    Changes are on the history's scale. The networks give one; a ridge regression on this series corrects it;
    and the drivers' parts and the smoothed mean are then weighed by how they have done so far.
    """

    def __init__(
        self, model: ChangeModel, history: History, drivers: Sequence[Floats], lead_s: float
    ) -> None:
        self._model, self._history, self._driver_count = model, history, len(drivers)
        self._drivers = np.hstack([np.empty((len(history.times), 0)), *drivers])
        self._pairs = pairs = TrainingPairs(history, lead_s)
        origins, revised = pairs.origins, model.revision > 1
        self.smoothed = smoothed_mean(history.values, origins, pairs.outcomes)
        features = pairs.features(origins, pairs.times)
        network, rows = self._network_answer(features, origins)

        # A stuck analyser would teach that nothing ever changes.
        informative = history.hidden_change[origins] == 0
        # Unsettled periods weigh more, as they do in the squared error.
        weights = informative * np.sqrt(history.volatility[origins])
        counts = [1, features.own.shape[1], self._drivers.shape[1]]
        penalties = np.repeat([_NETWORK_PENALTY, _OWN_PENALTY, _DRIVER_PENALTY], counts).astype(float)
        # Pairs that are closer together than their lead say much the same.
        every = revised * int(lead_s / history.step_s / 2)
        self._ridge = OnlineRidge(rows, _limited(pairs.changes - network), weights, penalties, every)

        own, parts = self._terms(network, rows, origins)
        residuals = _limited(pairs.changes - own - parts.sum(axis=1))
        self._part_weights = 1 + revised * _record(parts, residuals, weights, _DRIVER_PRIOR).clip(-1, 1)
        self._past_parts = parts * self._part_weights[pairs.known(origins)]
        change = own + self._past_parts.sum(axis=1)
        self._past_residuals = _limited(pairs.changes - change)
        towards = _limited(self._towards_smoothed(change, origins))[:, None]
        self._leaning = revised * _record(towards, self._past_residuals, weights, _RECORD_PRIOR)[:, 0].clip(
            0, 1
        )

        values, spreads = self._forecast(features, origins, network, rows)
        self.errors = _standard_errors(history.readings[pairs.outcomes], values, spreads)[informative]
        self._errors_known = np.concatenate([[0], np.cumsum(informative)])

    def distribution(self, origins: Integers, times: Integers) -> Distribution:
        """The forecast for each time, from the readings up to its origin and no others."""
        features = self._pairs.features(origins, times)
        values, spreads = self._forecast(features, origins, *self._network_answer(features, origins))
        bounds = _bounds(values, spreads, self._model.errors)
        flat = self._history.scale[origins] < _FLAT_SCALE
        values[flat], bounds[flat & (self._history.least_spread[origins] == 0)] = 0, 0
        counts = self._error_counts[self._errors_known[self._pairs.known(origins)]]
        return Distribution(
            values, bounds, (counts[:, :-1] + _PRIOR_ERRORS * CHANCES) / (counts[:, -1:] + _PRIOR_ERRORS)
        )

    def helpful_drivers(self, time: int) -> list[tuple[int, float, float]]:
        """Those that lowered past errors beyond chance: the index, its part in the forecast, and its gain."""
        residuals, parts = self._past_residuals[-_SCORED_DRIVERS:, None], self._past_parts[-_SCORED_DRIVERS:]
        saved = (residuals + parts) ** 2 - residuals**2
        gains = 1 - np.sqrt((np.sum(residuals**2) + 1e-9) / (np.sum((residuals + parts) ** 2, axis=0) + 1e-9))
        helped = (saved.sum(axis=0) > 2 * np.sqrt(np.sum(saved**2, axis=0))) & (gains >= _SMALLEST_GAIN)
        origin = np.array([len(self._history.times) - 1])
        answer = self._network_answer(self._pairs.features(origin, np.array([time])), origin)
        share = 1 - self._leaning[-1] * ~self._history.upset[-1]
        now = self._terms(*answer, origin)[1][0] * self._part_weights[-1] * share * self._history.scale[-1]
        return [
            (index, now[index], float(gains[index]))
            for index in np.argsort(-abs(now)).tolist()
            if helped[index]
        ]

    def _network_answer(self, features: Features, origins: Integers) -> tuple[Floats, Floats]:
        """The networks' change, and the rows for the ridge regression."""
        share = np.where(self._history.worsening[origins], _WORSENING_SHRINKAGE, _SHRINKAGE)
        change = share * self._model.change(features.shared)
        # What a plant does in calm says nothing about an upset, of which the networks have seen many.
        calm = ~self._history.upset[origins, None]
        return change, np.column_stack([change, features.own * calm, self._drivers[origins] * calm])

    def _terms(self, network: Floats, rows: Floats, origins: Integers) -> tuple[Floats, Floats]:
        """The change from the target's own past, and each driver's part, shape (origins, drivers)."""
        terms = self._ridge.terms(rows, self._pairs.known(origins))
        own, others = np.split(terms, [terms.shape[1] - self._drivers.shape[1]], axis=1)
        each = others.shape[1] // max(self._driver_count, 1)
        return network + own.sum(axis=1), others.reshape(len(rows), self._driver_count, each).sum(axis=2)

    def _towards_smoothed(self, change: Floats, origins: Integers) -> Floats:
        history = self._history
        distance = (self.smoothed[origins] - history.values[origins]) / history.scale[origins] - change
        return np.where(history.upset[origins], 0, distance)

    def _forecast(
        self, features: Features, origins: Integers, network: Floats, rows: Floats
    ) -> tuple[Floats, Floats]:
        """The values, and the size of the errors to expect."""
        history, known = self._history, self._pairs.known(origins)
        own, parts = self._terms(network, rows, origins)
        change = own + np.sum(parts * self._part_weights[known], axis=1)
        change += self._leaning[known] * self._towards_smoothed(change, origins)
        scale = history.scale[origins]
        values = np.maximum(history.values[origins] + scale * change, history.floor[origins])
        # A few readings understate how far a series moves, by more than the network allows for.
        spreads = scale * self._model.expected_error(features.shared) * (1 + 1 / (origins + 1))
        return values, np.maximum(spreads, history.least_spread[origins])

    @cached_property
    def _error_counts(self) -> Floats:
        """After each error, how many recent ones were under each of the model's quantiles, and in all."""
        under = np.zeros((len(self.errors) + 1, len(CHANCES) + 1))
        under[1:] = self.errors[:, None] <= np.append(self._model.errors, np.inf)
        return decayed_sum(under, _ERROR_MEMORY)


def _limited(changes: Floats) -> Floats:
    return np.clip(changes, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)


def _record(moves: Floats, residuals: Floats, weights: Floats, prior: float) -> Floats:
    """By the count of known pairs, the share of each column of `moves` that would have been best to add."""
    weighted = moves * weights[:, None]
    slopes = decayed_sum(weighted * residuals[:, None], _RECORD_MEMORY) / (
        decayed_sum(weighted * moves, _RECORD_MEMORY) + prior
    )
    return np.vstack([np.zeros(moves.shape[1]), slopes])


def _standard_errors(measured: Floats, values: Floats, spreads: Floats) -> Floats:
    """Errors in spreads, on a scale that turns logarithmic near zero, where a reading can only rise far."""
    level = values + spreads
    return np.log((measured + spreads) / level) * level / spreads


def _bounds(values: Floats, spreads: Floats, errors: Floats) -> Floats:
    """The inverse of `_standard_errors`, shape (values, errors)."""
    level = (values + spreads)[:, None]
    return level * np.exp(np.minimum(errors * spreads[:, None] / level, 20)) - spreads[:, None]


class OnlineRidge:
    """Ridge regression that is refitted as rows arrive, so no answer uses its own outcome or a later one.

    Refits are at least `every` rows apart.
    """

    def __init__(
        self, rows: Floats, targets: Floats, weights: Floats, penalties: Floats, every: int = 0
    ) -> None:
        # Refits thin out as they come to matter less. Their places do not depend on how many rows follow.
        counts = [0]
        while (count := counts[-1] + max(4, every, counts[-1] // 24)) <= len(rows):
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

    def terms(self, rows: Floats, known: Integers) -> Floats:
        """Each row times the coefficients of a fit to no more than the first `known` rows."""
        return np.asarray(rows * self._coefficients[np.searchsorted(self._counts, known, "right") - 1])
