"""Hear ultrasound or infrasound by playing it slower or faster, as a time-expansion bat detector does."""

import dataclasses
from collections.abc import Sequence
from typing import Self, overload

from fieldsense.arrays import Floats, Integers
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.signals import Audio


class TimeScaled(AudioExtractor, kind="time-scaled"):
    """Takes samples at its own `rate`, and gives them to `extractor` as if they were at that one's."""

    extractor: AudioExtractor

    @classmethod
    def of(cls, extractor: AudioExtractor, factor: float) -> Self:
        """Hears pitches `factor` times as high as `extractor` does, in sounds that many times as short."""
        return cls(
            extractor=extractor, rate=round(extractor.rate * factor), shortest_s=extractor.shortest_s / factor
        )

    @property
    def learns(self) -> bool:
        return self.extractor.learns

    @property
    def by_frame(self) -> bool:
        return self.extractor.by_frame

    def prepare(self) -> None:
        self.extractor.prepare()

    def fitted(self, signals: Sequence[Audio], seed: int) -> Self:
        fitted = self.extractor.fitted(_Replayed(signals, self.extractor.rate), seed)
        return dataclasses.replace(self, extractor=fitted)

    def extract(self, signal: Audio) -> Floats:
        return self.extractor.extract(Audio(signal.samples, self.extractor.rate))

    def segments(self, length: int) -> Integers:
        return self.extractor.segments(length)

    def extract_segments(self, signal: Audio) -> Floats:
        return self.extractor.extract_segments(Audio(signal.samples, self.extractor.rate))


class _Replayed(Sequence[Audio]):
    """The signals' samples at another rate. Each is still decoded only when it is asked for."""

    def __init__(self, signals: Sequence[Audio], rate: int) -> None:
        self._signals, self._rate = signals, rate

    def __len__(self) -> int:
        return len(self._signals)

    @overload
    def __getitem__(self, index: int) -> Audio: ...
    @overload
    def __getitem__(self, index: slice) -> "_Replayed": ...
    def __getitem__(self, index: int | slice) -> "Audio | _Replayed":
        if isinstance(index, slice):
            return _Replayed(self._signals[index], self._rate)
        return Audio(self._signals[index].samples, self._rate)
