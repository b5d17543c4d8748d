"""Working through many rows in bounded memory."""

from collections.abc import Callable

import numpy as np

from fieldsense.arrays import Floats

_CHUNK_CELLS = 4_000_000


def chunks(count: int, width: int) -> list[slice]:
    """Slices of `count` rows, each small enough when a row takes `width` numbers of working space."""
    step = max(1, _CHUNK_CELLS // max(1, width))
    return [slice(start, start + step) for start in range(0, max(1, count), step)]


def in_chunks(function: Callable[[Floats], Floats], rows: Floats, width: int) -> Floats:
    """`function(rows)`, for a function that treats each row on its own."""
    if len(rows) * width <= _CHUNK_CELLS:
        return function(rows)
    return np.concatenate([function(rows[chunk]) for chunk in chunks(len(rows), width)])
