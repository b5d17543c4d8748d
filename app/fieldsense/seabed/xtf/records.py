"""Walk the sonar records of an XTF file (Triton's eXtended Triton Format).

Only pyxtf's structures are used. Its file reader takes a path, and unpickles an index that lies beside it.
"""

import ctypes
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPacketStart, XTFPingChanHeader, XTFPingHeader

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, UnsupportedFormatError
from fieldsense.media.source import size_of

PORT, STARBOARD = 1, 2

_MAGIC = 0xFACE
_SONAR_PACKET = 0
_HEADER_BLOCK = 1024
_GROUND_RANGE_FLAG = 2
_IBM_FLOAT, _IEEE_FLOAT = 1, 5


class Channel(NamedTuple):
    side: int
    sample_bytes: int
    sample_format: int
    usual_samples: int
    """Old files give the length of a ping only here."""
    ground_range: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.sample_format == _IBM_FLOAT or self.sample_bytes not in (1, 2, 4):
            raise UnsupportedFormatError(
                "the XTF's samples must be integers of 1, 2 or 4 bytes, or IEEE floats"
            )
        floating = self.sample_format == _IEEE_FLOAT and self.sample_bytes == 4
        return np.dtype(f"<{'f' if floating else 'u'}{self.sample_bytes}")


class Record(NamedTuple):
    """One channel of one ping: where its samples lie, and what was logged with them."""

    channel: int
    offset: int
    samples: int
    range_m: float
    weight: int
    altitude_m: float
    speed_knots: float
    time_s: float


def read_channels(file: BinaryIO) -> list[Channel]:
    """By channel number. The file is left at its first packet."""
    file.seek(0)
    count = _structure(file, XTFFileHeader).channel_count()
    file.seek(XTFFileHeader.ChanInfo.offset)
    infos = [_structure(file, XTFChanInfo) for _ in range(count)]
    file.seek(math.ceil(file.tell() / _HEADER_BLOCK) * _HEADER_BLOCK)
    return [
        Channel(
            info.TypeOfChannel,
            info.BytesPerSample,
            info.SampleFormat,
            info.Reserved,
            info.CorrectionFlags == _GROUND_RANGE_FLAG,
        )
        for info in infos
    ]


def read_records(file: BinaryIO, channels: list[Channel]) -> Iterator[Record]:
    start = file.tell()
    size = size_of(file)
    while start < size:
        check_abandoned()
        file.seek(start)
        packet = _structure(file, XTFPacketStart)
        end = start + packet.NumBytesThisRecord
        if packet.MagicNumber != _MAGIC or end < file.tell():
            raise _damaged(f"damaged: no packet begins at byte {start:,}")
        if end > size:
            raise _damaged(f"cut short: the packet at byte {start:,} lacks {end - size:,} bytes")
        if packet.HeaderType == _SONAR_PACKET:
            file.seek(start)
            yield from _ping_records(file, channels, end)
        start = end


def _ping_records(file: BinaryIO, channels: list[Channel], end: int) -> Iterator[Record]:
    ping = _structure(file, XTFPingHeader)
    logged = (ping.SensorPrimaryAltitude, ping.SensorSpeed or ping.ShipSpeed, _time_s(ping))
    for _ in range(ping.NumChansToFollow):
        header = _structure(file, XTFPingChanHeader)
        offset = file.tell()
        if header.ChannelNumber >= len(channels):
            raise _damaged(f"damaged: the ping at byte {offset:,} is on a channel that the header lacks")
        channel = channels[header.ChannelNumber]
        samples = header.NumSamples or channel.usual_samples
        if file.seek(offset + samples * channel.sample_bytes) > end:
            raise _damaged(f"damaged: the samples at byte {offset:,} run past the end of their packet")
        range_m = (channel.ground_range and header.GroundRange) or header.SlantRange
        yield Record(header.ChannelNumber, offset, samples, range_m, header.Weight, *logged)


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
