"""Emotion from speech."""

from fieldsense.domains.declaration import Comparison, Domain, PaperSplit, Recipe
from fieldsense.features.augment.foreign_sounds import voiceless_sounds
from fieldsense.features.augment.sounds import speech_copies
from fieldsense.features.feature_set import FeatureSet, Refusals
from fieldsense.features.prosody import Prosody
from fieldsense.features.voice import Voice
from fieldsense.media.audio.windows import Windowing
from fieldsense.tuners.method import Budget, Method

DOMAIN = Domain(
    name="emotion",
    title="Tone of speech",
    summary="Emotion from speech",
    icon=(
        "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-4 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zm3 "
        "5.5v2M12 7.5v6m4-4v2"
    ),
    invitation="Drop recordings here",
    label_noun="emotions",
    features={
        "whisper": FeatureSet(
            extractor=Voice(),
            # Half an utterance tells little, so windows overlap.
            windowing=Windowing(length_s=6, hop_s=4),
            augmenter=speech_copies,
            # Keeps a set of a few thousand files within the exact solver.
            most_augmented=1200,
            # Some neurons follow the language, and fire far outside their range in another one.
            squash=2,
            speech=True,
            foreign=voiceless_sounds,
            # One utterance outweighs the room noise around it.
            focus=20,
            # Speech in another language or room lies past the training set, and short of other sounds.
            refusals=Refusals(distance=0.01, margin=1.09, evidence=0.005),
        ),
        "prosody": FeatureSet(extractor=Prosody(), windowing=Windowing(length_s=10, hop_s=10), speech=True),
    },
    recipes={
        "best": Recipe(features="whisper", method=Method("kelm", "grid", kernel="linear")),
        "paper": Recipe(features="prosody", method=Method("lssvm", "immune", budget=Budget(80, 400, 0.1))),
    },
    comparison=Comparison(
        baselines=(Method("lssvm", "none"),),
        split=PaperSplit(kind="voice", test_share=0.5),
        trials=120,
        best_seeds=1,
    ),
)
