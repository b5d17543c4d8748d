"""Compare forecasters: each plant gets its own models, and all are scored on the same readings."""

import dataclasses
import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from fieldsense.arrays import Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.comparison.rows import Forecasts, add_rows
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.plant import Plant, with_targets
from fieldsense.forecasting.training.evaluation import replayed
from fieldsense.forecasting.training.plants import read_plants
from fieldsense.forecasting.training.sensors import fit_soft_sensor
from fieldsense.forecasting.training.trainer import FULL_EFFORT, history_fitter, suits_history
from fieldsense.forecasting.training.validation import Fitter, last_quarter
from fieldsense.media.tables import TableOptions
from fieldsense.progress import Progress
from fieldsense.training.comparison.results import ComparisonResult, Cost
from fieldsense.training.comparison.study import Contender, Study


@dataclass(frozen=True)
class _Trial:
    """A plant, the part of it that is learnt from, and the times that are scored."""

    whole: Plant
    known: Plant
    tested: Integers


def compare_forecasters(
    study: Study,
    tables: Sequence[Path],
    targets: Sequence[str] | None,
    options: TableOptions,
    progress: Progress,
) -> ComparisonResult:
    read = read_plants(tables, targets, options)
    result = ComparisonResult(study=study, method=_method(study), warnings=read.warnings)
    trials = {name: _trial(study, plant) for name, plant in read.by_name.items()}
    contenders = [each for each in study.contenders if _can_run(study, each, result)]
    runner = _Runner(progress)
    entries = [(name, each) for each in contenders for name in trials]
    forecasts: dict[str, dict[Contender, list[Forecasts]]] = {name: {} for name in trials}
    failures: dict[str, dict[Contender, str]] = {}
    # These matrices are too small for threads to pay.
    with threadpool_limits(1):
        for done, (name, contender) in enumerate(entries):
            progress("comparing", done, len(entries))
            try:
                forecasts[name][contender] = [
                    runner.forecasts(contender, trials[name], seed) for seed in contender.seeds
                ]
            except UsageError as error:
                failures.setdefault(name, {})[contender] = str(error)
    progress("comparing", len(entries), len(entries))

    # Every row must have the same plants: leave out plants if some remain, and otherwise rows.
    for name, reasons in failures.items():
        if len(failures) < len(trials):
            contender, reason = next(iter(reasons.items()))
            result.warnings.append(f"{name} is left out, since {contender.name} cannot learn it: {reason}")
            del forecasts[name]
        else:
            result.skipped |= reasons
    if running := [each for each in contenders if each not in result.skipped]:
        add_rows(result, running, forecasts, {name: trials[name].whole.timed for name in forecasts})
    return result


class _Runner:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._fitters: dict[tuple[tuple[str, ...], int], tuple[Fitter, float]] = {}

    def forecasts(self, contender: Contender, trial: _Trial, seed: int) -> Forecasts:
        targets = tuple(trial.whole.series)
        forecaster: Forecaster
        if contender.features == "history":
            fit, shared_s = self._history_fitter(targets, seed)
            started = time.thread_time() - shared_s
            forecaster, trials, history = fit([trial.known]), 0, tuple[float, ...]()
        else:
            started = time.thread_time()
            forecaster, tuning = fit_soft_sensor([trial.known], targets, contender.method, seed)
            trials, history = tuning.trials, tuning.history
        trained = time.thread_time()
        curves = replayed(forecaster, trial.whole, 1, since=trial.tested[0])
        if not curves:
            raise UsageError("the readings that are held out have nothing to score")
        predict_s = (time.thread_time() - trained) / sum(map(len, curves.values()))
        cost = Cost(trained - started, predict_s, trials, history)
        return Forecasts({target: curve.at(trial.tested) for target, curve in curves.items()}, cost)

    def _history_fitter(self, targets: tuple[str, ...], seed: int) -> tuple[Fitter, float]:
        """Its simulated stage serves every plant, and its time is charged to each."""
        if (targets, seed) not in self._fitters:
            started = time.thread_time()
            fitter = history_fitter(targets, FULL_EFFORT, seed, self._progress)
            self._fitters[targets, seed] = fitter, time.thread_time() - started
        return self._fitters[targets, seed]


def _can_run(study: Study, contender: Contender, result: ComparisonResult) -> bool:
    if contender.features == "history":
        if not suits_history(contender.method):
            result.skipped[contender] = "history forecasts take only the learner bp with the tuner none"
        elif study.optimistic:
            result.skipped[contender] = "it forecasts from history, which a split at random breaks up"
    return contender not in result.skipped


def _trial(study: Study, plant: Plant) -> _Trial:
    if not study.optimistic:
        split = last_quarter(plant)
        return _Trial(plant, plant.before(split), plant.times[split:])
    paper = study.domain.comparison.split
    measured = functools.reduce(np.union1d, [series.times for series in plant.series.values()])
    rows = np.random.default_rng(study.seed).permutation(
        np.searchsorted(plant.times, measured[-paper.size :])
    )
    tested, known = (np.sort(side) for side in np.split(rows, [max(1, round(paper.test_share * len(rows)))]))
    columns = {name: values[known] for name, values in plant.columns.items()}
    part = with_targets(
        dataclasses.replace(plant, times=plant.times[known], columns=columns), list(plant.series)
    )
    return _Trial(plant, part, plant.times[tested])


def _method(study: Study) -> str:
    if not study.optimistic:
        return "trained on each plant's first three quarters, scored on the last quarter in time order"
    split = study.domain.comparison.split
    return (
        f"each plant's latest {split.size} readings split "
        f"{1 - split.test_share:.0%} to {split.test_share:.0%} at random"
    )
