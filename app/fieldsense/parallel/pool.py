"""Where work runs, as the options `jobs` and `scheduler` choose."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from fieldsense.errors import UnavailableError, UsageError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_PARENT_POLL_S = 0.5


@dataclass(frozen=True)
class Pool:
    jobs: int | None = None
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise UsageError(f"jobs must be 1 or more, or -1 for every core, not {self.jobs}")
        if self.scheduler is not None and find_spec("distributed") is None:
            raise missing_extra("a scheduler", "dask")

    @property
    def cores(self) -> int:
        """How many of this machine's cores to use."""
        return int(cpu_count()) if self.jobs is None or self.jobs == -1 else self.jobs

    def run(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        ordered: bool = True,
        processes: bool = False,
    ) -> Iterator[Result]:
        """Results as they come. Threads start at once; `processes` take a second, and share no GIL."""
        if not items:
            return
        if self.scheduler is not None:
            from fieldsense.parallel.cluster import run_on_cluster

            yield from run_on_cluster(self.scheduler, work, items, ordered)
            return
        where: dict[str, Any] = {"backend": "threading"}
        if processes:
            where = {
                "backend": "loky",
                "max_nbytes": None,
                "initializer": _follow,
                "initargs": (os.getpid(),),
            }
        return_as = "generator" if ordered else "generator_unordered"
        run = Parallel(min(self.cores, len(items)), return_as=return_as, **where)
        try:
            with threadpool_limits(1):
                yield from run(delayed(work)(item) for item in items)
        except BrokenExecutor:
            raise UnavailableError(
                "a worker process was killed, perhaps for lack of memory: run again with fewer jobs"
            ) from None


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map` on threads, in constant memory. The caller's thread draws the items, a few ahead."""
    if threads == 1:
        yield from map(work, items)
        return
    with threadpool_limits(1), ThreadPoolExecutor(threads) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _follow(parent: int) -> None:
    """Make a worker process leave Ctrl-C to its parent, and end when the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_S)
        os._exit(1)

    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # On Windows a launcher may stand between the two.
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
