"""Heavy work runs on threads, behind a bounded queue, and stops when its client hangs up."""

import asyncio
import contextvars
import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import TypeVar

from prometheus_client import Gauge
from starlette.requests import ClientDisconnect, Request

from fieldsense.cancellation import stop_signal
from fieldsense.errors import UnavailableError

Result = TypeVar("Result")

_TRIM_EVERY_S = 5
# mallopt's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD: room for the working arrays of a usual upload.
_MALLOC_THRESHOLDS = {-1: 16 << 20, -3: 8 << 20}


class BoundedExecutor:
    """Runs `threads` jobs at once, lets `queue` more wait, and refuses the rest with a 503."""

    def __init__(self, name: str, *, threads: int, queue: int, gauge: Callable[[str], Gauge]) -> None:
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix=name, initializer=_schedule_as_batch)
        self.close = self._executor.shutdown
        self._room = threads + queue
        self._jobs = self.finished = 0
        self._gauge = gauge(name)

    def check_room(self) -> None:
        if self._jobs >= self._room:
            raise UnavailableError("the service is busy; try again in a moment", "busy")

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """Return `work()`. Any body must have been read. On return, `work` no longer touches its files."""
        self.check_room()
        stop, context = Event(), contextvars.copy_context()
        context.run(stop_signal.set, stop)
        job = self._executor.submit(context.run, work)
        result = asyncio.wrap_future(job)
        hang_up = asyncio.ensure_future(_hang_up(request))
        self._count(+1)
        try:
            await asyncio.wait((result, hang_up), return_when=asyncio.FIRST_COMPLETED)
            if result.done():
                return result.result()
            raise ClientDisconnect
        finally:
            hang_up.cancel()
            stop.set()
            job.cancel()
            if not result.done():
                await asyncio.gather(result, return_exceptions=True)
            self._count(-1)
            self.finished += 1
            # A failure's traceback holds this frame, and with these the cycle would keep the input in memory.
            del job, result

    def _count(self, change: int) -> None:
        self._jobs += change
        self._gauge.set(self._jobs)


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _schedule_as_batch() -> None:
    """Keep this thread's share of the processor, but never push the event loop off a core on waking."""
    if sys.platform == "linux":
        # A sandbox may forbid it.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


async def trim_memory_after_work(executors: Sequence[BoundedExecutor]) -> None:
    """Give freed memory back to the system. glibc would keep each thread's peak for good."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return
    # Between trims, keep what is freed. Faulting it in again costs a quarter of a small upload.
    for option, size in _MALLOC_THRESHOLDS.items():
        libc.mallopt(option, size)
    trimmed_at = 0
    while True:
        await asyncio.sleep(_TRIM_EVERY_S)
        if (finished := sum(executor.finished for executor in executors)) > trimmed_at:
            trimmed_at = finished
            await asyncio.to_thread(libc.malloc_trim, 0)
