"""What a caller may ask of the model `birdnet`."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldsense.options import Options, option


@dataclass(frozen=True, kw_only=True)
class BirdnetOptions(Options):
    """The model birdnet."""

    species: Sequence[str] = option((), "consider only these species", metavar="NAME")
