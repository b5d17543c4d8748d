"""Work on a Dask cluster."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from distributed import Client, KilledWorker, as_completed

from fieldsense.errors import UnavailableError

_CONNECT_S = 10
_FIRST_WORKER_S = 120


def run_on_cluster(
    address: str, work: Callable[[Any], Any], items: Sequence[Any], ordered: bool
) -> Iterator[Any]:
    """Yield `work(item)` for each item. Workers need this release, and the inputs at the same paths."""
    try:
        client: Any = Client(address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"no Dask scheduler answers at {address!r} ({error}); give one such as tcp://HOST:8786"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise UnavailableError(
                f"the scheduler had no worker for {_FIRST_WORKER_S} s: start one with `dask worker {address}`"
            ) from None
        # Scattered data is lost with the worker that holds it, whereas a task's result can be made again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
            futures = client.map(_apply, list(map(cloudpickle.dumps, items)), work=shared, pure=False)
        try:
            for future in futures if ordered else as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
                yield future.result()
                future.release()
        except (KilledWorker, CancelledError) as error:
            raise UnavailableError(f"the Dask cluster could not finish the work: {error}") from None


def _apply(item: bytes, work: Callable[[Any], Any]) -> Any:
    return work(pickle.loads(item))
