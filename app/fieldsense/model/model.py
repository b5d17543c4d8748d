"""A trained model, as the library, the command line and the service all use it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fieldsense.errors import NoRoomError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.warnings import collect_warnings
from fieldsense.model import file
from fieldsense.model.card import Card
from fieldsense.model.predictor import Predictor, Request

if TYPE_CHECKING:
    from fieldsense.model.replies import Reply


class Model:
    def __init__(self, name: str, card: Card, predictor: Predictor) -> None:
        self.name = name
        self.card = card
        self.predictor = predictor

    @property
    def version(self) -> str:
        """A short hash of the weights and settings."""
        return self.card["version"]

    def predict(self, request: Request, **options: Any) -> "Reply":
        """Answer for one input.

        Args:
            request: a path, a file's bytes, an open file, or a dict of readings.
            **options: those of `fieldsense predict` that this model takes, such as `steps` or `species`.

        Returns:
            The same reply as over HTTP.
        """
        return self.answer(request, options, DEFAULT_LIMITS)

    def answer(self, request: Request, options: Mapping[str, Any], limits: Limits) -> "Reply":
        """As `predict`, within other limits of size than the usual ones."""
        chosen = self.predictor.options.of(options, f"the model {self.name}")
        try:
            with collect_warnings() as found:
                reply = self.predictor.predict(request, chosen, limits)
        except MemoryError:
            raise NoRoomError("there is not enough memory for this file", "out_of_memory") from None
        reply["warnings"][:0] = found
        return cast("Reply", {"model": self.name, "version": self.version, **reply})

    def save(self, path: str | os.PathLike[str]) -> None:
        """An earlier file at `path` stays whole until the new one is complete."""
        file.write(Path(path), self.card, self.predictor)

    def __repr__(self) -> str:
        return f"<fieldsense.Model {self.name} {self.version}>"
