"""Bird species from a recording."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe
from fieldsense.features.mfcc import Mfcc, MfccStatistics
from fieldsense.media.windows import Windowing
from fieldsense.tuners.method import Method

_CLIPS = Windowing(length_s=10, hop_s=10)

DOMAIN = Domain(
    name="birdsong",
    summary="Bird species from a recording",
    features={
        "mfcc": FeatureSet(extractor=Mfcc(), windowing=_CLIPS),
        "mfcc24": FeatureSet(extractor=Mfcc(coefficients=24), windowing=_CLIPS),
        "mfcc36": FeatureSet(extractor=Mfcc(coefficients=36), windowing=_CLIPS),
        "mfcc-statistics": FeatureSet(extractor=MfccStatistics(), windowing=_CLIPS),
    },
    recipes={"paper": Recipe(features="mfcc", method=Method("kelm", "krill"))},
)
