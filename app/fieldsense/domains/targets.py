"""Vehicle or aircraft type from its sound."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe
from fieldsense.features.wavelet import WaveletEnergies
from fieldsense.media.windows import Windowing
from fieldsense.tuners.method import Method

_CLIPS = Windowing(length_s=5, hop_s=5)

DOMAIN = Domain(
    name="targets",
    summary="Vehicle or aircraft type from its sound",
    features={
        "wavelet": FeatureSet(extractor=WaveletEnergies(), windowing=_CLIPS),
        "log-wavelet": FeatureSet(extractor=WaveletEnergies(logarithmic=True), windowing=_CLIPS),
    },
    recipes={"paper": Recipe(features="wavelet", method=Method("svm", "grid"))},
)
