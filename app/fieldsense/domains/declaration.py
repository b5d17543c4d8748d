"""What a domain declares: its input, the features that suit it, and its two recipes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fieldsense.features.feature_set import FeatureSet
from fieldsense.tuners.method import Method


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
    title: str
    """Two or three words, for a list of models."""
    summary: str
    icon: str
    """An SVG path: a line drawing on a grid of 24."""
    invitation: str
    """What the web page asks a user to drop on it."""
    label_noun: str = "labels"
    """What its labels are, in the plural."""
    wider_model: str | None = None
    """A model that knows far more of them, for a refusal to point to."""
    maps_rasters: bool = False
    """Its pictures are tiles of a mosaic, so a scan of a large one gives a map."""
    job: Literal["classification", "forecasting"] = "classification"
    """The package that trains, evaluates and compares its models."""
    features: Mapping[str, FeatureSet] = field(default_factory=dict)
    """The extractors, by the name that `--features` takes."""
    recipes: Mapping[str, Recipe]
    comparison: Comparison = Comparison()

    @property
    def feature_names(self) -> list[str]:
        return list(dict.fromkeys([*self.features, *(each.features for each in self.recipes.values())]))
