"""The models being served, kept in step with their folders."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import orjson

from fieldsense.birdnet import predictor as birdnet
from fieldsense.birdnet.files import birdnet_folder, is_fetched
from fieldsense.errors import FieldsenseError, NotFoundError, UnavailableError, UsageError
from fieldsense.model.loading import load, model_files, shipped_folder
from fieldsense.model.model import Model
from fieldsense.service.logs import log, logger
from fieldsense.service.settings import Settings

RETRY_S = 10
_POLL_S = 0.5
# Some tools delete a file before they write its successor.
_REMOVAL_GRACE_S = 2.5

_Stamp: TypeAlias = tuple[Path, int, int, int]


class Preparation:
    """Opens a model's encoder, which may take a download, on its first use and not at start-up."""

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


class Registry:
    """The served models by name. The user's model hides a shipped one of the same name."""

    def __init__(self, settings: Settings) -> None:
        shipped = settings.models is None or settings.with_shipped
        self._folders = [shipped_folder()] * shipped + ([settings.models] if settings.models else [])
        self._published = settings.published_folder()
        self._refreshing = asyncio.Lock()
        self.with_birdnet = shipped or bool(settings.birdnet)
        # What was seen last under each name, and when that is due to be loaded. A missing file has no stamp.
        self._watched: dict[str, tuple[_Stamp | None, float]] = {}
        self._preparations: dict[str, Preparation] = {}
        self._paths: dict[str, Path] = {}
        self.models: dict[str, Model] = {}
        self.failures: dict[str, str] = {}
        self.refresh(settle_s=0)

    @classmethod
    def opened(cls, settings: Settings) -> "Registry":
        """Raises UsageError, naming any bad files, if there is nothing to serve."""
        if settings.models is not None and not settings.models.is_dir():
            raise UsageError(f"there is no folder of models {settings.models}")
        registry = cls(settings)
        if not registry.models:
            reasons = "; ".join(registry.failures.values()) or "it has no .safetensors file"
            raise UsageError(f"no model can be served from {registry._folders[-1]}: {reasons}")
        return registry

    def get(self, name: str) -> Model:
        if (model := self.models.get(name)) is None:
            if name in self.failures:
                raise UnavailableError(f"the file of the model {name} cannot be loaded; the log says why")
            if name == birdnet.NAME and self.with_birdnet:
                raise UnavailableError(
                    "BirdNET is not installed: run `fieldsense fetch birdnet` on the server"
                )
            raise NotFoundError(
                f"there is no model {name!r}; choose from {', '.join(self.models)}", "model_not_found"
            )
        return model

    async def prepared(self, name: str) -> Model:
        """The model, with its encoder open."""
        if name not in self.models and self._published:
            # Another worker may just have published it.
            await self.catch_up()
        model = self.get(name)
        preparation = self._preparations.get(name)
        if preparation is None or preparation.model is not model or preparation.due_for_retry():
            preparation = self._preparations[name] = Preparation(model)
        await preparation.wait()
        return model

    def hides_published(self, name: str) -> bool:
        """Whether a model of this name is served from elsewhere than the workspace."""
        return name in self.models and self._paths[name].parent != self._published

    async def catch_up(self) -> None:
        """Afterwards, what was published or withdrawn before the call is in effect in this worker."""
        async with self._refreshing:
            await asyncio.to_thread(self.refresh)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            try:
                await self.catch_up()
            except Exception:
                logger.exception("the models could not be listed")

    def refresh(self, settle_s: float = _POLL_S) -> None:
        """Load the files that are new or changed, once they have stopped changing."""
        stamps, now = self._stamps(), time.monotonic()
        for name in sorted(stamps.keys() | self._watched.keys()):
            stamp, (seen, due) = stamps.get(name), self._watched.get(name, (None, now))
            if stamp != seen:
                # Published files come and go in one step, and BirdNET's network is the last of its files.
                path = latest[0] if (latest := stamp or seen) else Path()
                whole = path.parent == self._published or path == birdnet_folder()
                due = now + (0 if whole else settle_s if stamp else _REMOVAL_GRACE_S)
            if now < due:
                self._watched[name] = stamp, due
            elif stamp:
                self._watched[name] = stamp, self._load(name, stamp[0])
            else:
                self._remove(name)

    def _stamps(self) -> dict[str, _Stamp]:
        folders = filter(None, [self._published, *self._folders])
        paths = {name: path for folder in folders for name, path in model_files(folder).items()}
        if self.with_birdnet and is_fetched():
            paths.setdefault(birdnet.NAME, birdnet_folder())
        # A file's name may hold bytes that are no text.
        stamps = {name.encode(errors="replace").decode(): _stamp(path) for name, path in paths.items()}
        return {name: stamp for name, stamp in stamps.items() if stamp}

    def _load(self, name: str, path: Path) -> float:
        """Returns when to try the same file again."""
        try:
            model = load(birdnet.NAME if path == birdnet_folder() else path)
            # What cannot be sent would spoil the list of models for everyone.
            orjson.dumps([model.name, model.card])
            self._check_same_input(name, model, path)
            if name in self._preparations:
                # The old model is in use, and stays until its successor can answer.
                model.predictor.prepare()
        except Exception as error:  # noqa: BLE001
            known = isinstance(error, FieldsenseError)
            reason = str(error) if known else f"{path} cannot be loaded ({type(error).__name__})"
            self.failures = {**self.failures, name: reason}
            log(logging.ERROR, "model file refused", model=name, reason=reason)
            passing = isinstance(error, UnavailableError | MemoryError)
            return time.monotonic() + RETRY_S if passing else float("inf")
        self._paths[name] = path
        # Requests read these on another thread, so each is replaced and never changed.
        self.models = dict(sorted({**self.models, name: model}.items()))
        self.failures = {other: reason for other, reason in self.failures.items() if other != name}
        log(logging.INFO, "model loaded", model=name, version=model.version)
        return float("inf")

    def _check_same_input(self, name: str, model: Model, path: Path) -> None:
        """Every caller of the served model would get a 415. A model that a deleted file hid may differ."""
        if (served := self.models.get(name)) and (path == self._paths[name] or self._paths[name].exists()):
            takes, took = model.predictor.input_kind, served.predictor.input_kind
            if takes != took:
                raise UsageError(
                    f"{path} takes {takes} input and the served model {took}: rename it, or restart"
                )

    def _remove(self, name: str) -> None:
        self.models = {other: model for other, model in self.models.items() if other != name}
        self.failures = {other: reason for other, reason in self.failures.items() if other != name}
        self._preparations.pop(name, None)
        del self._watched[name]
        log(logging.INFO, "model removed", model=name)


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_ino, status.st_size, status.st_ctime_ns
