"""What a caller may ask of the model `birdnet`."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsense.errors import UsageError
from fieldsense.options import Options, option


@dataclass(frozen=True, kw_only=True)
class BirdnetOptions(Options):
    """The model birdnet."""

    # Text is always a name. Only a Path is read as a file, so a request cannot name one on the server.
    species: Sequence[str | Path] = option((), "consider only these species", metavar="NAME|FILE")
    lat: float | None = option(
        None, "latitude, north positive (default: the recording's own)", low=-90, high=90, metavar="DEGREES"
    )
    lon: float | None = option(None, "longitude, east positive", low=-180, high=180, metavar="DEGREES")
    date: str | datetime.date | None = option(
        None, "the day of the recording (default: its own, or else all year)", metavar="YYYY-MM-DD"
    )
    anywhere: bool = option(False, "ignore the position that a recording holds")
    language: str | None = option(None, "of the names, such as de or fr (default: English)", metavar="CODE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.lat is None) != (self.lon is None):
            raise UsageError("lat and lon go together: give both, or neither")
        if self.anywhere and self.lat is not None:
            raise UsageError("anywhere contradicts lat and lon: give one or the other")
        self.day()

    def day(self) -> datetime.date | None:
        if not isinstance(self.date, str):
            return self.date
        try:
            return datetime.datetime.fromisoformat(self.date.strip())
        except ValueError:
            raise UsageError(f"date is {self.date!r}; it must be a day, written as YYYY-MM-DD") from None
