"""Cut a stream of samples into windows, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.media.signals import Audio
from fieldsense.parts import Part


class Cutter(Protocol):
    """Takes one channel block by block. Each window comes with the index of its first sample."""

    def add(self, block: Floats) -> Iterator[tuple[int, Audio]]:
        """The windows that this block completes."""

    def finish(self) -> Iterator[tuple[int, Audio]]:
        """The windows that the end of the recording completes."""


class Windowing(Part, kind="windowing"):
    length_s: float
    hop_s: float

    def cut(self, blocks: Iterable[Floats], rate: int) -> Iterator[tuple[int, Audio]]:
        """Each window of these mono blocks, with the index of its first sample."""
        cutter = WindowCutter(self, rate)
        for block in blocks:
            yield from cutter.add(block)
        yield from cutter.finish()


class WindowCutter(Cutter):
    """Windows at even steps.

    A recording shorter than a window comes whole. A tail that the last hop leaves out gets a window that
    ends with the recording, unless it is a sliver such as a codec's padding.
    """

    def __init__(self, windowing: Windowing, rate: int) -> None:
        self._rate, self._length = rate, round(windowing.length_s * rate)
        self._hop = min(self._length, max(1, round(windowing.hop_s * rate)))
        self._held: list[Floats] = []
        self._received = self._start = self._covered = 0

    def add(self, block: Floats) -> Iterator[tuple[int, Audio]]:
        self._held.append(block)
        self._received += len(block)
        if self._start + self._length > self._received:
            return
        held = np.concatenate(self._held) if len(self._held) > 1 else block
        self._held = [held[-self._length :]]
        while (end := self._start + self._length) <= self._received:
            yield self._start, Audio(held[self._start - self._received :][: self._length], self._rate)
            self._start, self._covered = self._start + self._hop, end

    def finish(self) -> Iterator[tuple[int, Audio]]:
        if not self._covered or self._received - self._covered > self._length // 10:
            tail = np.concatenate([np.empty(0, np.float32), *self._held])[-self._length :]
            yield self._received - len(tail), Audio(tail, self._rate)
