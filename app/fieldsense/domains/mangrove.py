"""Mangrove species from a photo of a leaf."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.features.augment.photo import photo_copies
from fieldsense.features.feature_set import FeatureSet, Refusals
from fieldsense.features.leaf import Leaf
from fieldsense.features.pixels import GreyPixels
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="mangrove",
    title="Leaf photos",
    summary="Mangrove species from a photo of a leaf",
    icon="M4 21c1-5 5-9 11-12M6.5 16C3 9 9 4 20 3.5c1 10-4 17-13.5 12.5",
    invitation="Drop photos here",
    label_noun="species",
    features={
        "dinov2": FeatureSet(
            extractor=Leaf(),
            augmenter=photo_copies,
            components=256,
            refusals=Refusals(distance=0.01, margin=1.15, evidence=0.005, untaught=0.115),
        ),
        "pixels": FeatureSet(extractor=GreyPixels(), standardise=False, refusals=Refusals()),
    },
    recipes={
        "best": Recipe(features="dinov2", method=Method("kelm", "grid")),
        "paper": Recipe(features="pixels", method=Method("synergetic", "pso")),
    },
    comparison=Comparison(
        baselines=(Method("synergetic", "none"),),
        split=PaperSplit(kind="copies", size=50, repeats=5),
        trials=400,
        best_seeds=1,
    ),
)
