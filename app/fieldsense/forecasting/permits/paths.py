"""Sample paths: possible futures in which each step keeps its own distribution, and neighbours go together.

They are joined by a Gaussian copula. Its correlations are those that remain, given the latest readings, in a
process that forgets at the rates which fit the plant's own variogram.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.forecasting.distribution import Distribution

PATHS = 2000
_MEMORIES = np.array([0.01, 2, 8, 32, 256])
"""In steps. The first is noise, and the last is drift."""
_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 72, 96])
_FITTED_READINGS, _GIVEN_READINGS = 1000, 24
_PRIOR_READINGS = 30
_SHARED_ERROR = 0.4
"""Of all but the noise, the share that every step has in common: a real forecast also errs as a whole."""
_SCORES = np.linspace(-4, 4, 801)
_NORMAL_CDF = np.array(list(map(NormalDist().cdf, _SCORES.tolist())))


def sample_paths(distribution: Distribution, leads: Floats, past: Floats) -> Floats:
    """Shape (leads, PATHS). `leads` rise, and count steps from the last of the readings `past`."""
    weights = _memory_weights(past[-_FITTED_READINGS:])
    given = min(len(past), _GIVEN_READINGS)
    steps = np.concatenate([np.arange(1 - given, 1), leads])
    apart = np.abs(steps[:, None] - steps)
    # Numbers that underflow are slow to compute with.
    covariance = np.exp(np.maximum(apart[..., None] / -_MEMORIES, -40)) @ weights
    # The lower right of a Cholesky factor is the factor of the covariance given what comes before.
    factor = np.linalg.cholesky(covariance + 1e-6 * np.eye(len(steps)))[given:, given:]
    shared = _SHARED_ERROR * (1 - min(weights[0], 1))
    factor *= np.sqrt(1 - shared) / np.linalg.norm(factor, axis=1, keepdims=True)
    mixing = np.column_stack([np.full(len(leads), np.sqrt(shared)), factor]).astype(np.float32)
    # Each step's value is looked up at the nearest of `_SCORES`, which is far quicker than interpolating.
    middle = len(_SCORES) // 2
    scores = mixing @ _draws(len(leads) + 1)
    offsets = np.rint(scores * np.float32(middle / _SCORES[-1])).clip(-middle, middle).astype(np.intp)
    knots = np.interp(distribution.chances, _NORMAL_CDF, _SCORES)
    tables = [np.interp(_SCORES, *row) for row in zip(knots, distribution.bounds, strict=True)]
    middles = middle + len(_SCORES) * np.arange(len(leads))[:, None]
    # Mirrored draws halve the noise.
    return np.maximum(tables, 0).take(np.hstack([middles + offsets, middles - offsets]))


def _draws(count: int) -> Floats:
    return _drawn(1 << count.bit_length())[:count]


@lru_cache(maxsize=4)
def _drawn(count: int) -> Floats:
    """One seed, so that the same request gets the same answer. A longer draw begins with a shorter one."""
    return np.random.default_rng(0).standard_normal((count, PATHS // 2)).astype(np.float32)


def _memory_weights(values: Floats) -> Floats:
    """How much of the variance forgets at each of `_MEMORIES`. Ranks keep a spike from deciding it."""
    ranks = np.searchsorted(np.sort(values), values) / len(values)
    lags = _LAGS[: np.searchsorted(_LAGS, len(values) / 3)]
    weights = np.full(len(_MEMORIES), 1 / len(_MEMORIES))
    variogram = np.array([np.mean((ranks[lag:] - ranks[:-lag]) ** 2) for lag in lags])
    if not len(lags) or not variogram.all():
        return weights
    shapes = (1 - np.exp(-lags[:, None] / _MEMORIES)) / variogram[:, None]
    used = np.ones(len(_MEMORIES), bool)
    # Least squares on relative errors. A memory whose weight comes out negative is dropped.
    while (solution := np.linalg.lstsq(shapes[:, used], np.ones(len(lags)), rcond=1e-2)[0]).min() < 0:
        used[np.flatnonzero(used)[solution.argmin()]] = False
    fitted = np.zeros(len(_MEMORIES))
    fitted[used] = solution
    share = len(values) / (len(values) + _PRIOR_READINGS)
    return np.asarray(share * fitted / fitted.sum() + (1 - share) * weights)
