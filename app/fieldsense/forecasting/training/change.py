"""Fitting the networks that forecast change: first on simulated series, then on real ones as well."""

import copy
import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.distribution import CHANCES, error_quantiles
from fieldsense.forecasting.history.adaptation import ChangeModel, Perceptron
from fieldsense.forecasting.history.features import REVISION, History, TrainingPairs
from fieldsense.forecasting.history.window import WINDOW_READINGS, Window
from fieldsense.forecasting.plants.plant import Plant, Series, usual_step, with_targets
from fieldsense.forecasting.training.simulation import simulated_series
from fieldsense.media.tables.readings import DAY_S
from fieldsense.progress import Progress

_LARGEST_CHANGE = 10
_ROWS_A_SERIES = 700
_FAR_LEADS = (2, 2, 3, 4, 6, 6, 12, 24, 72)
_OPENING_READINGS = 12
_BATCH = 256


@dataclass(frozen=True)
class Effort:
    """How much training is done. Each learning rate is one pass over the examples."""

    simulated_series: int = 1500
    members: int = 3
    first_rates: tuple[float, ...] = (3e-3, 3e-3, 2e-3, 1e-3)
    second_rates: tuple[float, ...] = (1e-3, 5e-4, 1.5e-4)


@dataclass(frozen=True)
class Examples:
    rows: Floats
    changes: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Integers) -> "Examples":
        return Examples(self.rows[chosen], self.changes[chosen], self.weights[chosen])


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
            members=tuple(map(_stored, members)),
            log_error=_stored(log_error),
            errors=np.zeros(len(CHANCES)),
            revision=REVISION,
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
