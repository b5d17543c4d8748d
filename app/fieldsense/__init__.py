"""Train and serve models for field recordings, sonar, photos and plant readings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldsense.errors import FieldsenseError

if TYPE_CHECKING:
    from fieldsense.model.loading import load
    from fieldsense.model.model import Model
    from fieldsense.scanning.running import scan
    from fieldsense.teaching.archive import search
    from fieldsense.training.verbs import compare, evaluate, train

__all__ = ["FieldsenseError", "Model", "compare", "evaluate", "load", "scan", "search", "train"]
__version__ = "0.1.0"

# Imported on first use, so that loading a model does not pay for scikit-learn.
_HOMES = {
    "Model": "model.model",
    "compare": "training.verbs",
    "evaluate": "training.verbs",
    "load": "model.loading",
    "scan": "scanning.running",
    "search": "teaching.archive",
    "train": "training.verbs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fieldsense' has no attribute {name!r}")
    return getattr(import_module(f"fieldsense.{_HOMES[name]}"), name)
