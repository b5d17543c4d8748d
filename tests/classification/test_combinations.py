"""Any features, learner and tuner train, save, load and answer, or are refused early with the reason."""

import dataclasses
import itertools
from unittest import mock

import pytest

import fieldsense
from fieldsense.classification.training.trainer import check_against_data
from fieldsense.datasets.reading import read_dataset
from fieldsense.errors import UsageError
from fieldsense.training import verbs
from fieldsense.training.plan import make_plan
from fieldsense.tuners import KERNEL_NAMES, LEARNER_NAMES, TUNER_NAMES, Budget
from fieldsense.tuners.method import REGRESSORS
from tests.forecasting.plants import READING, plant_rows, saved
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed, write_set

PITCHES_HZ = {"low": 150, "high": 330}
SETS = {
    "audio": (PITCHES_HZ, lambda label, seed: audio_bytes(call(PITCHES_HZ[label], seed, seconds=0.3))),
    "sediment": (("sand", "rock"), lambda label, seed: image_bytes(seabed(label, seed, 32))),
    "mangrove": (("upright", "lying"), lambda label, seed: image_bytes(leaf(label, seed, 32))),
}
PUBLISHED_FEATURES = {
    "birdsong": ("mfcc", "mfcc24", "mfcc36", "mfcc-statistics"),
    "targets": ("wavelet", "log-wavelet"),
    "emotion": ("prosody",),
    "sediment": ("texture", "texture-whole", "haralick"),
}
PAIRS = [pair for pair in itertools.product(LEARNER_NAMES, TUNER_NAMES) if pair != ("synergetic", "grid")]
FEATURES = [(domain, features) for domain, names in PUBLISHED_FEATURES.items() for features in names]
# The features take turns, so that every pair of learner and tuner runs once.
COMBINATIONS = [
    *((*features, *pair, "rbf") for features, pair in zip(itertools.cycle(FEATURES), PAIRS, strict=False)),
    *(
        ("sediment", "texture", learner, "pso", kernel)
        for learner, kernel in itertools.product(("kelm", "lssvm", "svm"), KERNEL_NAMES)
        if kernel != "rbf"
    ),
    *(("mangrove", "pixels", learner, "pso", "rbf") for learner in ("synergetic", "rbf-network")),
    ("mangrove", "pixels", "lvq", "none", "rbf"),
    ("mangrove", "pixels", "kelm", "grid", "linear"),
]


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    return {name: write_set(tmp_path_factory.mktemp(name), *each, "file", 3) for name, each in SETS.items()}


def trained(data, out, domain, **choices):
    plan = make_plan(domain, "paper", **choices)
    brief = dataclasses.replace(plan.method, budget=Budget(trials=3))
    with mock.patch.object(verbs, "make_plan", return_value=dataclasses.replace(plan, method=brief)):
        model = fieldsense.train(domain, data, out=out, jobs=1)
    return model, fieldsense.load(out)


@pytest.mark.parametrize(("domain", "features", "learner", "tuner", "kernel"), COMBINATIONS)
def test_a_classifier_answers_alike_from_its_file(sets, tmp_path, domain, features, learner, tuner, kernel):
    name = domain if domain in SETS else "audio"
    choices = {"features": features, "learner": learner, "tuner": tuner, "kernel": kernel}
    model, loaded = trained(sets[name], tmp_path / "m.safetensors", domain, **choices)
    labels, make = SETS[name]
    request = make(next(iter(labels)), 7)
    reply = loaded.predict(request)
    assert reply == model.predict(request)
    assert set(reply["scores"]) == set(labels)
    assert sum(reply["scores"].values()) == pytest.approx(1)
    assert [loaded.card[key] for key in ("features", "learner", "tuner")] == [features, learner, tuner]


@pytest.mark.parametrize(
    ("learner", "tuner"), list(zip(itertools.cycle(REGRESSORS), TUNER_NAMES, strict=False))
)
def test_a_soft_sensor_answers_alike_from_its_file(tmp_path, learner, tuner):
    table = saved(tmp_path / "plant.csv", plant_rows(60))
    model, loaded = trained(table, tmp_path / "m.safetensors", "wastewater", learner=learner, tuner=tuner)
    reply = loaded.predict(READING)
    assert reply == model.predict(READING)
    assert reply["forecasts"][0]["value"] == pytest.approx(0.05 * READING["influent_tp"], abs=0.05)


@pytest.mark.parametrize(
    ("domain", "choices", "reason"),
    [
        *(("mangrove", {"learner": name}, "gigabytes") for name in ("elm", "elm-adaboost", "bp")),
        *(
            ("mangrove", {"learner": name}, "copy the training photos")
            for name in ("kelm", "lssvm", "svm", "knn")
        ),
        ("mangrove", {"tuner": "grid"}, "too many for a grid"),
        ("mangrove", {"features": "mfcc"}, "no features 'mfcc'"),
        ("targets", {"learner": "knn", "kernel": "poly"}, "no choice of kernel"),
        ("wastewater", {"learner": "lvq"}, "cannot forecast a number"),
        ("wastewater", {"features": "history"}, "does not apply"),
    ],
)
def test_the_others_are_refused_before_the_data_is_opened(tmp_path, domain, choices, reason):
    with pytest.raises(UsageError, match=reason):
        fieldsense.train(domain, tmp_path / "absent", recipe="paper", **choices)


def test_the_synergetic_network_is_refused_more_labels_than_features(tmp_path):
    write_set(tmp_path, "abcdef", lambda label, seed: image_bytes(seabed("rock", seed)), "png", 2)
    choices = {"features": "texture", "learner": "synergetic", "tuner": "none"}
    with pytest.raises(UsageError, match="6 features for 6 labels"):
        check_against_data(make_plan("sediment", **choices), read_dataset(tmp_path))
    with pytest.raises(UsageError, match="6 features for 6 labels"):
        fieldsense.train("sediment", tmp_path, **choices | {"features": "haralick"})
