"""The models being served, kept in step with their folders."""

import asyncio
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from fieldsense.errors import FieldsenseError, NotFoundError, UnavailableError, UsageError
from fieldsense.features.backbones.birdnet_files import birdnet_folder
from fieldsense.model import birdnet
from fieldsense.model.loading import load, model_files, shipped_folder
from fieldsense.model.model import Model
from fieldsense.service.logs import log
from fieldsense.service.settings import Settings

_POLL_S = 1
_RETRY_PREPARING_S = 30

_Stamp: TypeAlias = tuple[Path, int, int, int]


class Registry:
    """A later folder's model hides an earlier one's of the same name."""

    def __init__(self, folders: Sequence[Path], *, with_birdnet: bool) -> None:
        self._folders, self._with_birdnet = folders, with_birdnet
        self._stamps: dict[str, _Stamp | None] = {}
        self._preparations: dict[str, _Preparation] = {}
        self.models: dict[str, Model] = {}
        self.failures: dict[str, str] = {}

    @classmethod
    def opened(cls, settings: Settings) -> "Registry":
        """Raises UsageError, naming any bad files, if there is nothing to serve."""
        if settings.models is not None and not settings.models.is_dir():
            raise UsageError(f"there is no folder of models {settings.models}")
        folders = [shipped_folder()] if settings.models is None or settings.with_shipped else []
        registry = cls(
            [*folders, settings.models] if settings.models else folders,
            with_birdnet=bool(folders or settings.birdnet),
        )
        registry.refresh()
        if not registry.models:
            reasons = "; ".join(registry.failures.values()) or "it has no .safetensors file"
            raise UsageError(f"no model can be served from {registry._folders[-1]}: {reasons}")
        return registry

    def get(self, name: str) -> Model:
        if (model := self.models.get(name)) is None:
            if name in self.failures:
                raise UnavailableError(f"the file of the model {name} cannot be loaded; the log says why")
            if name == birdnet.NAME and self._with_birdnet:
                raise UnavailableError(
                    "BirdNET is not installed: run `fieldsense fetch birdnet` on the server"
                )
            raise NotFoundError(
                f"there is no model {name!r}; choose from {', '.join(self.models)}", "model_not_found"
            )
        return model

    async def prepared(self, name: str) -> Model:
        """The model, with its encoder open. That happens on first use, so that start-up stays quick."""
        model = self.get(name)
        preparation = self._preparations.get(name)
        if preparation is None or preparation.model is not model or preparation.due_for_retry():
            preparation = self._preparations[name] = _Preparation(model)
        if not preparation.task.done():
            # Shielded, so that one client's hanging up does not cancel it for the rest.
            await asyncio.shield(preparation.task)
        if remedy := preparation.task.result():
            raise UnavailableError(remedy)
        return model

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        """Load new and changed files. Requests keep the old dictionary until the new one is whole."""
        paths = {name: path for folder in self._folders for name, path in model_files(folder).items()}
        if self._with_birdnet and birdnet_folder().is_dir():
            paths.setdefault(birdnet.NAME, birdnet_folder())
        stamps = {name: _stamp(path) for name, path in paths.items()}
        models, failures = dict(self.models), dict(self.failures)
        for name, stamp in stamps.items():
            if stamp is not None and stamp != self._stamps.get(name):
                try:
                    models[name] = _opened(paths[name], replacing=name in self._preparations)
                except FieldsenseError as error:
                    failures[name] = str(error)
                    log(logging.ERROR, "model file refused", model=name, reason=str(error))
                else:
                    failures.pop(name, None)
                    log(logging.INFO, "model loaded", model=name, version=models[name].version)
        for name, stamp in self._stamps.items():
            # Some tools delete a file before they write its successor, so wait for a second look.
            if name not in stamps and stamp is not None:
                stamps[name] = None
            elif name not in stamps:
                failures.pop(name, None)
                self._preparations.pop(name, None)
                if models.pop(name, None):
                    log(logging.INFO, "model removed", model=name)
        self.models, self.failures, self._stamps = dict(sorted(models.items())), failures, stamps


class _Preparation:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._ended_at = float("inf")
        self.task = asyncio.create_task(asyncio.to_thread(self._remedy))

    def due_for_retry(self) -> bool:
        return time.monotonic() - self._ended_at > _RETRY_PREPARING_S

    def _remedy(self) -> str | None:
        try:
            self.model.predictor.prepare()
        except UnavailableError as error:
            self._ended_at = time.monotonic()
            log(logging.ERROR, "model unavailable", model=self.model.name, reason=str(error))
            return str(error)
        return None


def _opened(path: Path, *, replacing: bool) -> Model:
    model = load(birdnet.NAME if path == birdnet_folder() else path)
    if replacing:
        # The old model is in use, and stays until its successor can answer.
        model.predictor.prepare()
    return model


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_ino, status.st_size, status.st_ctime_ns
