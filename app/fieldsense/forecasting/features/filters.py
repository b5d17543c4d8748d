"""Running statistics of a series. Row i of each result depends on rows 0 to i alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldsense.arrays import Floats


def decayed_sum(rows: Floats, span: float) -> Floats:
    """`total = row + (1 - 1/span) * total` down the first axis, in log2(rows) passes that double in reach."""
    total = np.array(rows, float)
    reach, decay = 1, 1 - 1 / span
    while reach < len(total) and decay > 1e-12:
        total[reach:] += decay * total[:-reach]
        reach, decay = 2 * reach, decay * decay
    return total


def running_mean(rows: Floats, span: float) -> Floats:
    """The exponentially weighted mean, without a pull to zero at the start."""
    weight = span * (1 - (1 - 1 / span) ** np.arange(1, len(rows) + 1))
    return (decayed_sum(rows, span).T / weight).T


def lagged(values: Floats, by: int) -> Floats:
    """The value `by` rows earlier, or the first value."""
    return values[np.maximum(np.arange(len(values)) - by, 0)]


def sorted_windows(values: Floats, width: int) -> Floats:
    """Shape (rows, width): the latest `width` values in rising order. The first value fills the start."""
    return np.sort(sliding_window_view(np.concatenate([np.full(width - 1, values[0]), values]), width))
