"""Gather one port and starboard pair of an XTF file into arrays with one scale of range."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Floats, Integers
from fieldsense.cancellation import check_abandoned
from fieldsense.errors import LimitError, UnsupportedFormatError, UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.seabed.pings import MOST_PINGS, MOST_SAMPLES_A_SIDE, Pings
from fieldsense.seabed.xtf.records import PORT, RECORD, STARBOARD, Channel, Records, read_index

# Samples are grey, where a picture of `max_pixels` may be in colour.
_SAMPLES_PER_PIXEL = 3
_KNOT_M_S = 1852 / 3600
_LARGEST_WEIGHT = 30
_IBM_FLOAT, _IEEE_FLOAT = 1, 5
_PROBED_PINGS, _PROFILE_SAMPLES = 64, 256
_STEP_SAMPLES = 8


def read_xtf(file: BinaryIO, *, pair: int = 1, limits: Limits = DEFAULT_LIMITS) -> Pings:
    """All echoes of one pair of channels, at the file's own resolution."""
    return Line(file, pair).pings(file, limits)


class Line:
    """What an XTF file logs of one pair of channels. A sonar with two frequencies has two, counted from 1.

    Attributes:
        log: a record for each ping, from whichever side has it.
        sample_m: the range that a sample spans, if the file says.
        ping_m: how far the sonar moves between pings, by its logged speed.
    """

    def __init__(self, file: BinaryIO, pair: int) -> None:
        channels, self.says_degrees, self.warnings = read_index(file)
        by_side = [[each for each in channels if each[0].side == side] for side in (PORT, STARBOARD)]
        if pair > (pairs := max(map(len, by_side))):
            raise UsageError(f"there is no channel pair {pair}: the XTF has {pairs}")
        if pairs > 1:
            self.warnings.append(
                f"the XTF has {pairs} pairs of channels, and pair {pair} was mapped: "
                "channel_pair picks another"
            )
        self._sides = [_Side(file, *each[pair - 1]) for each in by_side if len(each) >= pair]
        self._rows = _ping_rows([side.records for side in self._sides])
        self.log: Records = np.zeros(max(rows[-1] for rows in self._rows) + 1, RECORD)
        if len(self.log) > MOST_PINGS:
            raise LimitError(f"the XTF has more than the limit of {MOST_PINGS:,} pings: export it in parts")
        for side, rows in zip(self._sides, self._rows, strict=True):
            self.log[rows] = side.records
            if missing := len(self.log) - len(rows):
                name = "port" if side.channel.side == PORT else "starboard"
                self.warnings.append(f"{missing:,} of the {len(self.log):,} pings lack their {name} side")
        spacings = self.log["range_m"] / self.log["samples"]
        spacings = spacings[(spacings > 0) & (spacings < np.inf)]
        self.sample_m = float(np.median(spacings)) if len(spacings) else None
        self.samples = max(int(side.lengths(self.sample_m).max()) for side in self._sides)
        self.ping_m = _ping_spacing_m(self.log)

    def pings(self, file: BinaryIO, limits: Limits, *, along: int = 1, across: int = 1) -> Pings:
        """The echoes, as means of `along` pings and `across` samples."""
        shape = -(-len(self.log) // along), self.samples // across
        most = _SAMPLES_PER_PIXEL * limits.max_pixels
        if shape[0] * shape[1] * len(self._sides) > most or self.samples > MOST_SAMPLES_A_SIDE:
            raise LimitError(
                f"the XTF has {len(self.log):,} pings of {self.samples:,} samples a side; the limit is "
                f"{most:,} samples in all, and {MOST_SAMPLES_A_SIDE:,} a side: export it in parts"
            )
        directions = _stored_backwards(file, self._sides)
        echoes = {
            side.channel.side: side.echoes(file, rows // along, shape, self.sample_m, across, backwards)
            for side, rows, backwards in zip(self._sides, self._rows, directions, strict=True)
        }
        altitudes = self.log["altitude_m"][::along]
        return Pings(
            port=echoes.get(PORT),
            starboard=echoes.get(STARBOARD),
            sample_m=self.sample_m and self.sample_m * across,
            ping_m=self.ping_m and self.ping_m * along,
            altitudes_m=np.where(np.isfinite(altitudes) & (altitudes > 0), altitudes, np.nan),
            ground_range=self._sides[0].channel.ground_range,
            warnings=tuple(self.warnings),
        )


class _Side:
    def __init__(self, file: BinaryIO, channel: Channel, records: Records) -> None:
        if channel.sample_format == _IBM_FLOAT or channel.sample_bytes not in (1, 2, 4):
            raise UnsupportedFormatError(
                "the XTF's samples must be integers of 1, 2 or 4 bytes, or IEEE floats"
            )
        self.channel, self.records = channel, records
        floating = channel.sample_format == _IEEE_FLOAT and channel.sample_bytes == 4
        self._dtype = np.dtype(f"<{'f' if floating else 'u'}{channel.sample_bytes}")
        self._zero = 0.0
        if not (channel.unipolar or floating):
            self._find_sign(file)

    def _find_sign(self, file: BinaryIO) -> None:
        """Many programs leave `UniPolar` at 0 over unsigned samples, so the samples decide."""
        full = 256.0**self._dtype.itemsize
        some = self.records[:: -(-len(self.records) // _PROBED_PINGS)]
        shares = np.concatenate([self._stored(file, record)[:MOST_SAMPLES_A_SIDE] for record in some]) / full
        upper = shares[shares >= 0.5]
        # Echoes are mostly weak. Signed ones crowd around 0, or start at the most negative value.
        from_lowest = len(upper) > 0.9 * len(shares) and np.median(upper) < 0.75
        quarters = np.histogram(shares, 4, (0, 1))[0]
        around_zero = quarters[3] > max(0.2 * len(shares), quarters[1], quarters[2])
        # Unsigned echoes that saturate are no such crowd: they have one value.
        around_zero = around_zero and np.mean(upper == upper.max()) < 0.5
        if from_lowest or around_zero:
            self._dtype = np.dtype(f"<i{self._dtype.itemsize}")
            self._zero = -full / 2 if from_lowest else 0

    def lengths(self, sample_m: float | None) -> Integers:
        """Each ping's length in samples of this size. Operators change the range during a line."""
        ranges, own = self.records["range_m"], self.records["samples"]
        if sample_m is None:
            return own
        lengths = np.where((ranges > 0) & (ranges < np.inf), np.rint(ranges / sample_m), own)
        return np.asarray(lengths.clip(1, 1e12), int)

    def echoes(
        self,
        file: BinaryIO,
        rows: Integers,
        shape: tuple[int, int],
        sample_m: float | None,
        across: int,
        backwards: bool,
    ) -> Floats:
        """From near to far. Each row is the mean of the pings that `rows` puts in it."""
        echoes = np.zeros(shape, np.float32)
        for row, record, length in zip(
            rows.tolist(), self.records, self.lengths(sample_m).tolist(), strict=True
        ):
            check_abandoned()
            strengths = self._strengths(file, record, length)[:: -1 if backwards else 1]
            kept = length // across
            echoes[row, :kept] += strengths[: kept * across].reshape(kept, across) @ np.ones(
                across, np.float32
            )
        echoes /= across * np.maximum(np.bincount(rows, minlength=shape[0]), 1)[:, None]
        return echoes

    def profiles(self, file: BinaryIO, offsets: Integers) -> Floats:
        """The log strength of the pings at about these places in the file, as stored and at one length."""
        records = self.records[
            np.searchsorted(self.records["offset"], offsets).clip(0, len(self.records) - 1)
        ]
        strengths = np.array([self._strengths(file, record, _PROFILE_SAMPLES) for record in records])
        logs = np.log(strengths + 0.01 * strengths.mean() + 1e-30)
        return np.asarray(logs - logs.mean())

    def _stored(self, file: BinaryIO, record: Any) -> NDArray[Any]:
        file.seek(record["offset"])
        return np.frombuffer(file.read(record["samples"] * self._dtype.itemsize), self._dtype)

    def _strengths(self, file: BinaryIO, record: Any, length: int) -> Floats:
        samples: Floats = self._stored(file, record).astype(np.float32)
        if self._dtype.kind == "f":
            samples = np.where(np.abs(samples) < 1e15, samples, 0)
        if self._dtype.kind != "u":
            samples = np.abs(samples - self._zero)
        if length != len(samples):
            samples = np.interp(np.linspace(0, len(samples) - 1, length), np.arange(len(samples)), samples)
        return samples * 2.0 ** -min(max(int(record["weight"]), -_LARGEST_WEIGHT), _LARGEST_WEIGHT)


def _stored_backwards(file: BinaryIO, sides: list[_Side]) -> list[bool]:
    """Whether each side runs from far to near. Most programs store port so, but not all."""
    offsets = min((side.records["offset"] for side in sides), key=len)
    profiles = [side.profiles(file, offsets[:: max(1, len(offsets) // _PROBED_PINGS)]) for side in sides]
    if len(sides) == 2:
        # Both sides share one water column.
        port, starboard = profiles
        return [bool((port[:, ::-1] * starboard).sum() >= (port * starboard).sum()), False]
    # The bed begins abruptly, and fades slowly. The ends hold the sonar's own pulse.
    means = np.lib.stride_tricks.sliding_window_view(profiles[0], _STEP_SAMPLES, axis=1).mean(axis=2)
    steps = (means[:, _STEP_SAMPLES:] - means[:, :-_STEP_SAMPLES])[
        :, _STEP_SAMPLES // 2 : -_STEP_SAMPLES // 2
    ]
    half = steps.shape[1] // 2
    rise, fall = np.median(steps[:, :half].max(axis=1)), np.median(-steps[:, half:].min(axis=1))
    channel = sides[0].channel
    clear = max(rise, fall) > 1.5 * min(rise, fall) and not channel.ground_range
    return [bool(fall > rise) if clear else channel.side == PORT]


def _ping_rows(sides: list[Records]) -> list[Integers]:
    """The ping that each record belongs to. Where sides have packets of their own, either may lose some."""
    every = np.concatenate(sides)
    owners = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    order = np.argsort(every["offset"])
    numbers, times = every["number"][order], every["time_s"][order]
    intervals = np.diff(max(sides, key=len)["time_s"])
    usual = np.median(intervals[intervals > 0]) if (intervals > 0).any() else np.inf
    one_number = (np.diff(numbers) == 0) & (numbers[1:] > 0)
    may_join = (np.diff(owners[order]) != 0) & (one_number | ~(np.abs(np.diff(times)) > usual / 2))
    starts = [True]
    for joins in may_join.tolist():
        starts.append(not (joins and starts[-1]))
    rows = np.empty(len(every), int)
    rows[order] = np.cumsum(starts) - 1
    return [rows[owners == side] for side in range(len(sides))]


def _ping_spacing_m(log: Records) -> float | None:
    intervals = np.diff(log["time_s"])
    with np.errstate(invalid="ignore"):
        steps = (
            intervals
            * np.where(log["sensor_knots"] != 0, log["sensor_knots"], log["ship_knots"])[1:]
            * _KNOT_M_S
        )
    # Pauses in the logging are no seabed. A clock slower than the pings gives steps of 0, which count.
    steps = steps[np.isfinite(steps) & (intervals >= 0) & (intervals < 2)]
    return float(steps.mean()) if len(steps) and steps.mean() > 0 else None
