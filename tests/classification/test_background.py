import dataclasses

import numpy as np
import pytest

import fieldsense
from fieldsense.classification.training.corpus import read_corpus
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.datasets.reading import read_dataset
from fieldsense.detection.training.windows import training_windows
from fieldsense.domains import domain_named
from fieldsense.parallel.workers import Workers
from tests.synthetic import audio_bytes, call, write_set

PITCHES_HZ = {"Background": 300, "high": 4000, "low": 1700}


def sound(label, seed, seconds=1.5):
    return call(PITCHES_HZ[label], seed, seconds)


def written(folder, labels, count):
    return write_set(folder, labels, lambda label, seed: audio_bytes(sound(label, seed)), "wav", count)


def described(folder):
    """Its one blender gives the background alone, so that each blend shows whose it is."""
    wavelet = domain_named("targets").features["wavelet"]
    features = dataclasses.replace(wavelet, blenders=(lambda audio, background, rng: background,))
    corpus = read_corpus(read_dataset(folder), frontend_of(features), Workers(1))
    return CorpusFeatures(corpus, features, seed=0, workers=Workers(1))


def test_a_detector_learns_each_copy_in_the_fold_of_its_file(tmp_path):
    features = described(written(tmp_path, PITCHES_HZ, 4))
    corpus, (frontend, examples) = features.corpus, features.for_learning(features.corpus.everything)
    copies = [[each.windows[0].copy()] for each in examples]
    _, windows = training_windows(frontend, corpus.examples, corpus.groups, [], 0, Workers(1), copies=copies)
    originals = {each.rows.tobytes(): each for each in windows if each.real}
    altered = [each for each in windows if each.weight == 0]
    assert len(altered) == len(corpus.examples)
    for copy in altered:
        original = originals[copy.rows.tobytes()]
        assert (copy.fold, copy.targets.tolist()) == (original.fold, original.targets.tolist())


def test_a_background_on_the_test_side_lies_under_no_training_sound(tmp_path):
    features = described(written(tmp_path, PITCHES_HZ, 6))
    _, everything = features.for_learning(features.corpus.everything)
    owner = {each.windows[0].tobytes(): index for index, each in enumerate(everything)}

    def beneath(examples):
        return [owner[rows.tobytes()] for each in examples for rows in each.copies]

    used = beneath(everything)
    assert [features.corpus.examples[index].label for index in used] == ["Background"] * 18
    train = np.delete(features.corpus.everything, used[-1])
    assert beneath(features.for_learning(train)[1]) == [used[i] for i in train if used[i] != used[-1]]


def test_a_set_without_background_gets_no_blends(tmp_path):
    features = described(written(tmp_path, ["high", "low"], 3))
    assert [each.copies for each in features.for_learning(features.corpus.everything)[1]] == [[]] * 6


@pytest.mark.parametrize("bird_seed", [20, 21])
def test_clear_background_does_not_drown_the_one_call_in_it(own_model, bird_seed):
    ambience = np.concatenate([sound("Background", seed % 6, 5) for seed in range(12)])
    assert own_model.predict(audio_bytes(ambience))["label"] == "Background"
    ambience[30 * 48_000 : 35 * 48_000] += sound("low", bird_seed, 5)
    assert own_model.predict(audio_bytes(ambience))["label"] == "low"


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    return fieldsense.train("birdsong", written(tmp_path_factory.mktemp("site"), PITCHES_HZ, 6), jobs=1)
