"""What every feature extractor offers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

import numpy as np

from fieldsense.arrays import Floats, Integers
from fieldsense.media.signals import Audio, Picture
from fieldsense.parts import Part

if TYPE_CHECKING:
    from fieldsense.scorers import LinearScorer

SignalT = TypeVar("SignalT", Audio, Picture)


class Extractor(Part, Generic[SignalT]):
    """Its fields are all of its settings, and anything that it has learnt."""

    def extract(self, signal: SignalT) -> Floats:
        """Finite float32 features, shape (rows, features). A learner sees each row as one sample.

        Most extractors give one row. None means that the signal holds nothing to describe.
        """
        raise NotImplementedError

    @property
    def learns(self) -> bool:
        """Whether `fitted` looks at the signals, so that it must run again inside each fold."""
        return False

    def fitted(self, signals: Sequence[SignalT], seed: int) -> Self:
        """A copy that has learnt from these training signals, which may be decoded anew on each access."""
        return self

    def prepare(self) -> None:
        """Download and open what `extract` needs. Raises UnavailableError with the remedy."""


class AudioExtractor(Extractor[Audio]):
    """Describes one window of a recording. Callers give it at `rate`, and at least `shortest_s` long."""

    rate: int
    shortest_s: float = 0.1

    band_hz: ClassVar[tuple[float, float] | None] = None
    """The pitches that it hears, if it suits sounds that are slowed down or sped up to reach them."""

    @property
    def by_frame(self) -> bool:
        """Whether `extract` gives a row for each frame, and not one for the window."""
        return False

    def prior(self, labels: Sequence[str]) -> "LinearScorer | None":
        """What a pretrained network already knows: from a row of `extract` to each label's log-odds."""
        return None

    def segments(self, length: int) -> Integers:
        """The short stretches of a window of `length` samples that `extract_segments` describes.

        Shape (segments, 2): first and last sample. Most extractors describe only the whole window.
        """
        return np.empty((0, 2), np.int64)

    def extract_segments(self, signal: Audio) -> Floats:
        """The row of `extract`, and then one for each of `segments`, from one pass over the sound."""
        return self.extract(signal)


class PictureExtractor(Extractor[Picture]):
    """Describes one picture of at least `smallest_side` pixels each way.

    With `short_side` set, a decoder may shrink a larger picture down to that first. Texture needs the
    pixels as they are, and leaves it None.
    """

    sees_colour: ClassVar[bool] = True

    short_side: int | None = None
    smallest_side: int = 12
