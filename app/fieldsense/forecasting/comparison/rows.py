"""From each method's forecasts to its row, with persistence as the yardstick."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.errors import UsageError
from fieldsense.forecasting.backtest import BacktestCurve
from fieldsense.forecasting.training.evaluation import curve_lists
from fieldsense.training.comparison.results import ComparisonResult, Cost, Row, ScoredRow, significant, spent
from fieldsense.training.comparison.significance import Tally, mean_ratio, ratio_interval
from fieldsense.training.comparison.study import Contender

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


def add_rows(
    result: ComparisonResult,
    contenders: Sequence[Contender],
    forecasts: Mapping[str, Mapping[Contender, list[Forecasts]]],
    timed: Mapping[str, bool],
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
                result.curves[contender.role] |= curve_lists({f"{plant}: {target}": curve}, timed[plant])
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
