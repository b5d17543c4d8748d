"""From a file to the feature rows of each of its windows."""

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any, TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import InputError
from fieldsense.features.extractor import AudioExtractor, Extractor, PictureExtractor
from fieldsense.media.audio.track import check_long_enough
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.signals import Audio, Picture
from fieldsense.media.source import Source
from fieldsense.parts import Part

Signal: TypeAlias = Audio | Picture

# Four steps of 16-bit audio: dither alone stays under it.
_SILENT_SWING = 4 / 32768
BLANK_CONTRAST = 0.02


class Frontend(Part, kind="frontend"):
    """A picture is one window. Windows that are silent or blank give no rows."""

    extractor: Extractor[Any]
    windowing: Windowing | None = None

    @property
    def input_kind(self) -> InputKind:
        return "audio" if isinstance(self.extractor, AudioExtractor) else "image"

    def read(self, source: Source, limits: Limits = DEFAULT_LIMITS) -> Signal:
        """The whole signal, as the extractor wants it."""
        # Each decoder is slow to import, and a model needs only one.
        if isinstance(self.extractor, AudioExtractor):
            from fieldsense.media.audio.decoding import read_audio

            return self.checked(read_audio(source, rate=self.extractor.rate, limits=limits))
        from fieldsense.media.image.decoding import read_picture

        assert isinstance(self.extractor, PictureExtractor)
        side, colour = self.extractor.short_side, self.extractor.sees_colour
        return self.checked(read_picture(source, short_side=side, colour=colour, limits=limits))

    def read_windows(self, source: Source, limits: Limits) -> Iterator[Signal]:
        """A file's windows that are not silent or blank, without holding a long recording in memory."""
        if not (isinstance(self.extractor, AudioExtractor) and self.windowing):
            return filterfalse(is_featureless, [self.read(source, limits)])
        from fieldsense.media.audio.decoding import stream_audio

        rate = self.extractor.rate
        windows = self.windowing.cut(stream_audio(source, rate=rate, limits=limits), rate)
        return filterfalse(is_featureless, (self.checked(window) for _, window in windows))

    def extract(self, signal: Signal) -> list[Floats]:
        """The features of each window, shape (rows, features)."""
        windows: Iterable[Signal] = [signal]
        if isinstance(signal, Audio) and self.windowing:
            windows = (window for _, window in self.windowing.cut([signal.samples], signal.rate))
        return list(self._extract(filterfalse(is_featureless, windows)))

    def extract_file(self, source: Source, limits: Limits) -> Iterator[Floats]:
        """The same as `extract(read(source))`, window by window."""
        return self._extract(self.read_windows(source, limits))

    def _extract(self, windows: Iterable[Signal]) -> Iterator[Floats]:
        return filter(len, map(self.extractor.extract, windows))

    def checked(self, signal: Signal) -> Signal:
        """The signal, unless it is too short or too small for the extractor."""
        match signal, self.extractor:
            case Audio(duration_s=lasts), AudioExtractor(shortest_s=needs):
                check_long_enough(lasts, needs)
            case Picture(pixels=pixels), PictureExtractor(smallest_side=needs) if (
                min(pixels.shape[:2]) < needs
            ):
                raise InputError(
                    f"the image is {pixels.shape[1]} x {pixels.shape[0]} pixels; "
                    f"the smallest usable size is {needs} x {needs}",
                    "image_too_small",
                )
        return signal


def is_featureless(signal: Signal) -> bool:
    """Silence, or a picture of one shade. The test is absolute for sound, so that all zeros count."""
    if isinstance(signal, Audio):
        return bool(np.ptp(signal.samples) <= _SILENT_SWING)
    grey = signal.grey()
    return bool(np.ptp(grey) <= BLANK_CONTRAST * grey.max())
