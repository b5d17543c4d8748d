"""Seabed sediment from a side-scan sonar tile."""

from fieldsense.domains.declaration import Comparison, Domain, FeatureSet, PaperSplit, Recipe, Refusals
from fieldsense.features.augment_sonar import sonar_copies
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.features.texture import SelectedHaralick, Texture
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="sediment",
    summary="Seabed sediment from side-scan sonar",
    features={
        "gain-free": FeatureSet(
            extractor=GainFreeTexture(),
            copier=sonar_copies,
            refusals=Refusals(distance=0.01, margin=1.15, whiten=True),
        ),
        "texture": FeatureSet(extractor=Texture(), max_rows=10_000),
        "texture-whole": FeatureSet(extractor=Texture(tile=None)),
        "haralick": FeatureSet(extractor=SelectedHaralick(), max_rows=10_000),
    },
    recipes={
        "best": Recipe(features="gain-free", method=Method("kelm", "grid")),
        "paper": Recipe(features="texture", method=Method("elm-adaboost", "grid")),
    },
    comparison=Comparison(
        baselines=(Method("elm", "grid"), Method("bp", "grid"), Method("lvq", "grid"), Method("svm", "pso")),
        split=PaperSplit(kind="tiles", test_share=343 / 1043, size=1043, repeats=3),
        trials=30,
    ),
)
