"""A trained model, as the library, the command line and the service all use it."""

import os
from pathlib import Path
from typing import Unpack

from fieldsense.errors import UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.model import file
from fieldsense.model.card import Card
from fieldsense.model.predictor import PredictOptions, Predictor, Reply, Request


class Model:
    def __init__(self, name: str, card: Card, predictor: Predictor) -> None:
        self.name = name
        self.card = card
        self.predictor = predictor

    @property
    def version(self) -> str:
        """A short hash of the weights and settings."""
        return self.card["version"]

    def predict(
        self, request: Request, *, limits: Limits = DEFAULT_LIMITS, **options: Unpack[PredictOptions]
    ) -> Reply:
        """The same reply as over HTTP, for a path, a file's bytes, or a dict of readings."""
        if unused := options.keys() - self.predictor.options:
            raise UsageError(f"the model {self.name} does not take the option {', '.join(sorted(unused))}")
        return {
            "model": self.name,
            "version": self.version,
            **self.predictor.predict(request, options, limits),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """An earlier file at `path` stays whole until the new one is complete."""
        file.write(Path(path), self.card, self.predictor)

    def __repr__(self) -> str:
        return f"<fieldsense.Model {self.name} {self.version}>"
