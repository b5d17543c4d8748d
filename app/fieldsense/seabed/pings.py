"""Raw side-scan echoes, from an XTF file or a waterfall image."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from typing_extensions import TypedDict

from fieldsense.arrays import Floats
from fieldsense.errors import InputError, LimitError
from fieldsense.media.signals import Picture
from fieldsense.seabed.options import Layout

MOST_PINGS = 200_000
MOST_SAMPLES_A_SIDE = 65_536
_XTF_FORMAT_BYTE = 0x7B
_FEWEST_SAMPLES = 32


class SideScanFacts(TypedDict):
    lines: int
    pings: int
    sides: int
    across_track_m: float | None
    along_track_m: float | None
    altitude_unit: str
    lowest_altitude: float
    highest_altitude: float
    median_gap_to_logged_altitude: float | None


@dataclass(frozen=True, kw_only=True)
class Pings:
    """Each side has the shape (pings, samples), from near to far, with 0 where nothing was recorded."""

    port: Floats | None
    starboard: Floats | None
    sample_m: float | None = None
    ping_m: float | None = None
    """How far the sonar moves between pings."""
    altitudes_m: Floats | None = None
    """What the file itself records, with NaN where it has none."""
    ground_range: bool = False
    """Whether the recording program has taken out the water column and the slant already."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count, samples = self.sides[0].shape
        if count > MOST_PINGS or samples > MOST_SAMPLES_A_SIDE:
            raise LimitError(
                f"there are {count:,} pings of {samples:,} samples a side; the limit is {MOST_PINGS:,} "
                f"of {MOST_SAMPLES_A_SIDE:,}: scan them in parts"
            )
        if samples < _FEWEST_SAMPLES:
            raise InputError(
                f"a ping has {samples} samples a side; it needs {_FEWEST_SAMPLES} or more", "image_too_small"
            )

    @property
    def sides(self) -> list[Floats]:
        return [side for side in (self.port, self.starboard) if side is not None]


def is_xtf(file: BinaryIO) -> bool:
    file.seek(0)
    head = file.read(1024)
    file.seek(0)
    # The format byte is also JSON's opening brace, but text has no runs of zero bytes.
    return head[:1] == bytes([_XTF_FORMAT_BYTE]) and b"\0\0\0" in head


def waterfall_pings(picture: Picture, layout: Layout, *, in_columns: bool) -> Pings:
    """Range runs right or down for "one-sided", left or up for "port", and outwards for "two-sided"."""
    echoes = picture.grey() if picture.present is None else picture.grey() * picture.present
    if in_columns:
        echoes = echoes.T
    if layout == "one-sided":
        return Pings(port=None, starboard=echoes)
    if layout == "port":
        return Pings(port=echoes[:, ::-1], starboard=None)
    half = echoes.shape[1] // 2
    return Pings(port=np.flip(echoes[:, :half], axis=1), starboard=echoes[:, echoes.shape[1] - half :])
