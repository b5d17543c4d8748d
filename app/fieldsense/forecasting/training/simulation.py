"""Made-up effluent series. A handful of real plants cannot show a network every way that a series behaves."""

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.forecasting.history.features import decayed_sum, lagged
from fieldsense.media.tables.readings import DAY_S

_STEPS_S = (600, 3600, 3600, 7200, DAY_S, DAY_S, DAY_S, 7 * DAY_S)
_SETTLING = 200


def simulated_series(random: np.random.Generator, length: int) -> tuple[Integers, Floats, int]:
    """Times, readings and their step: a process with drift, cycles and upsets, seen through an analyser."""
    step_s = int(random.choice(_STEPS_S))
    times = np.arange(length) * step_s
    readings = _analysed(random, _process(random, times, step_s), step_s)
    kept = random.random(length) >= (random.uniform(0, 0.5) if random.random() < 0.15 else 0)
    kept[:2] = True
    return times[kept], readings[kept], step_s


def _between(random: np.random.Generator, low: float, high: float) -> float:
    """Uniform on a logarithmic scale."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _mixed(inflow: Floats, span: float, tanks: int) -> Floats:
    """What leaves stirred tanks in series."""
    for _ in range(tanks):
        inflow = decayed_sum(inflow, span)
    return inflow


def _autoregressive(random: np.random.Generator, length: int, span: float, tanks: int = 1) -> Floats:
    path = _mixed(random.standard_t(random.choice([3, 6, 30]), length + _SETTLING), span, tanks)
    return path[_SETTLING:] / float(path.std())


def _process(random: np.random.Generator, times: Integers, step_s: int) -> Floats:
    length = len(times)
    drift = _autoregressive(random, length, _between(random, 10, 200))
    swings = _autoregressive(random, length, _between(random, 1.2, 8), int(random.integers(1, 3)))
    logs = _between(random, 0.1, 1) * drift + _between(random, 0.1, 1) * swings
    if step_s <= DAY_S and random.random() < (0.6 if step_s < DAY_S else 0.3):
        angle = 2 * np.pi * times / (DAY_S if step_s < DAY_S else 7 * DAY_S)
        cycle = sum(random.normal() / k * np.cos(k * angle + random.uniform(0, 2 * np.pi)) for k in (1, 2, 3))
        logs += _between(random, 0.1, 1) * cycle * (1 + 0.3 * _autoregressive(random, length, 50))
    levels: Floats = np.exp((logs - logs.mean()) / logs.std() * _between(random, 0.1, 0.9))
    if random.random() < 0.5:
        shocks = (random.random(length) < _between(random, 0.005, 0.05)) * random.exponential(1, length)
        upsets = _mixed(shocks, _between(random, 1.1, 5), int(random.integers(1, 4)))
        levels += upsets / (upsets.max() + 1e-9) * _between(random, 1, 25)
    return levels


def _analysed(random: np.random.Generator, levels: Floats, step_s: int) -> Floats:
    length = len(levels)
    noise = np.diff(np.log(levels)).std() * _between(random, 0.05, 1.5)
    readings: Floats = levels * np.exp(random.normal(0, noise, length))
    if random.random() < 0.4:
        wild = random.random(length) < _between(random, 0.003, 0.03)
        readings[wild] *= np.exp(random.normal(0, 0.8, int(wild.sum())))
    if random.random() < 0.06:
        readings[random.integers(length) :] *= _between(random, 0.05, 20)  # A repair, or a new process.
    if step_s < DAY_S and random.random() < 0.4:
        hold = random.choice([2, 2, 3, 4, 6, 12])
        readings = readings[np.arange(length) // hold * hold]
        if random.random() < 0.5:
            share = random.random()  # The logger averages over a step in which the analyser updates.
            readings = share * readings + (1 - share) * lagged(readings, 1)
    if random.random() < 0.3:
        resolution = readings.std() * _between(random, 0.05, 0.4) + 1e-9
        readings = np.ceil(readings / resolution) * resolution
    return readings
