"""Index the sonar packets of an XTF file, without reading their samples.

Only pyxtf's structures are used. Its file reader takes a path, and unpickles an index that lies beside it.
"""

import ctypes
import math
import struct
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPingChanHeader, XTFPingHeader

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, LimitError
from fieldsense.media.source import size_of
from fieldsense.seabed.pings import MOST_PINGS

Records: TypeAlias = NDArray[np.void]
"""A row of `RECORD` for each ping of one channel."""

PORT, STARBOARD = 1, 2
# The ping header's fields, in the units of the format.
_LOGGED = {
    "number": "PingNumber",
    "altitude_m": "SensorPrimaryAltitude",
    "depth_m": "SensorDepth",
    "sensor_knots": "SensorSpeed",
    "ship_knots": "ShipSpeed",
    "sensor_x": "SensorXcoordinate",
    "sensor_y": "SensorYcoordinate",
    "ship_x": "ShipXcoordinate",
    "ship_y": "ShipYcoordinate",
    "heading": "SensorHeading",
    "layback_m": "Layback",
    "cable_m": "CableOut",
}
RECORD = np.dtype(
    [(name, int) for name in ("offset", "samples", "weight")]
    + [(name, float) for name in ("range_m", "time_s", *_LOGGED)]
)

_MAGIC = b"\xce\xfa"
_PACKET_START = struct.Struct("<2sB7xI")
_SONAR_PACKET = 0
_HEADER_BLOCK = 1024
_SEARCH_BYTES = 1 << 16
_GROUND_RANGE_FLAG = 2
_DEGREES = 3
_MOST_RECORDS = 4 * MOST_PINGS


class Channel(NamedTuple):
    side: int
    sample_bytes: int
    sample_format: int
    unipolar: bool
    usual_samples: int
    """Old files give the length of a ping only here."""
    ground_range: bool


class Index(NamedTuple):
    channels: list[tuple[Channel, Records]]
    """The side-scan channels that have pings, in the header's order."""
    says_degrees: bool
    warnings: list[str]


def read_index(file: BinaryIO) -> Index:
    """Every ping that can be read. A warning says what is cut short or damaged."""
    size = size_of(file)
    header = _structure(file, XTFFileHeader)
    end = XTFFileHeader.ChanInfo.offset + header.channel_count() * ctypes.sizeof(XTFChanInfo)
    end = math.ceil(end / _HEADER_BLOCK) * _HEADER_BLOCK
    channels = _channels(file, end)
    found: dict[int, bytearray] = defaultdict(bytearray)
    row, count, unread = struct.Struct(f"=3q{2 + len(_LOGGED)}d"), 0, size - end
    for start, stop, kind in _packets(file, end, size):
        records = _records(file, channels, start, stop) if kind == _SONAR_PACKET else []
        if records is None:
            continue
        unread -= stop - start
        for number, record in records:
            found[number] += row.pack(*record)
        if (count := count + len(records)) > _MOST_RECORDS:
            raise LimitError(f"the XTF has more than the limit of {MOST_PINGS:,} pings: export it in parts")
    if not any(channel.side in (PORT, STARBOARD) for channel in channels):
        raise InputError("the XTF file has no side-scan channel", "no_side_scan")
    used = [(channels[number], np.frombuffer(found[number], RECORD)) for number in sorted(found)]
    if not used and unread:
        raise _damaged("cut short or damaged: it holds no whole ping")
    if not used:
        raise InputError("the XTF file has no side-scan pings", "no_side_scan")
    lost = f"the XTF file is cut short or damaged: {unread:,} of its {size:,} bytes are in no whole packet, "
    return Index(
        used, header.NavUnits == _DEGREES, [f"{lost}and any pings in them are missing"] if unread else []
    )


def _channels(file: BinaryIO, end: int) -> list[Channel]:
    """Every slot of the header, since some programs leave slots blank and do not count them."""
    file.seek(first := XTFFileHeader.ChanInfo.offset)
    infos = [_structure(file, XTFChanInfo) for _ in range((end - first) // ctypes.sizeof(XTFChanInfo))]
    return [
        Channel(
            info.TypeOfChannel,
            info.BytesPerSample,
            info.SampleFormat,
            bool(info.UniPolar),
            info.Reserved,
            info.CorrectionFlags == _GROUND_RANGE_FLAG,
        )
        for info in infos
    ]


def _packets(file: BinaryIO, start: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Each whole packet's start, end and kind. After damage, reading resumes at two packets in a row."""
    in_step = True
    while start + _PACKET_START.size <= size:
        check_abandoned()
        file.seek(start)
        magic, kind, length = _PACKET_START.unpack(file.read(_PACKET_START.size))
        whole = magic == _MAGIC and _PACKET_START.size <= length <= size - start
        if whole and not in_step:
            file.seek(start + length)
            whole = file.read(len(_MAGIC)) in (_MAGIC, b"")
        if in_step := whole:
            yield start, start + length, kind
            start += length
        else:
            file.seek(start + 1)
            place = file.read(_SEARCH_BYTES + 1).find(_MAGIC)
            start += _SEARCH_BYTES if place < 0 else 1 + place


def _records(
    file: BinaryIO, channels: list[Channel], start: int, end: int
) -> list[tuple[int, tuple[float, ...]]] | None:
    """The side-scan records of a sonar packet, with their channel numbers. None if it is damaged."""
    if file.seek(start) + ctypes.sizeof(XTFPingHeader) > end:
        return None
    ping = _structure(file, XTFPingHeader)
    logged = (_time_s(ping), *[getattr(ping, field) for field in _LOGGED.values()])
    records = []
    for _ in range(ping.NumChansToFollow):
        if (offset := file.tell() + ctypes.sizeof(XTFPingChanHeader)) > end:
            return None
        header = _structure(file, XTFPingChanHeader)
        if header.ChannelNumber >= len(channels):
            return None
        channel = channels[header.ChannelNumber]
        samples = header.NumSamples or channel.usual_samples
        if file.seek(offset + samples * channel.sample_bytes) > end:
            return None
        if channel.side in (PORT, STARBOARD) and samples:
            range_m = (channel.ground_range and header.GroundRange) or header.SlantRange
            records.append((header.ChannelNumber, (offset, samples, header.Weight, range_m, *logged)))
    return records


def _time_s(ping: XTFPingHeader) -> float:
    try:
        time = datetime(ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, ping.Second)
    except ValueError:
        return math.nan
    return (time - datetime.min).total_seconds() + float(ping.HSeconds) / 100


def _structure(file: BinaryIO, kind: Any) -> Any:
    content = file.read(ctypes.sizeof(kind))
    if len(content) < ctypes.sizeof(kind):
        raise _damaged("cut short: it ends inside a header")
    return kind.from_buffer_copy(content)


def _damaged(how: str) -> InputError:
    return InputError(f"the XTF file is {how}; copy or export it again", "undecodable_xtf")
