"""What the routes of one worker share."""

from threading import Lock
from typing import Any

from joblib import cpu_count
from starlette.requests import Request

from fieldsense.service.lanes import Lane
from fieldsense.service.metrics import Metrics
from fieldsense.service.registry import Registry
from fieldsense.service.settings import Settings

SERVICE = "service"
"""Its key in a request's scope."""


class Service:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.limits = settings.limits()
        self.metrics = Metrics()
        threads = settings.threads or max(1, cpu_count() // settings.workers)
        gauge = self.metrics.queue
        self.predictions = Lane("predict", threads=threads, queue=settings.queue, gauge=gauge)
        # Scans take minutes, so they wait apart and never hold up a prediction.
        self.scans = Lane("scan", threads=max(1, threads // 2), queue=settings.queue // 8, gauge=gauge)
        self.uploads: set[Any] = set()
        """Those that are arriving, waiting or being answered."""
        self.huge_input = Lock()
        """Held while an input that may take gigabytes is answered."""

    def close(self) -> None:
        self.predictions.close()
        self.scans.close()


def service_of(request: Request) -> Service:
    service: Service = request.scope[SERVICE]
    return service
