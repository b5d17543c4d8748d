"""Mangrove species from a photo of a leaf."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe, Refusals
from fieldsense.features.pixels import GreyPixels
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="mangrove",
    summary="Mangrove species from a photo of a leaf",
    features={"pixels": FeatureSet(extractor=GreyPixels(), standardise=False, refusals=Refusals())},
    recipes={"paper": Recipe(features="pixels", method=Method("synergetic", "pso"))},
)
