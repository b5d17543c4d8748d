"""Intervals and paired tests that count groups, since the files of one group rise and fall together."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from fieldsense.arrays import Floats

LEVEL = 0.05
_SWAPS = 3999
_SWAPS_AT_ONCE = 129


@dataclass(frozen=True)
class Tally:
    """`sums` is (seeds, groups, cases). `figure` turns totals over the groups, (..., cases), into a score."""

    sums: Floats
    figure: Callable[[Floats], Floats]

    @property
    def by_group(self) -> Floats:
        return np.asarray(self.sums.mean(axis=0))

    @property
    def by_seed(self) -> Floats:
        return self.figure(self.sums.sum(axis=1))

    @property
    def score(self) -> float:
        return float(self.figure(self.by_group.sum(axis=0)))

    @property
    def seed_variance(self) -> float:
        """Of the mean over the seeds."""
        return float(self.by_seed.var(ddof=1) / len(self.sums)) if len(self.sums) > 1 else 0.0


def p_value(first: Tally, second: Tally) -> float:
    """How often the gap is as wide when the two rows swap their results on a random half of the groups."""
    ours, theirs = first.by_group, second.by_group
    differences = (theirs - ours)[(theirs != ours).any(axis=1)]
    rng = np.random.default_rng(0)
    swaps = (rng.random((_SWAPS_AT_ONCE, len(differences))) < 0.5 for _ in range(_SWAPS // _SWAPS_AT_ONCE))
    moved = np.concatenate([swapped @ differences for swapped in swaps])
    gaps = np.abs(first.figure(ours.sum(axis=0) + moved) - first.figure(theirs.sum(axis=0) - moved))
    return float((1 + np.sum(gaps >= abs(first.score - second.score) - 1e-9)) / (1 + len(gaps)))


def beyond_seed_noise(first: Tally, second: Tally) -> bool:
    """A lucky seed lifts every group at once, which the swaps cannot see."""
    return abs(first.score - second.score) > 2 * math.sqrt(first.seed_variance + second.seed_variance)


def accuracy_interval(right: Floats, tested: Floats) -> tuple[float, float]:
    """Wilson's interval from each group's counts, for as many independent files as the groups are worth."""
    groups, files = len(tested), float(tested.sum())
    if groups < 2:
        return 0.0, 1.0
    share = float(right.sum()) / files
    variance = groups / (groups - 1) * float(np.sum((right - share * tested) ** 2)) / files**2
    # With no scatter to go by, as when every answer is right, a group counts as one file.
    worth = min(files, share * (1 - share) / variance) if variance > 1e-15 else groups
    quantile = _quantile(groups)
    pull = quantile**2 / worth
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def ratio_interval(errors: Floats, reference: Floats) -> tuple[float, float]:
    """For the mean ratio of RMSEs, by the jackknife of its logarithm. Both are squares, (blocks, cases)."""
    blocks = len(errors)
    others = 1 - np.eye(blocks)
    without = np.log(mean_ratio(others @ errors, others @ reference) + 1e-12)
    reach = _quantile(blocks) * math.sqrt((blocks - 1) * without.var())
    ratio = float(mean_ratio(errors.sum(axis=0), reference.sum(axis=0)))
    return ratio * math.exp(-reach), ratio * math.exp(reach)


def mean_ratio(errors: Floats, reference: Floats) -> Floats:
    """The mean over the last axis of the roots of two sums of squares, one over the other."""
    return np.asarray(np.sqrt((np.maximum(errors, 0) + 1e-18) / (reference + 1e-18)).mean(axis=-1))


def _quantile(groups: int) -> float:
    return float(stats.t.ppf(1 - LEVEL / 2, groups - 1))
