"""The pieces that a model file is made of, and how they become JSON beside raw arrays.

A part is a frozen dataclass whose fields are arrays, JSON scalars, other parts, or tuples and
string-keyed dicts of those. Its `kind` and its field names are file format: once released they keep
their meaning, and a new field needs a default that gives the old behaviour.
"""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

_KINDS: dict[str, type["Part"]] = {}


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Part:
    """Base of everything storable. `class Mfcc(Part, kind="mfcc")` makes a dataclass that files may name."""

    kind: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        if kind is not None:
            cls.kind = kind
            _KINDS[kind] = cls


def flatten(part: Part) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A JSON description of `part`, and the arrays that it names."""
    arrays: dict[str, NDArray[Any]] = {}

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, Part):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"part": value.kind, "fields": describe(fields, path)["map"]}
        if isinstance(value, np.ndarray):
            arrays[path] = np.asarray(value, order="C")
            return {"array": path}
        if isinstance(value, Mapping):
            return {"map": {key: describe(item, f"{path}/{key}") for key, item in value.items()}}
        if isinstance(value, tuple | list):
            return [describe(item, f"{path}/{index}") for index, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return describe(part, "model"), arrays


def rebuild(description: Any, arrays: Mapping[str, NDArray[Any]], modules: Mapping[str, str]) -> Any:
    """The inverse of `flatten`. `modules` says which module defines a kind; any other raises KeyError."""
    match description:
        case {"part": kind, "fields": fields}:
            import_module(modules[kind])
            return _KINDS[kind](**rebuild({"map": fields}, arrays, modules))
        case {"array": name}:
            return arrays[name]
        case {"map": items}:
            return {key: rebuild(item, arrays, modules) for key, item in items.items()}
        case list():
            return tuple(rebuild(item, arrays, modules) for item in description)
    return description


def digest(description: Any, arrays: Mapping[str, NDArray[Any]]) -> str:
    """A SHA-256 of a flattened part, which changes with any setting or weight."""
    hasher = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name}{array.dtype.str}{array.shape}".encode())
        hasher.update(array.reshape(-1).data)
    return hasher.hexdigest()
