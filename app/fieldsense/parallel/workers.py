"""Run one function over many inputs, with progress."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fieldsense.parallel import Pool
from fieldsense.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Threads, since decoders, BLAS and the encoders release the GIL; or a Dask scheduler's workers."""

    def __init__(
        self, jobs: int | None = None, progress: Progress = no_progress, scheduler: str | None = None
    ) -> None:
        self.jobs, self.progress = jobs, progress
        self.pool = Pool(jobs, scheduler)

    def map(self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        self.progress(stage, 0, len(items))
        for result in self.pool.run(work, items):
            results.append(result)
            self.progress(stage, len(results), len(items))
        return results
