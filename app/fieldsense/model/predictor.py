"""The trained part of a model: whatever turns one input into one reply."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from fieldsense.media.formats import InputKind
from fieldsense.media.limits import Limits
from fieldsense.media.source import Source
from fieldsense.options import Options
from fieldsense.parts import Part

if TYPE_CHECKING:
    from fieldsense.classification.reply import Classification
    from fieldsense.forecasting.reply import ForecastReply

Request: TypeAlias = Source | Mapping[str, Any]
"""A file, or readings as they would be sent in JSON."""


class Predictor(Part):
    options: ClassVar[type[Options]] = Options
    """What a caller may ask beside the input."""

    @property
    def input_kind(self) -> InputKind:
        raise NotImplementedError

    def predict(self, request: Request, options: Any, limits: Limits) -> "Classification | ForecastReply":
        """The reply in plain, finite JSON values, without the model's name and version."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Download and open what `predict` needs. Raises UnavailableError with the remedy."""
