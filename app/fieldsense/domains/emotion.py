"""Emotion from speech."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe
from fieldsense.features.prosody import Prosody
from fieldsense.media.windows import Windowing
from fieldsense.tuners.method import Budget, Method

DOMAIN = Domain(
    name="emotion",
    summary="Emotion from speech",
    features={"prosody": FeatureSet(extractor=Prosody(), windowing=Windowing(length_s=10, hop_s=10))},
    recipes={
        "paper": Recipe(features="prosody", method=Method("lssvm", "immune", budget=Budget(80, 400, 0.1)))
    },
)
