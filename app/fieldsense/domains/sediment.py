"""Seabed sediment from a side-scan sonar tile."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.features.augment.sonar import sonar_copies
from fieldsense.features.feature_set import FeatureSet, Refusals
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.features.texture import SelectedHaralick, Texture
from fieldsense.tuners.method import Method

DOMAIN = Domain(
    name="sediment",
    title="Seabed sonar",
    summary="Seabed sediment from side-scan sonar",
    icon=(
        "M3 6q2.25-2.5 4.5 0T12 6t4.5 0T21 6M3 12q2.25-2.5 4.5 0T12 12t4.5 0 4.5 0M3 20h18M6 20a2.5"
        " 3 0 0 1 5 0m3 0a2 2 0 0 1 4 0"
    ),
    invitation="Drop sonar images here",
    label_noun="kinds of seabed",
    maps_rasters=True,
    features={
        "gain-free": FeatureSet(
            extractor=GainFreeTexture(),
            augmenter=sonar_copies,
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
