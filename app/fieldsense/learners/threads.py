"""How many threads linear algebra gets.

OpenBLAS's threads wait for each other by spinning. When other work holds one of their cores, a
factorisation takes a hundred times its usual CPU. NumPy's and SciPy's wheels also carry one OpenBLAS each,
and the idle threads of one spin while the other works. So training runs on one thread, and takes more only
for steps that gain by them, while a probe finds the cores free.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import numpy as np
from joblib import cpu_count
from scipy import linalg
from threadpoolctl import ThreadpoolController

_PROBE_S = 0.03
_FREE_SHARE = 0.85
_TRUSTED_S = {True: 1.0, False: 5.0}
"""How long a probe's finding stands. A probe of busy cores costs more, so it is repeated less often."""

_allowed: ContextVar[int] = ContextVar("allowed", default=1)
_finding = (False, 0.0)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold linear algebra to one thread, which also makes its rounding the same on every run."""
    before = max((pool["num_threads"] for pool in _blas().info()), default=1)
    token = _allowed.set(max(_allowed.get(), before if before == 1 else min(before, _cores())))
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _allowed.reset(token)


@contextmanager
def spare_cores(*, numpy: bool = False) -> Iterator[None]:
    """Within `one_thread`, give SciPy's BLAS, or NumPy's, its threads back if their cores are free."""
    threads = _allowed.get()
    if threads == 1 or not _are_free(threads):
        yield
        return
    with _pools(numpy).limit(limits=threads):
        yield


def _are_free(threads: int) -> bool:
    """Whether threaded factorisations get nearly all of that many cores' time."""
    global _finding
    if time.monotonic() >= _finding[1]:
        matrix, wall, cpu = np.eye(400), time.perf_counter(), time.process_time()
        with _pools(False).limit(limits=threads):
            while time.perf_counter() - wall < _PROBE_S:
                linalg.cho_factor(matrix, check_finite=False)
        free = time.process_time() - cpu > _FREE_SHARE * threads * (time.perf_counter() - wall)
        _finding = (free, time.monotonic() + _TRUSTED_S[free])
    return _finding[0]


@cache
def _cores() -> int:
    """OpenBLAS knows nothing of a container's CPU quota, and joblib does."""
    return int(cpu_count())


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pools(numpy: bool) -> ThreadpoolController:
    """NumPy's wheel keeps its BLAS in `numpy.libs` or within `numpy`. Elsewhere the two share one."""
    home, paths = str(Path(np.__file__).parent.resolve()), [pool["filepath"] for pool in _blas().info()]
    return _blas().select(filepath=[path for path in paths if path.startswith(home) == numpy] or paths)
