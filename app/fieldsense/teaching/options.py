"""What a caller may choose about a search, and about adding to a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fieldsense.errors import UsageError
from fieldsense.options import Options, option


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """The search."""

    top: int = option(20, "how many matches to give (default: 20)", low=1, high=1000)
    start: float | None = option(None, "where the call begins in the example", low=0, metavar="SECONDS")
    end: float | None = option(None, "where it ends", low=0, metavar="SECONDS")
    box: Sequence[float | str] | None = option(
        None,
        "the part of an example picture, in pixels from its top left",
        metavar="X0,Y0,X1,Y1",
        parse=lambda texts: texts[-1].replace(",", " ").split(),
    )

    def region(self, input_kind: str) -> tuple[float, ...] | None:
        """The marked part of the example; None for all of it."""
        timed = self.start is not None or self.end is not None
        if self.box is not None if input_kind == "audio" else timed:
            raise UsageError("start and end mark a part of a recording, and box a part of a picture")
        if timed:
            start, end = self.start or 0, math.inf if self.end is None else self.end
            if end <= start:
                raise UsageError(
                    f"the example ends at {end:g} s, which is not after its start at {start:g} s"
                )
            return start, end
        if self.box is None:
            return None
        try:
            left, top, right, bottom = box = tuple(map(float, self.box))
            if all(map(math.isfinite, box)) and left < right and top < bottom:
                return box
        except (TypeError, ValueError):
            pass
        raise UsageError(
            "box must be four numbers, X0,Y0,X1,Y1, from the top left corner to the bottom right"
        )


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(Options):
    """Adding to a model."""

    start_from: str | None = option(
        None, "keep what this model knows, and add DATA to it", name="from", metavar="MODEL"
    )
