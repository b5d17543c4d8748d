"""Vehicle or aircraft type from its sound."""

from fieldsense.domains.declaration import Domain, FeatureSet, Recipe
from fieldsense.features.augment_machine import machine_copies
from fieldsense.features.sound_texture import BLOCK_WEIGHTS, SoundTexture
from fieldsense.features.wavelet import WaveletEnergies
from fieldsense.media.windows import Windowing
from fieldsense.tuners.method import Method

_CLIPS = Windowing(length_s=5, hop_s=5)

DOMAIN = Domain(
    name="targets",
    summary="Vehicle or aircraft type from its sound",
    features={
        "sound-texture": FeatureSet(
            extractor=SoundTexture(), windowing=_CLIPS, copier=machine_copies, weights=BLOCK_WEIGHTS
        ),
        "wavelet": FeatureSet(extractor=WaveletEnergies(), windowing=_CLIPS),
        "log-wavelet": FeatureSet(extractor=WaveletEnergies(logarithmic=True), windowing=_CLIPS),
    },
    recipes={
        "best": Recipe(
            features="sound-texture", method=Method("kelm", "grid", kernel="linear", balanced=True)
        ),
        "paper": Recipe(features="wavelet", method=Method("svm", "grid")),
    },
)
