"""The pretrained networks that are downloaded on demand: their state, and fetching them by name."""

import threading

from typing_extensions import TypedDict

from fieldsense.birdnet import files as birdnet
from fieldsense.errors import FieldsenseError, NotFoundError
from fieldsense.features.backbones.cache import Activity, State, activity, encoder_folder
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import GRAPH_VERSION
from fieldsense.model.card import Card
from fieldsense.model.loading import load
from fieldsense.progress import Progress, no_progress

_CHECKPOINTS = {checkpoint.name: checkpoint for checkpoint in (WHISPER, DINOV2)}
NAMES = (birdnet.NAME, *_CHECKPOINTS)
# Preparing a model downloads its encoder, and also builds the cut-down form that it runs.
_MODEL_BY_ENCODER = {"whisper": "emotion", "dinov2": "mangrove"}
_FULL_NAMES = {"whisper-base": "whisper", "dinov2-small": "dinov2"}

_threads: dict[str, threading.Thread] = {}
# Those that could not be recorded in the cache folder.
_failures: dict[str, str] = {}


class DownloadStatus(TypedDict):
    name: str
    licence: str
    bytes: int
    received: int
    state: State
    error: str | None


def fetch(name: str, progress: Progress = no_progress) -> None:
    """Download, check and convert one of `NAMES`, or what a model needs. What is sound is left as it is."""
    if name == birdnet.NAME:
        birdnet.fetch_birdnet(progress)
    encoder = _FULL_NAMES.get(name.rpartition("/")[2], name)
    try:
        model = load(_MODEL_BY_ENCODER.get(encoder, name))
    except NotFoundError:
        raise NotFoundError(f"{name!r} is not whisper, dinov2, birdnet or a model") from None
    model.predictor.prepare()


def start(name: str) -> None:
    """Fetch one of `NAMES` in a background thread, unless that is under way. `status` follows it."""

    def run() -> None:
        try:
            fetch(name)
        except FieldsenseError:
            if not activity(name):
                _failures[name] = f"{name} could not be installed: run `fieldsense fetch {name}` to see why"

    if status(name)["state"] not in ("downloading", "converting"):
        _failures.pop(name, None)
        _threads[name] = threading.Thread(target=run, name=f"fetch-{name}", daemon=True)
        _threads[name].start()


def status(name: str) -> DownloadStatus:
    """The state of one of `NAMES`, whichever process is fetching it. It names no folder."""
    if name == birdnet.NAME:
        licence, size, ready = birdnet.LICENCE_NOTICE, birdnet.ARCHIVE_BYTES, birdnet.is_fetched()
    elif checkpoint := _CHECKPOINTS.get(name):
        licence, size = checkpoint.licence, checkpoint.megabytes * 1_000_000
        ready = any(encoder_folder().glob(f"{name}-*-v{GRAPH_VERSION}.onnx"))
    else:
        raise NotFoundError(f"there is no download {name!r}: choose from {', '.join(NAMES)}")
    now = activity(name) or Activity(
        state="failed" if name in _failures else "absent", received=0, error=_failures.get(name)
    )
    state, error = now["state"], now["error"]
    if state in ("absent", "failed"):
        # A thread of ours may be between its steps, where it holds no lock.
        if name in _threads and _threads[name].is_alive():
            state, error = "converting" if ready else "downloading", None
        elif ready:
            state, error = "ready", None
    received = size if state in ("converting", "ready") else min(now["received"], size)
    return {
        "name": name,
        "licence": licence,
        "bytes": size,
        "received": received,
        "state": state,
        "error": error,
    }


def needed_by(card: Card) -> tuple[str, ...]:
    """Which of `NAMES` a model with this card needs."""
    features = card.get("features")
    return (
        tuple(_CHECKPOINTS)
        if features == "sound-texture"
        else tuple(name for name in NAMES if name == features)
    )
