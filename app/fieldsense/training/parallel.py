"""Run one function over many inputs, with progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from fieldsense.errors import UsageError
from fieldsense.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Threads by default: decoders, BLAS and the encoders release the GIL, and a kill leaves no orphans."""

    jobs: int | None = None
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise UsageError(f"jobs must be 1 or more, or -1 for every core, not {self.jobs}")

    def map(self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Result] = []
        self.progress(stage, 0, len(items))
        with threadpool_limits(1):
            run = Parallel(n_jobs=self.jobs or -1, prefer="threads", return_as="generator")
            for result in run(delayed(work)(item) for item in items):
                results.append(result)
                self.progress(stage, len(results), len(items))
        return results
