"""What the routes of one worker share."""

from dataclasses import replace
from threading import Lock
from typing import Any

from joblib import cpu_count
from starlette.requests import Request

from fieldsense.model.model import Model
from fieldsense.projects.workspace import Workspace
from fieldsense.service.executor import BoundedExecutor
from fieldsense.service.metrics import Metrics
from fieldsense.service.registry import Registry
from fieldsense.service.settings import Settings

SERVICE = "service"
"""Its key in a request's scope."""


class Service:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.limits = settings.limits()
        self.scan_limits = replace(self.limits, max_audio_seconds=settings.max_scan_seconds)
        self.metrics = Metrics()
        threads = settings.threads or max(1, cpu_count() // settings.workers)
        gauge = self.metrics.queue
        self.predictions = BoundedExecutor("predict", threads=threads, queue=settings.queue, gauge=gauge)
        # Scans take minutes, so they have their own queue and never hold up a prediction.
        self.scans = BoundedExecutor(
            "scan", threads=max(1, threads // 2), queue=settings.queue // 8, gauge=gauge
        )
        # Two at least, so that a review goes on while files are added.
        self.projects = BoundedExecutor("project", threads=max(2, threads), queue=settings.queue, gauge=gauge)
        self.executors = [self.predictions, self.scans, self.projects]
        self.workspace = Workspace(
            settings.workspace_folder(),
            settings.max_projects,
            settings.max_project_files,
            settings.max_workspace_bytes,
        )
        self.uploads: set[Any] = set()
        """Those that are arriving, waiting or being answered."""
        self.huge_input = Lock()
        """Held while an input that may take gigabytes is answered."""


def service_of(request: Request) -> Service:
    service: Service = request.scope[SERVICE]
    return service


async def model_for(request: Request, name: str) -> Model:
    """The model that the path names, ready to answer."""
    model = await service_of(request).registry.prepared(name)
    request.scope["model"] = model.name
    return model
