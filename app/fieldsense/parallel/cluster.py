"""Work on a Dask cluster, through joblib's backend for it."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]
from distributed import Client
from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from fieldsense.errors import UnavailableError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 10
_FIRST_WORKER_S = 120


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of a single worker, joblib would do the work here and not there.
        return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        # joblib calls back only with a result, and would wait for ever on a task that Dask has given up.
        pending: Future[Any] = super().submit(func, callback)
        pending.add_done_callback(lambda done: callback(done.exception()) if done.exception() else None)
        return pending

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, BaseException):
            raise UnavailableError(f"the Dask cluster could not finish the work: {out}")
        return super().retrieve_result_callback(out)


def run_on_cluster(
    address: str, work: Callable[[Item], Result], items: Sequence[Item], return_as: str
) -> Iterator[Result]:
    """Workers need this release of fieldsense, and the inputs at the same paths."""
    with _connected(address) as client:
        # joblib would scatter large arguments, which are then lost with the worker that holds them. It
        # leaves bytes alone, and the result of a task can be made again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
        run = Parallel(-1, backend=_Backend(client=client), return_as=return_as)
        yield from run(delayed(_apply)(shared, cloudpickle.dumps(item)) for item in items)


def _connected(address: str) -> Any:
    try:
        client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"no Dask scheduler answers at {address!r} ({error}); give one such as tcp://HOST:8786"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
    except TimeoutError:
        client.close()
        raise UnavailableError(
            f"the scheduler has had no worker for {_FIRST_WORKER_S} s: start one with `dask worker {address}`"
        ) from None
    return client


def _apply(work: Callable[[Any], Result], item: bytes) -> Result:
    return work(pickle.loads(item))
