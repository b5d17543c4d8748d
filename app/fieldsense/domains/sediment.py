"""Seabed sediment from a side-scan sonar tile."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe
from fieldsense.features.texture import SelectedHaralick, Texture
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="sediment",
    summary="Seabed sediment from side-scan sonar",
    features={
        "texture": FeatureSet(extractor=Texture(), max_rows=10_000),
        "haralick": FeatureSet(extractor=SelectedHaralick(), max_rows=10_000),
    },
    recipes={"paper": Recipe(features="texture", method=Method("elm-adaboost", "grid"))},
)
