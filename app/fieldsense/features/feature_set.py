"""An extractor, with all that training does to its rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.extractor import Extractor
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.signals import Audio

Augmenter: TypeAlias = Callable[[Any, np.random.Generator], Sequence[Any]]
"""Makes altered copies of a training signal, which stand in for the user's next file."""
Blender: TypeAlias = Callable[[Audio, Audio, np.random.Generator], Audio]
"""Lays a training sound over a background."""


@dataclass(frozen=True, kw_only=True)
class Refusals:
    """The share of right answers that each test for unknown input may cost. At 0 the test is off."""

    evidence: float = 0
    lead: float = 0
    """For the margin by which a label must outscore `background`, in a set that has some."""
    untaught: float = 0
    """For species that were not taught. With under five labels, or no kernel machine, a little of it
    goes to `evidence`."""
    distance: float = 0
    margin: float = 1
    """Widens the distance bound, to leave room for the user's other camera or microphone."""
    whiten: bool = False
    """Measure distance in each direction by the training rows' own spread. For a few dozen features."""


@dataclass(frozen=True, kw_only=True)
class FeatureSet:
    """An extractor, and how its rows reach a learner."""

    extractor: Extractor[Any]
    windowing: Windowing | None = None
    augmenter: Augmenter | None = None
    most_augmented: float = math.inf
    """In a larger set, only about this many files get altered copies."""
    blenders: tuple[Blender, ...] = ()
    """Each makes one more copy, over one of the set's own files of the label `background`, if it has any."""
    standardise: bool = True
    weights: Floats | None = None
    """A factor for each feature after standardising, to balance blocks of unequal size."""
    squash: float | None = None
    """Hold standardised features softly within this size, so that a few wild ones cannot decide."""
    components: int | None = None
    """Keep only this many principal components."""
    max_rows: int = 60_000
    """Frames or tiles beyond this are thinned evenly for training."""
    focus: float = 0.0
    """How far the pooling of windows favours those with a high top score. At 0 it is their mean."""
    foreign: Callable[[int, np.random.Generator], Sequence[Audio]] | None = None
    """Makes sounds, at a given rate, that belong to no label. They are learnt as one more class."""
    speech: bool = False
    """Whether the input is one voice, to be scanned an utterance at a time, with no many-label detector."""
    refusals: Refusals = Refusals(distance=0.01)
