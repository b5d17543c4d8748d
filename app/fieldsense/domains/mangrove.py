"""Mangrove species from a photo of a leaf."""

from fieldsense.domains.declaration import Comparison, Domain, FeatureSet, PaperSplit, Recipe, Refusals
from fieldsense.features.augment_photo import photo_copies
from fieldsense.features.leaf import Leaf
from fieldsense.features.pixels import GreyPixels
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="mangrove",
    summary="Mangrove species from a photo of a leaf",
    features={
        "dinov2": FeatureSet(
            extractor=Leaf(),
            copier=photo_copies,
            components=256,
            refusals=Refusals(distance=0.01, margin=1.15, evidence=0.025),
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
