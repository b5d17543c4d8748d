"""The model file: safetensors, with the card as JSON in its metadata."""

import json
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fieldsense import parts
from fieldsense.errors import ModelFileError, UsageError
from fieldsense.model.card import Card
from fieldsense.model.predictor import Predictor
from fieldsense.model.registry import PART_MODULES
from fieldsense.storage import replacing

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


def stamped(card: Card, predictor: Predictor) -> Card:
    """The card with the format, and the predictor's settings and version."""
    settings, arrays = parts.flatten(predictor)
    stamp: Card = {
        "format_version": FORMAT_VERSION,
        "version": _version(settings, arrays),
        "settings": settings,
    }
    return {**card, **stamp}


def write(path: Path, card: Card, predictor: Predictor) -> None:
    content = save(parts.flatten(predictor)[1], {"card": json.dumps(card, allow_nan=False)})
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from None


def read(path: Path) -> tuple[Card, Predictor]:
    try:
        # Not `safe_open`, which maps the file: one that is overwritten meanwhile would kill us with SIGBUS.
        content = path.read_bytes()
        arrays = load(content)
    except (SafetensorError, KeyError, TypeError, AttributeError):
        raise ModelFileError(f"{path} {_why_unreadable(content)}") from None
    except OSError as error:
        raise ModelFileError(f"{path} cannot be read: {error.strerror or error}") from None
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    card = _checked_card(path, header.get("__metadata__") or {})
    if card.get("version") != _version(card.get("settings"), arrays):
        raise ModelFileError(f"{path} is damaged: its weights do not match the checksum in its card")
    try:
        return card, parts.rebuild(card["settings"], arrays, PART_MODULES)
    except (KeyError, TypeError) as error:
        raise ModelFileError(
            f"{path} holds a part that this release does not know ({error}); upgrade fieldsense"
        ) from None


def _checked_card(path: Path, metadata: dict[str, str]) -> Card:
    try:
        card: Card = json.loads(metadata["card"])
        version = int(card["format_version"])
    except (KeyError, ValueError, TypeError):
        raise ModelFileError(f"{path} is not a fieldsense model: it has no model card") from None
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has the newer format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}; upgrade fieldsense"
        )
    return card


def _why_unreadable(content: bytes) -> str:
    # A safetensors file begins with an 8-byte length and then a JSON object.
    if content[8:9] in (b"{", b""):
        return "is cut short or damaged: copy or train it again"
    return "is not a fieldsense model: it is not a safetensors file"


def _version(settings: Any, arrays: dict[str, NDArray[Any]]) -> str:
    return parts.digest(settings, arrays)[:6]
