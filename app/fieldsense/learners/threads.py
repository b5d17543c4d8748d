"""NumPy's and SciPy's wheels each carry a BLAS, and the idle threads of one spin while the other works."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController


@contextmanager
def scipy_threads_only() -> Iterator[None]:
    """For loops that call both in turn, which would otherwise take up to five times as long."""
    with _numpys_own().limit(limits=1):
        yield


@cache
def _numpys_own() -> ThreadpoolController:
    """A wheel keeps it in `numpy.libs` or within `numpy`. Where the two share a BLAS, there is none."""
    pools, home = ThreadpoolController(), str(Path(np.__file__).parent.resolve())
    return pools.select(
        filepath=[each["filepath"] for each in pools.info() if each["filepath"].startswith(home)]
    )
