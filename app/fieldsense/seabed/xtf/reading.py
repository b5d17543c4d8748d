"""Read one port and starboard pair of an XTF file (Triton's eXtended Triton Format).

Only pyxtf's structures are used. Its file reader takes a path, and unpickles an index that lies beside it.
"""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPacketStart, XTFPingChanHeader, XTFPingHeader

from fieldsense.arrays import Floats
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError, LimitError, UnsupportedFormatError, UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.source import size_of
from fieldsense.seabed.pings import MOST_PINGS, MOST_SAMPLES_A_SIDE, Pings

PORT, STARBOARD = 1, 2

_MAGIC = 0xFACE
_SONAR_PACKET = 0
_HEADER_BLOCK = 1024
_GROUND_RANGE_FLAG = 2
_IBM_FLOAT, _IEEE_FLOAT = 1, 5
# Samples are grey, where a picture of `max_pixels` may be in colour.
_SAMPLES_PER_PIXEL = 3
_KNOT_M_S = 1852 / 3600
_LARGEST_WEIGHT = 30
_OUTLINED_PINGS, _OUTLINE_SAMPLES = 64, 256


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


def read_xtf(file: BinaryIO, *, pair: int = 1, limits: Limits = DEFAULT_LIMITS) -> Pings:
    """A sonar with two frequencies records two pairs of channels, counted from 1."""
    channels = read_channels(file)
    numbers, pairs = _chosen(channels, pair)
    records = _records_of(file, channels, numbers)
    every = [record for side in records.values() for record in side]
    spacings = [record.range_m / record.samples for record in every if _has_range(record)]
    sample_m = float(np.median(spacings)) if spacings else None
    shape = (min(map(len, records.values())), max(_length(record, sample_m) for record in every))
    most = _SAMPLES_PER_PIXEL * limits.max_pixels
    if shape[0] * shape[1] * len(records) > most or shape[1] > MOST_SAMPLES_A_SIDE:
        raise LimitError(
            f"the XTF has {shape[0]:,} pings of {shape[1]:,} samples a side; the limit is {most:,} samples "
            f"in all, and {MOST_SAMPLES_A_SIDE:,} a side: export it in parts"
        )
    sides = {channels[number].side: _Side(file, channels[number], records[number]) for number in records}
    port, starboard = sides.get(PORT), sides.get(STARBOARD)
    first = every[: shape[0]]
    altitudes = np.array([record.altitude_m for record in first])
    others = f"the XTF has {pairs} pairs of channels, and pair {pair} was mapped: channel_pair picks another"
    return Pings(
        port=port.echoes(shape, sample_m, backwards=_stored_backwards(port, starboard)) if port else None,
        starboard=starboard.echoes(shape, sample_m, backwards=False) if starboard else None,
        sample_m=sample_m,
        ping_m=_ping_spacing_m(first),
        altitudes_m=np.where(np.isfinite(altitudes) & (altitudes > 0), altitudes, np.nan),
        ground_range=channels[numbers[0]].ground_range,
        warnings=(others,) if pairs > 1 else (),
    )


def _chosen(channels: list[Channel], pair: int) -> tuple[list[int], int]:
    """The pair's channel numbers, and how many pairs there are."""
    sides = [[n for n, channel in enumerate(channels) if channel.side == side] for side in (PORT, STARBOARD)]
    pairs = max(map(len, sides))
    if not pairs:
        raise InputError("the XTF file has no side-scan channel", "no_side_scan")
    if pair > pairs:
        raise UsageError(f"there is no channel pair {pair}: the XTF has {pairs}")
    return [side[pair - 1] for side in sides if len(side) >= pair], pairs


def _records_of(file: BinaryIO, channels: list[Channel], numbers: list[int]) -> dict[int, list[Record]]:
    records: dict[int, list[Record]] = {}
    for record in read_records(file, channels):
        if record.channel in numbers:
            side = records.setdefault(record.channel, [])
            side.append(record)
            if len(side) > MOST_PINGS:
                raise LimitError(
                    f"the XTF has more than the limit of {MOST_PINGS:,} pings: export it in parts"
                )
    if not records:
        raise InputError("the XTF file has no side-scan pings", "no_side_scan")
    return records


def _has_range(record: Record) -> bool:
    return record.samples > 0 and 0 < record.range_m < np.inf


def _length(record: Record, sample_m: float | None) -> int:
    return round(record.range_m / sample_m) if sample_m and _has_range(record) else record.samples


@dataclass(frozen=True)
class _Side:
    file: BinaryIO
    channel: Channel
    records: list[Record]

    def echoes(self, shape: tuple[int, int], sample_m: float | None, *, backwards: bool) -> Floats:
        """From near to far. Operators change the range during a line, so some pings are resampled."""
        echoes = np.zeros(shape, np.float32)
        for row, record in zip(echoes, self.records, strict=False):
            check_abandoned()
            length = _length(record, sample_m)
            row[:length] = self._samples(record, length)[:: -1 if backwards else 1]
        return echoes

    def outlines(self, count: int) -> Floats:
        """The log strength of a few of the first `count` pings, as stored and at one length."""
        records = self.records[: count : max(1, count // _OUTLINED_PINGS)]
        strengths = np.array([self._samples(record, _OUTLINE_SAMPLES) for record in records])
        logs = np.log(strengths + 0.01 * strengths.mean() + 1e-30)
        return np.asarray(logs - logs.mean())

    def _samples(self, record: Record, length: int) -> Floats:
        if not record.samples:
            return np.zeros(length)
        dtype = self.channel.dtype
        self.file.seek(record.offset)
        samples = np.frombuffer(self.file.read(record.samples * dtype.itemsize), dtype)
        if dtype.kind == "f":
            samples = np.where((samples > 0) & (samples < 1e15), samples, 0)
        if length != record.samples:
            samples = np.interp(
                np.linspace(0, record.samples - 1, length), np.arange(record.samples), samples
            )
        return np.asarray(samples * 2.0 ** -min(max(record.weight, -_LARGEST_WEIGHT), _LARGEST_WEIGHT))


def _stored_backwards(port: _Side, starboard: _Side | None) -> bool:
    """Most programs store port from far to near, but not all. Both sides share one water column."""
    if starboard is None:
        return True
    count = min(len(port.records), len(starboard.records))
    left, right = port.outlines(count), starboard.outlines(count)
    return bool((left[:, ::-1] * right).sum() >= (left * right).sum())


def _ping_spacing_m(records: list[Record]) -> float | None:
    intervals = np.diff([record.time_s for record in records])
    steps = intervals * [record.speed_knots * _KNOT_M_S for record in records[1:]]
    # Pauses in the logging are no seabed. A clock slower than the pings gives steps of 0, which count.
    steps = steps[np.isfinite(steps) & (intervals >= 0) & (intervals < 2)]
    return float(steps.mean()) if len(steps) and steps.mean() > 0 else None
