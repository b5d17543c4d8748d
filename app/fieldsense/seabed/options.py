"""What a caller may choose about a seabed scan."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from fieldsense.errors import UsageError

Layout: TypeAlias = Literal["two-sided", "one-sided", "port"]
PingAxis: TypeAlias = Literal["rows", "columns"]

LARGEST_TILE = 512


@dataclass(frozen=True, kw_only=True)
class SeabedOptions:
    tile: int | None = None
    """The side in pixels of the square that the model judges. By default it suits the model's training."""
    step: int | None = None
    """Pixels between tiles, which is the side of one cell of the map."""
    waterfall: Layout | None = None
    """Says that an image is raw side-scan, and where the track lies in it. An XTF file needs no telling."""
    pings: PingAxis = "rows"
    channel_pair: int = 1
    """Which frequency of an XTF file to map, counted from 1."""
    preview: bool = False
    """Put small PNGs of the image and the map into the summary."""

    def __post_init__(self) -> None:
        for name, pixels in (("tile", self.tile), ("step", self.step)):
            if pixels is not None and not 1 <= pixels <= LARGEST_TILE:
                raise UsageError(f"the {name} must be from 1 to {LARGEST_TILE} pixels, not {pixels}")
        if self.waterfall not in (None, *get_args(Layout)):
            raise UsageError(
                f"waterfall must be one of {', '.join(get_args(Layout))}, not {self.waterfall!r}"
            )
        if self.pings not in get_args(PingAxis):
            raise UsageError(f"pings must be rows or columns, not {self.pings!r}")
        if self.pings == "columns" and self.waterfall is None:
            raise UsageError("pings describes a waterfall image: give waterfall too")
        if self.channel_pair < 1:
            raise UsageError(f"channel pairs are counted from 1, so there is no pair {self.channel_pair}")
