"""Local maxima of sampled curves, placed between the samples."""

import numpy as np

from fieldsense.arrays import Floats, Integers


def peaks_above(curves: Floats, lowest: float) -> tuple[Integers, Floats, Floats]:
    """The row, fractional column and height of each peak of `curves` (rows, columns), in reading order."""
    inner = curves[:, 1:-1]
    is_peak = (inner > lowest) & (inner > curves[:, :-2]) & (inner >= curves[:, 2:])
    rows, columns = np.divmod(np.flatnonzero(is_peak), inner.shape[1])
    top = inner[rows, columns]
    rise, fall = top - curves[rows, columns], top - curves[rows, columns + 2]
    # The vertex of the parabola through the three samples.
    shift = 0.5 * (rise - fall) / (rise + fall)
    return rows, columns + 1 + shift, top + 0.25 * (rise - fall) * shift


def places_in_row(rows: Integers) -> Integers:
    """For sorted row numbers, each entry's place within its row, from 0."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows)
