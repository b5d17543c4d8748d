"""Opening a model's encoder, which may take a download. It happens on first use, so start-up stays quick."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from fieldsense.errors import UnavailableError
from fieldsense.model.model import Model
from fieldsense.service.logs import log, logger

RETRY_S = 10


class Preparation:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._failed_at = float("inf")
        # A thread of its own: in a shared pool, downloads would hold up uploads and the other models.
        thread = ThreadPoolExecutor(1, thread_name_prefix="prepare")
        self._result = asyncio.wrap_future(thread.submit(self._remedy))
        thread.shutdown(wait=False)

    def due_for_retry(self) -> bool:
        return time.monotonic() - self._failed_at > RETRY_S

    async def wait(self) -> None:
        """Raises UnavailableError with the remedy."""
        if not self._result.done():
            # Shielded, so that the end of one request does not cancel it for the rest.
            await asyncio.shield(self._result)
        if remedy := self._result.result():
            raise UnavailableError(remedy)

    def _remedy(self) -> str | None:
        try:
            self.model.predictor.prepare()
        except UnavailableError as error:
            remedy = str(error)
            log(logging.ERROR, "model unavailable", model=self.model.name, reason=remedy)
        except Exception:
            remedy = f"the model {self.model.name} cannot be prepared; the log says why"
            logger.exception("model unavailable", extra={"fields": {"model": self.model.name}})
        else:
            return None
        self._failed_at = time.monotonic()
        return remedy
