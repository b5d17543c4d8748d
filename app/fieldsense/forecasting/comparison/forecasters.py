"""Compare forecasters: each plant gets its own models, and all are scored on the same readings."""

import dataclasses
import functools
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.backtest import BacktestCurve
from fieldsense.forecasting.forecaster import Forecaster
from fieldsense.forecasting.options import PlantOptions
from fieldsense.forecasting.plants.plant import Plant, with_targets
from fieldsense.forecasting.training.evaluation import Fitter, curve_lists, last_quarter, replayed
from fieldsense.forecasting.training.sensors import fit_soft_sensor
from fieldsense.forecasting.training.trainer import FULL_EFFORT, history_fitter, read_plants, suits_history
from fieldsense.progress import Progress
from fieldsense.training.comparison.results import ComparisonResult, Cost, Row, ScoredRow, significant, spent
from fieldsense.training.comparison.significance import Tally, mean_ratio, ratio_interval
from fieldsense.training.comparison.study import Contender, Study

# Neighbouring errors go together, so stretches of time stand in for groups.
_BLOCKS = 10
_PERSISTENCE = {
    "name": "persistence",
    "role": "baseline",
    "features": "last-reading",
    "learner": "persistence",
    "tuner": "none",
}

Case: TypeAlias = tuple[str, str]
"""A plant and a target."""


class Forecasts(NamedTuple):
    """Of one fit, by target."""

    curves: dict[str, BacktestCurve]
    cost: Cost


class _Trial(NamedTuple):
    """A plant, the part of it that is learnt from, and the times that are scored."""

    whole: Plant
    known: Plant
    tested: Integers


def compare_forecasters(
    study: Study, tables: Sequence[Path], options: PlantOptions, progress: Progress
) -> ComparisonResult:
    plants, _, warnings = read_plants(tables, options)
    result = ComparisonResult(study=study, method=_method(study), warnings=warnings)
    trials = {name: _trial(study, plant) for name, plant in plants.items()}
    contenders = [each for each in study.contenders if _can_run(study, each, result)]

    @functools.cache
    def fitter(targets: tuple[str, ...], seed: int) -> tuple[Fitter, float]:
        """Its simulated stage serves every plant, and its time is charged to each."""
        started = time.thread_time()
        return history_fitter(targets, FULL_EFFORT, seed, progress), time.thread_time() - started

    entries = [(name, each) for each in contenders for name in trials]
    forecasts: dict[str, dict[Contender, list[Forecasts]]] = {name: {} for name in trials}
    failures: dict[str, dict[Contender, str]] = {}
    for done, (name, contender) in enumerate(entries):
        progress("comparing", done, len(entries))
        try:
            forecasts[name][contender] = [
                _run(contender, trials[name], seed, fitter) for seed in contender.seeds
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
        _add_rows(result, running, forecasts, plants)
    return result


def _run(
    contender: Contender, trial: _Trial, seed: int, fitter: Callable[..., tuple[Fitter, float]]
) -> Forecasts:
    targets = tuple(trial.whole.series)
    forecaster: Forecaster
    if contender.features == "history":
        fit, shared_s = fitter(targets, seed)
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


def _add_rows(
    result: ComparisonResult,
    contenders: Sequence[Contender],
    forecasts: Mapping[str, Mapping[Contender, list[Forecasts]]],
    plants: Mapping[str, Plant],
) -> None:
    """`forecasts` is by plant and contender, with one for each seed."""
    times = _shared_times(contenders, forecasts)
    for contender in contenders:
        runs = [
            {
                (plant, target): forecasts[plant][contender][turn].curves[target].at(scored)
                for (plant, target), scored in times.items()
            }
            for turn in range(len(contender.seeds))
        ]
        costs = [each.cost for by_contender in forecasts.values() for each in by_contender[contender]]
        result.entries.append(_entry(dict(contender.heading()), runs, costs))
        if contender.role != "baseline":
            result.curves[contender.role] = {}
            for (plant, target), curve in runs[0].items():
                result.curves[contender.role] |= curve_lists({f"{plant}: {target}": curve}, plants[plant])
    repeated = {case: dataclasses.replace(each, forecast=each.persistence) for case, each in runs[0].items()}
    result.entries.append(_entry(dict(_PERSISTENCE), [repeated], [Cost(0, 0)]))


def _shared_times(
    contenders: Sequence[Contender], forecasts: Mapping[str, Mapping[Contender, list[Forecasts]]]
) -> dict[Case, Integers]:
    """The readings that every row answered. A target that never changes gives no ratio, and is left out."""
    times = {}
    for plant, by_contender in forecasts.items():
        answers = [each.curves for contender in contenders for each in by_contender[contender]]
        for target in answers[0]:
            if all(target in curves for curves in answers):
                shared = functools.reduce(np.intersect1d, [curves[target].times for curves in answers])
                curve = answers[0][target].at(shared)
                if (curve.measured != curve.persistence).any():
                    times[plant, target] = shared
    if not times:
        raise UsageError(
            "there is nothing to score: the readings that are held out are absent or never change"
        )
    return times


def _entry(row: Row, runs: list[dict[Case, BacktestCurve]], costs: list[Cost]) -> ScoredRow:
    """`runs` has the curves of each seed."""
    first = runs[0]
    reference = np.column_stack([_squares(each, each.persistence) for each in first.values()])
    sums = np.array(
        [np.column_stack([_squares(each, each.forecast) for each in run.values()]) for run in runs]
    )
    tally = Tally(sums, lambda totals: mean_ratio(totals, reference.sum(axis=0)))
    errors = tally.by_group
    backtest = [
        {
            "plant": plant,
            "target": target,
            "points": len(curve),
            "rmse": significant(np.sqrt(own / len(curve)), 4),
            "persistence_rmse": significant(np.sqrt(theirs / len(curve)), 4),
            "ratio": significant(np.sqrt(own / theirs), 4),
            "worst_relative_error": significant(np.mean([_worst_error(run[plant, target]) for run in runs])),
        }
        for ((plant, target), curve), own, theirs in zip(
            first.items(), errors.sum(axis=0), reference.sum(axis=0), strict=True
        )
    ]
    figures = {
        "ratio": significant(tally.score, 4),
        "interval": [significant(bound, 4) for bound in ratio_interval(errors, reference)],
        "ratio_by_seed": [significant(ratio, 4) for ratio in tally.by_seed],
        "seeds": len(runs),
        "backtest": backtest,
    }
    return ScoredRow(row | figures | spent(costs), tally)


def _squares(curve: BacktestCurve, guesses: Floats) -> Floats:
    """The squared errors, summed over each stretch of time."""
    blocks = np.arange(len(curve)) * _BLOCKS // len(curve)
    return np.asarray(np.bincount(blocks, (guesses - curve.measured) ** 2, _BLOCKS))


def _worst_error(curve: BacktestCurve) -> float:
    """As a share of the reading, among readings above zero."""
    above = curve.measured > 0
    return float(np.max(np.abs(curve.forecast - curve.measured)[above] / curve.measured[above], initial=0))
