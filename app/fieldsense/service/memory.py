"""Give freed memory back to the system. glibc would keep each thread's peak for good."""

import asyncio
import ctypes
import sys
from collections.abc import Sequence

from fieldsense.service.lanes import Lane

_EVERY_S = 5
# mallopt's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD: room for the working arrays of a usual upload.
_THRESHOLDS = {-1: 16 << 20, -3: 8 << 20}


async def trim_after_work(lanes: Sequence[Lane]) -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim:
        # Between trims, keep what is freed. Faulting it in again costs a quarter of a small upload.
        for option, size in _THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(option, size)
    trimmed_at = 0
    while trim:
        await asyncio.sleep(_EVERY_S)
        if (finished := sum(lane.finished for lane in lanes)) > trimmed_at:
            trimmed_at = finished
            await asyncio.to_thread(trim, 0)
