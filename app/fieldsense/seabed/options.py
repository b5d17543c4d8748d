"""What a caller may choose about a seabed scan."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from fieldsense.errors import UsageError
from fieldsense.options import Options, option

Layout: TypeAlias = Literal["two-sided", "one-sided", "port"]


@dataclass(frozen=True, kw_only=True)
class SeabedOptions(Options):
    """Sonar."""

    tile: int | None = option(
        None, "the square that the model classifies (default: as trained)", low=1, high=512, metavar="PIXELS"
    )
    step: int | None = option(
        None, "between tiles, and so the side of a cell of the map", low=1, high=512, metavar="PIXELS"
    )
    waterfall: Layout | None = option(None, "the image is raw side-scan, laid out like this")
    pings: Literal["rows", "columns"] = option("rows", "how pings lie in a waterfall image (default: rows)")
    channel_pair: int = option(1, "which frequency of an XTF file (default: 1)", low=1, metavar="N")
    preview: bool = option(False, "put small pictures of the image and the map into the JSON")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pings == "columns" and self.waterfall is None:
            raise UsageError("pings describes a waterfall image: give waterfall too")
