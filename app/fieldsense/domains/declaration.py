"""What a domain declares: its input, the features that suit it, and its two recipes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.extractor import Extractor
from fieldsense.media.signals import Audio
from fieldsense.media.windows import Windowing
from fieldsense.tuners.method import Method

Copier: TypeAlias = Callable[[Any, np.random.Generator], Sequence[Any]]
"""Makes altered copies of a training signal, which stand in for the user's next file."""
Blender: TypeAlias = Callable[[Audio, Audio, np.random.Generator], Audio]
"""Lays a training sound over a background."""


@dataclass(frozen=True, kw_only=True)
class Refusals:
    """The share of right answers that each test for unknown input may cost. At 0 the test is off."""

    evidence: float = 0
    contrast: float = 0
    """With too few labels or files for this test, its share goes to `evidence`."""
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
    copier: Copier | None = None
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
    refusals: Refusals = Refusals(distance=0.01)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    features: str
    method: Method


@dataclass(frozen=True, kw_only=True)
class PaperSplit:
    """How the paper divided its data. `compare --protocol paper` repeats it."""

    kind: Literal["files", "frames", "tiles", "voice", "copies", "readings"] = "files"
    test_share: float = 1 / 3
    size: int = 0
    """How many frames, tiles, copies or readings are drawn."""
    repeats: int = 1


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` runs beside the two recipes, and how much work it does unless told otherwise."""

    baselines: tuple[Method, ...] = ()
    """Each is given the paper's features."""
    split: PaperSplit = PaperSplit()
    class_counts: tuple[int, ...] = ()
    trials: int = 67
    max_rows: int = 4000
    """Frames or tiles are thinned to this, alike for every learner."""
    best_seeds: int | None = None
    """Fewer seeds for `best`, where it is slow to fit."""


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    summary: str
    features: Mapping[str, FeatureSet | None]
    """By the name that `--features` takes. Forecasts read tables, and have no extractor."""
    recipes: Mapping[str, Recipe]
    comparison: Comparison = Comparison()

    @property
    def forecasts(self) -> bool:
        return None in self.features.values()
