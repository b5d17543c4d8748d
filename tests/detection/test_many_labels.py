"""Models that are trained on annotated recordings, through `train`, `scan`, `predict` and `evaluate`."""

import dataclasses
import wave

import numpy as np
import pytest

import fieldsense
from fieldsense.detection.training.time_scale import strongest_pitch
from fieldsense.domains import birdsong
from fieldsense.features.patches import Patches
from fieldsense.media.signals import Audio
from tests.recordings import RATE, events, wav

SWEEPS_HZ = {"wren": (4000, 6000), "gull": (2200, 1400)}


@pytest.fixture(scope="module", autouse=True)
def small_features():
    """The default features with a small codebook and no foreign sounds, which take most of the time."""
    small = dataclasses.replace(
        birdsong.DOMAIN.features["patches"], extractor=Patches(atoms=24, noise_margin=1.5), foreign=None
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(birdsong.DOMAIN.features, "patches", small)
        yield


def sound(seconds, calls, seed, rate=RATE, speed=1.0):
    """Noise with calls of three notes, each given as (start, label, loudness)."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.01, round(seconds * rate))
    for start, label, loudness in calls:
        hertz = np.linspace(*SWEEPS_HZ[label], round(0.15 * rate / speed)) * speed * rng.uniform(0.97, 1.03)
        note = loudness * np.sin(2 * np.pi * np.cumsum(hertz) / rate) * np.hanning(len(hertz))
        for number in range(3):
            samples[round((start + 0.25 * number / speed) * rate) :][: len(note)] += note
    return samples.astype(np.float32)


def annotate(folder, name, seconds, calls, seed, speed=1.0):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.wav").write_bytes(wav(sound(seconds, calls, seed, speed=speed)))
    (folder / f"{name}.txt").write_text("".join(f"{at}\t{at + 0.65}\t{label}\n" for at, label, _ in calls))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    for seed in range(3):
        calls = [
            (1 + seed, "wren", 0.2),
            (6 + seed, "gull", 0.2),
            (11, "wren", 0.2),
            (11.2 + seed, "gull", 0.2),
        ]
        annotate(folder, seed, 20, calls, seed)
    return folder


@pytest.fixture(scope="module")
def model(taught, small_features):
    return fieldsense.train("birdsong", taught, jobs=1)


def test_two_labels_at_once_are_both_found_and_are_no_mistake(model):
    calls = [(2, "wren", 0.1), (2.1, "gull", 0.1), (13, "gull", 0.1)]
    reply = fieldsense.scan(model, wav(sound(20, calls, 7)))
    assert sorted(events(reply)) == [(0, 5, "gull"), (0, 5, "wren"), (10, 15, "gull")]
    assert sorted(reply["thresholds"]) == ["gull", "wren"]
    assert not [warning for warning in model.card["warnings"] if "wrong" in warning]
    assert not model.card["data"]["likely_mislabelled"]


def test_predict_lists_what_it_heard_and_says_when_a_long_recording_is_mixed(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    model = fieldsense.load(tmp_path / "m.safetensors")
    calls = [(1, "wren", 0.1), (3, "gull", 0.1)]
    clip = model.predict(wav(sound(5, calls, 8)))
    assert ({each["label"] for each in clip["heard"]}, clip["warnings"]) == ({"wren", "gull"}, [])
    mixed = model.predict(wav(sound(20, [(1, "wren", 0.1), (16, "gull", 0.1)], 9)))
    assert "is mixed" in mixed["warnings"][0]
    plain = model.predict(wav(sound(20, [(1, "wren", 0.1), (16, "wren", 0.1)], 9)))
    assert ([each["label"] for each in plain["heard"]], plain["warnings"]) == (["wren"], [])


def test_a_lower_precision_lowers_every_threshold(model):
    usual, low = (
        fieldsense.scan(model, wav(sound(5, [], 1)), precision=each)["thresholds"] for each in (None, 0.6)
    )
    assert all(low[label] < usual[label] for label in usual)


def test_evaluate_counts_missed_and_false_detections_by_label(model, tmp_path):
    annotate(tmp_path, "a", 20, [(1, "wren", 0.1), (6, "gull", 0.1), (11, "gull", 0.1)], 10)
    # The second gull is left out, and a wren is claimed where there is none.
    (tmp_path / "a.txt").write_text("1\t2\twren\n6\t7\tgull\n16\t17\twren\n18\t19\t<b>rail\n")
    figures = fieldsense.evaluate(model, tmp_path, report=tmp_path / "report.html")
    found = figures["detection"]
    assert (found["precision"], found["recall"]) == (0.6667, 0.6667)
    assert {label: (each["precision"], each["recall"]) for label, each in found["labels"].items()} == {
        "gull": (0.5, 1),
        "wren": (1, 0.5),
    }
    assert any("lacks: <b>rail" in warning for warning in figures["warnings"])
    assert "Precision against recall" in (tmp_path / "report.html").read_text()


def test_confirming_a_scan_and_training_again_raises_recall(model, taught, tmp_path):
    """At a new site the birds sing higher. The many that the scan misses must not become background."""
    calls = [(2, "wren", 0.05), (7, "gull", 0.05)]
    for seed, speed in enumerate(np.linspace(1.04, 1.3, 8)):
        annotate(tmp_path / "test", seed, 10, calls, 20 + seed, speed)
        annotate(tmp_path / "card", seed, 10, calls, 30 + seed, speed)
        (tmp_path / "card" / f"{seed}.txt").unlink()
    fieldsense.scan(model, tmp_path / "card", out=tmp_path / "card", format="raven", jobs=1)
    second = fieldsense.train("birdsong", [taught, tmp_path / "card"], jobs=1)
    before, after = (fieldsense.evaluate(each, tmp_path / "test")["detection"] for each in (model, second))
    assert 0 < before["recall"] < after["recall"]
    assert after["precision"] >= 0.9


@pytest.mark.parametrize(("rate", "speed"), [(192_000, 14), (1000, 1 / 70)], ids=["bats", "infrasound"])
def test_the_band_and_time_scale_follow_the_training_sounds(tmp_path, rate, speed):
    def write(path, label, seed):
        path.parent.mkdir(exist_ok=True, parents=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            samples = sound(2 / speed, [(0.5 / speed, label, 0.1)], seed, rate, speed)
            file.writeframes((samples * 32767).astype("<i2").tobytes())
        return path

    for seed, label in enumerate([*SWEEPS_HZ] * 3):
        write(tmp_path / "data" / label / f"{seed}.wav", label, seed)
    fieldsense.train("birdsong", tmp_path / "data", jobs=1).save(tmp_path / "m.safetensors")
    model = fieldsense.load(tmp_path / "m.safetensors")
    assert any("this model hears from" in warning for warning in model.card["warnings"])
    for label in SWEEPS_HZ:
        new = write(tmp_path / "new.wav", label, 50)
        assert model.predict(new)["label"] == label
        assert [each["label"] for each in fieldsense.scan(model, new)["detections"]] == [label]


def test_loud_rumble_does_not_set_the_pitch_and_noise_has_none():
    rumble = np.cumsum(np.random.default_rng(0).normal(0, 0.002, 5 * RATE)).astype(np.float32)
    assert 4000 < strongest_pitch(Audio(sound(5, [(1, "wren", 0.1)], 0) + rumble, RATE)) < 6000
    assert strongest_pitch(Audio(sound(5, [], 0), RATE)) is None
