"""Fitting the networks that forecast change: first on simulated series, then on real ones as well."""

import copy
import dataclasses
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from fieldsense.arrays import Floats
from fieldsense.forecasting.distribution import CHANCES, error_quantiles
from fieldsense.forecasting.history.network import ChangeModel, Perceptron
from fieldsense.forecasting.history.window import Window
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.training.examples import Examples, pooled, simulated_examples
from fieldsense.progress import Progress

_BATCH = 256


@dataclass(frozen=True)
class Effort:
    """How much training is done. Each learning rate is one pass over the examples."""

    simulated_series: int = 1500
    members: int = 3
    first_rates: tuple[float, ...] = (3e-3, 3e-3, 2e-3, 1e-3)
    second_rates: tuple[float, ...] = (1e-3, 5e-4, 1.5e-4)


class ChangeTrainer:
    """The simulated stage sees no real reading, so one run of it serves every held-out fit."""

    def __init__(self, effort: Effort, seed: int, progress: Progress) -> None:
        self._effort, self._seed = effort, seed
        random = np.random.default_rng(seed)
        stage, total = "learning from simulated plants", effort.members + 1
        progress(stage, 0, total)
        self._simulated = simulated = simulated_examples(random, effort.simulated_series)
        self._members = []
        for done in range(1, total):
            member = _network(random, (64, 24), "squared_error")
            self._members.append(_trained(member, simulated, effort.first_rates))
            progress(stage, done, total)
        misses = _misses(self._members, simulated)
        self._log_error = _trained(_network(random, (32,), "poisson"), misses, effort.first_rates[-2:])
        progress(stage, total, total)

    def fit(self, plants: Sequence[Plant], examples: Sequence[Examples]) -> ChangeModel:
        random = np.random.default_rng(self._seed)
        rates = self._effort.second_rates
        members = []
        for member in self._members:
            mixed = self._mixed(random, examples)
            members.append(_trained(copy.deepcopy(member), mixed, rates))
        log_error = _trained(copy.deepcopy(self._log_error), _misses(members, mixed), rates)
        model = ChangeModel(
            members=tuple(map(_stored, members)), log_error=_stored(log_error), errors=np.zeros(len(CHANCES))
        )
        return dataclasses.replace(model, errors=_error_quantiles(model, plants))

    def _mixed(self, random: np.random.Generator, examples: Sequence[Examples]) -> Examples:
        """Simulated rows stay in, so that a few real ones cannot undo what those taught."""
        real = pooled(examples)
        count = max(len(real), len(self._simulated) // 5)
        return pooled([real, self._simulated[random.permutation(len(self._simulated))[:count]]])


def _network(random: np.random.Generator, layers: tuple[int, ...], loss: str) -> MLPRegressor:
    # A generator, where a number would give every pass the same order of rows.
    state = np.random.RandomState(random.integers(2**32))
    return MLPRegressor(
        loss=loss, hidden_layer_sizes=layers, alpha=0.03, batch_size=_BATCH, random_state=state
    )


def _trained(network: MLPRegressor, examples: Examples, rates: Sequence[float]) -> MLPRegressor:
    # With warm_start, each fit keeps the weights and takes up the new rate; partial_fit would keep the old.
    for rate in rates:
        network.set_params(learning_rate_init=rate, warm_start=True, max_iter=1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(examples.rows, examples.changes, sample_weight=examples.weights)
    return network


def _misses(members: Sequence[MLPRegressor], examples: Examples) -> Examples:
    answers: Floats = np.mean([member.predict(examples.rows) for member in members], axis=0)
    return Examples(examples.rows, np.abs(examples.changes - answers), np.ones_like(answers))


def _stored(network: MLPRegressor) -> Perceptron:
    return Perceptron(weights=tuple(network.coefs_), biases=tuple(network.intercepts_))


def _error_quantiles(model: ChangeModel, plants: Sequence[Plant]) -> Floats:
    """Of the adapted forecasts, with every series counting alike."""
    errors = [
        Window(model, plant, target, len(series.times)).adapted(steps * series.step_s).errors
        for plant in plants
        for target, series in plant.series.items()
        for steps in (1, 6)
    ]
    weights = np.concatenate([np.full(len(part), 1 / max(len(part), 1)) for part in errors])
    # Heavy-tailed errors of the usual size fill in for a short table, which cannot show the tails.
    generic = np.random.default_rng(0).standard_t(3, 2000)
    share = np.full(len(generic), weights.sum() * 100 / (len(weights) + 1) / len(generic) + 1e-12)
    return error_quantiles(np.concatenate([*errors, generic]), np.concatenate([weights, share]))
