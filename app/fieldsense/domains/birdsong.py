"""Bird species from a recording."""

from fieldsense.birdnet.extractors import BIRDNET_WINDOWS, BirdnetEmbedding
from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.features.augment.foreign_sounds import foreign_sounds
from fieldsense.features.feature_set import FeatureSet, Refusals
from fieldsense.features.mfcc import Mfcc, MfccStatistics
from fieldsense.features.patches import Patches
from fieldsense.media.audio.windows import Windowing
from fieldsense.tuners.method import Method

_CLIPS = Windowing(length_s=10, hop_s=10)
# High enough that a few seconds of song outweigh minutes of background.
_FOCUS = 30
# Evidence stops speech and machines, and the second test species that were not taught.
_REFUSALS = Refusals(evidence=0.005, untaught=0.11)

DOMAIN = Domain(
    name="birdsong",
    title="Bird species",
    summary="Bird species from a recording",
    icon=(
        "M3 20 13 7a3.5 3.5 0 0 1 6.5 1L22 9l-2.5 1v1a7 7 0 0 1-7 7H4.5M9 14.5c3 0 5-1.5 5.5-4M11 "
        "18v3m4-3.5V21M16.5 8h.01"
    ),
    label_noun="species",
    wider_model="birdnet",
    invitation="Drop recordings here",
    features={
        # These two give rows of unit length, whose rare features standardising would blow up.
        "patches": FeatureSet(
            extractor=Patches(noise_margin=1.5),
            windowing=Windowing(length_s=5, hop_s=5),
            standardise=False,
            focus=_FOCUS,
            foreign=foreign_sounds,
            refusals=_REFUSALS,
        ),
        "birdnet": FeatureSet(
            extractor=BirdnetEmbedding(),
            windowing=BIRDNET_WINDOWS,
            standardise=False,
            focus=_FOCUS,
            foreign=foreign_sounds,
            refusals=_REFUSALS,
        ),
        "mfcc": FeatureSet(extractor=Mfcc(rate=32_000), windowing=_CLIPS),
        "mfcc24": FeatureSet(extractor=Mfcc(rate=32_000, coefficients=24), windowing=_CLIPS),
        "mfcc36": FeatureSet(extractor=Mfcc(rate=32_000, coefficients=36), windowing=_CLIPS),
        "mfcc-statistics": FeatureSet(extractor=MfccStatistics(rate=32_000), windowing=_CLIPS),
    },
    recipes={
        "best": Recipe(features="patches", method=Method("kelm", "grid", kernel="linear")),
        "paper": Recipe(features="mfcc", method=Method("kelm", "krill")),
    },
    comparison=Comparison(
        baselines=(
            *(Method("kelm", tuner) for tuner in ("pso", "ga", "aco")),
            *(Method(learner, "none") for learner in ("kelm", "svm", "bp", "elm")),
        ),
        split=PaperSplit(kind="frames", test_share=0.3, size=11_500),
        class_counts=(5, 10, 20, 30),
        trials=30,
        max_rows=3600,
        best_seeds=1,
    ),
)
