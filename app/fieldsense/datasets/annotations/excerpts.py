"""Excerpts of long recordings, each recording decoded once however often they are read."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.datasets.annotations.spans import Span
from fieldsense.datasets.annotations.tables import Selection
from fieldsense.datasets.examples import Example
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.media.audio.decoding import stream_audio
from fieldsense.media.audio.header import read_header
from fieldsense.media.limits import Limits
from fieldsense.media.signals import Audio
from fieldsense.media.source import opened
from fieldsense.model.frontend import Frontend, Signal

ANY_LENGTH = Limits(max_audio_seconds=float("inf"))


@dataclass(frozen=True)
class Cuts:
    """All that is wanted of one recording."""

    path: Path
    modified_ns: int
    spans: tuple[Span, ...]


class Spool:
    """Decoded excerpts in a nameless temporary file, which even a kill does not leave behind."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file_lock = threading.Lock()
        self._decoding: dict[tuple[Cuts, int], threading.Lock] = {}
        self._places: dict[tuple[Cuts, int], dict[Span, tuple[int, int]] | InputError] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _workers_own, ()

    def samples(self, cuts: Cuts, span: Span, rate: int) -> Floats:
        with self._decoding.setdefault(key := (cuts, rate), threading.Lock()):
            if key not in self._places:
                self._places[key] = self._decoded(cuts, rate)
        if isinstance(places := self._places[key], InputError):
            raise InputError(str(places), places.code)
        offset, size = places[span]
        with self._file_lock:
            self._file.seek(offset)
            return np.frombuffer(self._file.read(size), np.float32).copy()

    def _decoded(self, cuts: Cuts, rate: int) -> dict[Span, tuple[int, int]] | InputError:
        places = {}
        try:
            for span, samples in _cut(
                stream_audio(cuts.path, rate=rate, limits=ANY_LENGTH), cuts.spans, rate
            ):
                with self._file_lock:
                    places[span] = self._file.seek(0, os.SEEK_END), self._file.write(samples.tobytes())
        except (InputError, NotFoundError) as error:
            return InputError(str(error), error.code)
        except OSError as error:
            raise UsageError(
                f"excerpts cannot be stored: {error.strerror}; set TMPDIR to a larger disk"
            ) from None
        return places


@dataclass(frozen=True, kw_only=True)
class Excerpt(Example):
    """A stretch of an annotated recording. One that holds several labels is an example of each."""

    span: Span
    selections: tuple[Selection, ...]
    """Those that touch it, in the recording's time."""
    complete: bool
    """Whether the time between them was judged."""
    weight: float
    """How many windows of the recording it stands for."""
    cuts: Cuts = field(compare=False, repr=False)
    spool: Spool = field(compare=False, repr=False)

    def read(self, frontend: Frontend) -> Signal:
        if not isinstance(extractor := frontend.extractor, AudioExtractor):
            raise UsageError(f"{self.path} is a recording, and this domain takes an {frontend.input_kind}")
        audio = Audio(self.spool.samples(self.cuts, self.span, extractor.rate), extractor.rate)
        if audio.duration_s < extractor.shortest_s:
            raise InputError(f"it is shorter than {extractor.shortest_s:g} s", "audio_too_short")
        return audio


def duration_of(recording: Path) -> float:
    with opened(recording) as file:
        if (header := read_header(file)).exact:
            return header.duration_s
        return sum(map(len, stream_audio(file, rate=header.rate, limits=ANY_LENGTH))) / header.rate


def _cut(blocks: Iterable[Floats], spans: Iterable[Span], rate: int) -> Iterator[tuple[Span, Floats]]:
    waiting = deque(sorted(spans))
    held: Floats = np.empty(0, np.float32)
    held_from = 0

    def taken() -> tuple[Span, Floats]:
        start, end = span = waiting.popleft()
        return span, held[round(start * rate) - held_from : round(end * rate) - held_from]

    for block in blocks:
        held = np.concatenate([held, block])
        while waiting and round(waiting[0][1] * rate) <= held_from + len(held):
            yield taken()
        if not waiting:
            return
        spent = min(len(held), round(waiting[0][0] * rate) - held_from)
        held, held_from = held[spent:], held_from + spent
    while waiting:
        yield taken()


@cache
def _workers_own() -> Spool:
    """A Dask worker keeps one for all of its tasks."""
    return Spool()
