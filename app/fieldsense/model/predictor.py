"""The trained part of a model: whatever turns one input into one reply."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, TypedDict

from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source
from fieldsense.parts import Part

Reply: TypeAlias = dict[str, Any]
Request: TypeAlias = Source | Mapping[str, Any]
"""A file, or readings as they would be sent in JSON."""


class PredictOptions(TypedDict, total=False):
    """What a caller may ask beside the input. Each predictor names the ones that it takes."""

    species: Sequence[str]
    steps: int
    history: int
    limit: Mapping[str, float]
    columns: Mapping[str, str]
    date_order: str
    decimal: str
    year: int
    side: str
    sheet: str


class Predictor(Part):
    options: ClassVar[frozenset[str]] = frozenset()

    @property
    def input_kind(self) -> InputKind:
        raise NotImplementedError

    def predict(self, request: Request, options: PredictOptions, limits: Limits) -> Reply:
        """The reply in plain, finite JSON values, without the model's name and version."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Download and open what `predict` needs. Raises UnavailableError with the remedy."""
