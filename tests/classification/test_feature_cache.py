import dataclasses
import os
import sys

import numpy as np
import pytest

from fieldsense.classification.training import feature_cache
from fieldsense.classification.training.corpus import read_corpus
from fieldsense.classification.training.extraction import CorpusFeatures, frontend_of
from fieldsense.classification.training.feature_cache import cached, code_hash, trim_cache
from fieldsense.datasets.reading import read_dataset
from fieldsense.features.feature_set import FeatureSet
from fieldsense.features.mfcc import MfccStatistics
from fieldsense.parallel.workers import Workers
from tests.synthetic import audio_bytes, call

WINDOWS = [np.arange(6, dtype=np.float32).reshape(2, 3), np.ones((1, 3), np.float32)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDSENSE_FEATURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(feature_cache, "_WORTH_KEEPING_BYTES_PER_S", float("inf"))
    return tmp_path / "cache"


def is_kept(key):
    made = []
    windows = cached(key, lambda: made.append(key) or WINDOWS)
    assert [rows.tolist() for rows in windows] == [rows.tolist() for rows in WINDOWS]
    return not made


def test_other_content_or_settings_get_their_own_features(tmp_path):
    path = tmp_path / "data/wren/0.wav"
    path.parent.mkdir(parents=True)

    def check(extractor):
        features = FeatureSet(extractor=extractor)
        frontend = frontend_of(features)
        corpus = read_corpus(read_dataset(tmp_path / "data"), frontend, Workers(1))
        (windows,) = CorpusFeatures(corpus, features, seed=0, workers=Workers(1)).for_testing(frontend, [0])
        assert np.array_equal(windows, frontend.extract(frontend.read(path)))

    extractor = MfccStatistics(rate=16_000)
    for pitch_hz in (900, 3000):
        path.write_bytes(audio_bytes(call(pitch_hz, seconds=0.5)))
        check(extractor)
    check(dataclasses.replace(extractor, coefficients=12))


def test_trimming_drops_the_least_recently_used(folder, monkeypatch):
    for age, key in enumerate("abc"):
        before = set(folder.glob("*"))
        assert not is_kept(key)
        (entry,) = set(folder.glob("*")) - before
        os.utime(entry, (age, age))
    assert is_kept("a")
    monkeypatch.setattr(feature_cache, "_MOST_BYTES", 2 * entry.stat().st_size)
    trim_cache()
    assert [is_kept(key) for key in "acb"] == [True, True, False]


def test_any_flipped_bit_only_costs_time(folder):
    assert not is_kept("a")
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for place in range(len(whole)):
        entry.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        assert not is_kept("a")
    assert is_kept("a")


def test_an_edit_of_any_code_behind_an_extractor_changes_its_key(tmp_path, monkeypatch):
    package = tmp_path / "sensors"
    package.mkdir()
    (package / "extractor.py").write_text("from sensors import spectrum\n")
    (package / "spectrum.py").write_text("from sensors.units import FLOOR\n")
    monkeypatch.syspath_prepend(tmp_path)

    def key_with(floor):
        (package / "units.py").write_text(f"FLOOR = {floor}\n")
        code_hash.cache_clear()
        feature_cache._source_and_imports.cache_clear()
        return code_hash("sensors.extractor")

    assert key_with(1) == key_with(1) != key_with(20)
    for name in [name for name in sys.modules if name.startswith("sensors")]:
        del sys.modules[name]
