"""Vehicle or aircraft type from its sound."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.features.augment.foreign_sounds import noise_and_gusts
from fieldsense.features.augment.sounds import coming_or_going, machine_copies, throughout
from fieldsense.features.feature_set import FeatureSet, Refusals
from fieldsense.features.sound_texture import SoundTexture
from fieldsense.features.wavelet import WaveletEnergies
from fieldsense.media.audio.windows import Windowing
from fieldsense.tuners.method import Method

_CLIPS = Windowing(length_s=5, hop_s=5)
# The spectrogram stops under 4 kHz, which every recorder keeps, so that a missing top band shows less.
_TEXTURE = SoundTexture(
    whisper_layers=1,
    dinov2_layers=(5, 6, 7),
    patch_spread=True,
    top_hz=3700,
    patches_high=10,
    frames_per_column=3,
    periodic=True,
)

DOMAIN = Domain(
    name="targets",
    title="Vehicle sounds",
    summary="Vehicle or aircraft type from its sound",
    icon=(
        "M12 2.5c1 0 1.5 1.5 1.5 3v4l7.5 4.5v2l-7.5-2v4l2.5 2v1.5l-4-1-4 1V20l2.5-2v-4L3 "
        "16v-2l7.5-4.5v-4c0-1.5.5-3 1.5-3z"
    ),
    invitation="Drop recordings here",
    label_noun="sounds",
    features={
        "sound-texture": FeatureSet(
            extractor=_TEXTURE,
            windowing=_CLIPS,
            augmenter=machine_copies,
            blenders=(throughout, coming_or_going),
            weights=_TEXTURE.block_weights,
            components=144,
            # One clear pass outweighs a minute of background, and a doubtful window does not.
            focus=30,
            foreign=noise_and_gusts,
            refusals=Refusals(evidence=0.01, lead=0.09, distance=0.002, margin=1.5),
        ),
        "wavelet": FeatureSet(extractor=WaveletEnergies(), windowing=_CLIPS),
        "log-wavelet": FeatureSet(extractor=WaveletEnergies(logarithmic=True), windowing=_CLIPS),
    },
    recipes={
        "best": Recipe(
            features="sound-texture", method=Method("kelm", "grid", balanced=True, max_support=3000)
        ),
        "paper": Recipe(features="wavelet", method=Method("svm", "grid")),
    },
    comparison=Comparison(
        baselines=(Method("bp", "grid"), Method("knn", "grid")),
        split=PaperSplit(kind="files", test_share=1 / 3),
        best_seeds=1,
    ),
)
