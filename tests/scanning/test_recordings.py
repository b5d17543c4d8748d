import csv
import dataclasses
import io
import json
import tracemalloc

import numpy as np
import pytest

import fieldsense
from fieldsense.detection.base import Detector
from fieldsense.detection.detections import Hit, merged
from fieldsense.detection.writers import export
from fieldsense.errors import InputError, UsageError
from fieldsense.model.model import Model
from tests.birdnet_copy import birdnet_copy
from tests.recordings import BUZZARD, GULL, THRUSH, WREN, commented, events, soundscape, wav, write

CALLS = [(10, 30, WREN), (30, 40, BUZZARD), (50, 60, THRUSH), (70, 80, GULL)]


def changed(model, **fields):
    return Model(model.name, model.card, dataclasses.replace(model.predictor, **fields))


@pytest.fixture
def single_label(listener):
    """As the first release made them: without a detector, so that a scan takes the classifier's answer."""
    return changed(fieldsense.load(listener), detector=None)


def relabelled(model, labels):
    return changed(model, labels=tuple(labels.get(label, label) for label in model.predictor.labels))


def test_calls_are_found_where_they_are_and_neighbours_merge(listener):
    content = wav(soundscape(90, CALLS))
    reply = fieldsense.scan(listener, content, jobs=1)
    assert events(reply) == CALLS
    assert reply["duration"] == 90
    assert fieldsense.scan(listener, content, jobs=3) == reply
    assert events(fieldsense.scan(listener, content, merge=False))[:2] == [(10, 20, WREN), (20, 30, WREN)]


def test_merging_keeps_labels_apart_and_takes_the_surest_window():
    hits = [Hit(0, 5, 0, 0.6), Hit(0, 5, 1, 0.7), Hit(5, 10, 0, 0.9), Hit(8, 13, 0, 0.7), Hit(8, 13, 1, 0.8)]
    assert merged(hits) == [Hit(0, 13, 0, 0.9), Hit(0, 5, 1, 0.7), Hit(8, 13, 1, 0.8)]


@pytest.mark.parametrize("level", [0, 0.002, 0.3])
def test_silence_and_noise_give_nothing(listener, single_label, level):
    noise = np.clip(soundscape(30) * level / 0.002, -1, 1)
    assert fieldsense.scan(listener, wav(noise))["detections"] == []
    assert fieldsense.scan(single_label, wav(noise), threshold=0)["detections"] == []


def test_a_window_is_as_sure_as_predict_and_the_threshold_cuts_there(single_label):
    content = wav(soundscape(10, [(0, 10, WREN)]))
    sure = single_label.predict(content)["confidence"]
    [found] = fieldsense.scan(single_label, content, threshold=sure)["detections"]
    assert found["confidence"] == pytest.approx(sure, abs=1e-4)
    assert fieldsense.scan(single_label, content, threshold=(1 + sure) / 2)["detections"] == []


def test_the_default_threshold_is_one_that_a_model_of_few_files_can_reach(single_label):
    few, content = single_label, wav(soundscape(1))
    many = changed(few, seen=np.arange(700))
    assert [fieldsense.scan(model, content)["threshold"] for model in (few, many)] == [0.941, 0.99]


def test_a_higher_precision_asks_more_of_each_label(listener):
    low, high = (
        fieldsense.scan(listener, wav(soundscape(1)), precision=p)["thresholds"] for p in (0.5, 0.99)
    )
    assert all(low[label] <= high[label] for label in low)
    assert low != high


def test_a_model_of_ultrasound_warns_of_a_recorder_that_cannot_hear_it(single_label):
    frontend = single_label.predictor.frontend
    faster = dataclasses.replace(frontend, extractor=dataclasses.replace(frontend.extractor, rate=96_000))
    reply = fieldsense.scan(changed(single_label, frontend=faster), wav(soundscape(1)))
    assert "nothing above 8 kHz" in reply["warnings"][0]


def test_background_is_never_reported(single_label):
    reply = fieldsense.scan(relabelled(single_label, {WREN: "Background"}), wav(soundscape(40, CALLS[:2])))
    assert events(reply) == [CALLS[1]]


def test_a_channel_is_heard_alone(listener):
    stereo = wav(np.column_stack([soundscape(10, [(0, 10, label)]) for label in (WREN, GULL)]))
    assert events(fieldsense.scan(listener, stereo, channel=2)) == [(0, 10, GULL)]
    with pytest.raises(InputError, match="no channel 3"):
        fieldsense.scan(listener, stereo, channel=3)


def test_each_channel_is_scanned_on_its_own_and_a_dead_one_is_named(listener, tmp_path):
    sides = [
        soundscape(30, [(0, 20, WREN)]),
        soundscape(30, [(10, 20, WREN), (20, 30, GULL)]),
        np.zeros(480_000),
    ]
    reply = fieldsense.scan(
        listener, wav(np.column_stack(sides)), channel="each", out=tmp_path / "a.selections.txt"
    )
    assert events(reply) == [(0, 20, WREN), (10, 20, WREN), (20, 30, GULL)]
    assert [each["channel"] for each in reply["detections"]] == [1, 2, 2]
    assert [line.split("\t")[2] for line in (tmp_path / "a.selections.txt").read_text().splitlines()[1:]] == [
        "1",
        "2",
        "2",
    ]
    assert (reply["windows"]["total"], reply["windows"]["silent"], reply["silences"]) == (9, 3, [])
    assert "channel 3 is silent" in reply["warnings"][0]


def test_an_inverted_channel_does_not_hide_the_call(listener):
    reply = fieldsense.scan(listener, wav(soundscape(10, [(0, 10, WREN)])[:, None] * [1, -1]))
    assert events(reply) == [(0, 10, WREN)]
    assert "out of phase" in reply["warnings"][0]


@pytest.mark.parametrize(("hiss", "offset", "silent"), [(0, 0, 3), (0, 0.3, 3), (1e-4, 0, 0)])
def test_a_microphone_that_dies_is_no_all_clear(listener, hiss, offset, silent):
    dead = np.random.default_rng(0).normal(offset, hiss, 480_000)
    reply = fieldsense.scan(listener, wav(np.concatenate([soundscape(20, [(0, 20, WREN)]), dead])))
    assert (reply["windows"]["total"], reply["windows"]["silent"]) == (5, silent)
    assert reply["silences"] == ([[20, 50]] if silent else [])
    assert "from 20 to 50 s: the microphone may be dead" in reply["warnings"][0]


def test_a_model_that_cuts_at_pauses_still_tells_of_silence_and_of_no_speech(listener, monkeypatch):
    class NoSpeech:
        def add(self, block=None):
            return iter(())

        finish = add

    monkeypatch.setattr(Detector, "cutter", lambda self: NoSpeech())
    content = wav(soundscape(20, [(0, 20, WREN)]))
    assert fieldsense.scan(listener, content)["warnings"] == ["no speech was found in it"]
    assert events(fieldsense.scan(listener, content, overlap=0)) == [(0, 20, WREN)]
    silent = fieldsense.scan(listener, wav(np.zeros(320_000)))
    assert silent["windows"] == {"total": 2, "silent": 2, "unknown": 0}
    assert "may be dead" in silent["warnings"][0]


def test_sound_unlike_the_training_set_is_counted_and_a_healthy_recording_gives_no_warning(listener):
    reply = fieldsense.scan(listener, wav(soundscape(20) * 50))
    assert reply["windows"] == {"total": 2, "silent": 0, "unknown": 2}
    assert "unlike anything" in reply["warnings"][0]
    assert fieldsense.scan(listener, wav(soundscape(20, [(0, 20, WREN)])))["warnings"] == []


def test_candidates_allow_another_threshold_and_export_without_a_second_scan(listener, tmp_path):
    content = wav(soundscape(40, CALLS[:2]))
    reply = fieldsense.scan(listener, content, threshold=1, floor=0.1, name="a.wav")
    assert (reply["detections"], reply["thresholds"]) == ([], dict.fromkeys((WREN, BUZZARD, THRUSH, GULL), 1))
    low = fieldsense.scan(listener, content, threshold=0.1, merge=False, name="a.wav", out=tmp_path / "a.csv")
    assert reply["candidates"] == low["detections"] != []
    assert export([low], "csv") == (tmp_path / "a.csv").read_bytes()


def test_control_characters_do_not_reach_a_table(listener):
    reply = fieldsense.scan(listener, wav(soundscape(10, [(0, 10, WREN)])), name="\x1b]0;x\x07.wav")
    for format in ("csv", "raven"):
        assert rb"\x1b]0;x\x07.wav" in export([reply], format)


def test_times_do_not_drift_over_eleven_minutes_of_tiny_hops(listener):
    samples = np.zeros(660 * 16_000, np.float32)
    samples[630 * 16_000 :][:160_000] = soundscape(10, [(0, 10, WREN)])
    reply = fieldsense.scan(listener, wav(samples), overlap=9.9, merge=False, jobs=1)
    assert (630, 640, WREN) in events(reply)
    for start, end, _ in events(reply):
        assert 620 < start < 640
        assert (repr(start), repr(end)) == (f"{start:.1f}", f"{start + 10:.1f}")


def test_memory_does_not_grow_with_length(listener, tmp_path):
    model, peaks = fieldsense.load(listener), []
    for seconds in (20, 60, 600):
        path = write(tmp_path / "long.wav", seconds)
        tracemalloc.start()
        fieldsense.scan(model, path, jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("comment", "time"),
    [
        ("Recorded at 05:30:00 02/03/2026 (UTC-5) by AudioMoth 1", "2026-03-02T05:30:10.000-05:00"),
        ("Recorded at 05:30:00 02/03/2026 (UTC+5:30) during deployment 1", "2026-03-02T05:30:10.000+05:30"),
        ("Recorded at dawn, by the river", None),
    ],
)
def test_a_comment_gives_the_clock_time_or_costs_only_that(listener, comment, time):
    [found] = fieldsense.scan(listener, commented(soundscape(20, [(10, 20, WREN)]), comment))["detections"]
    assert (found["label"], found["time"]) == (WREN, time)


def test_a_triggered_recording_has_a_start_but_no_clock_times(listener):
    reply = fieldsense.scan(listener, wav(soundscape(10, [(0, 10, WREN)])), name="20260302_053000T.WAV")
    assert (reply["recorded_at"], reply["detections"][0]["time"]) == ("2026-03-02T05:30:00", None)
    assert "triggered" in reply["warnings"][0]


def test_labels_come_back_unchanged_from_every_format(listener, tmp_path, command):
    path = write(tmp_path / "SM4_20260302_053000.wav", 90, CALLS)
    printed = {}
    for format in ("json", "jsonl", "csv", "raven", "audacity"):
        status, printed[format], _ = command("scan", listener, path, "--format", format)
        assert status == 0
    reply = json.loads(printed["json"])
    assert events(reply) == CALLS
    origin = "calls", reply["version"], reply["threshold"]
    mark = "0.000000\t0.000000\tfieldsense scan: {} {}, threshold {:g}\n".format(*origin)
    rows = list(csv.DictReader(io.StringIO(printed["csv"].removeprefix("\ufeff"))))
    assert [(float(row["start"]), float(row["end"]), row["label"]) for row in rows] == CALLS
    assert (rows[0]["file"], rows[0]["time"]) == (path.name, "2026-03-02T05:30:10.000")
    header, *raven = (line.split("\t") for line in printed["raven"].splitlines())
    assert header[:5] == ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"]
    assert raven[1][:8] == ["2", "Spectrogram 1", "1", "30.0", "40.0", "0.0", "8000.0", BUZZARD]
    assert [(float(row[3]), float(row[4]), row[7]) for row in raven] == CALLS
    assert raven[0][header.index("Begin Path")] == str(path)
    assert (
        printed["audacity"] == "".join(f"{a}.000000\t{b}.000000\t{label}\n" for a, b, label in CALLS) + mark
    )
    origins = [[*origin[:2], str(reply["thresholds"][label])] for _, _, label in CALLS]
    assert [[row["model"], row["version"], row["threshold"]] for row in rows] == origins
    assert [row[-3:] for row in raven] == origins
    assert events({"detections": map(json.loads, printed["jsonl"].splitlines())}) == CALLS


def test_formulas_stay_text_in_spreadsheets(single_label, tmp_path):
    model, content = relabelled(single_label, {WREN: "=1+1"}), wav(soundscape(10, [(0, 10, WREN)]))
    for name, separator in (("a.csv", ","), ("a.selections.txt", "\t")):
        reply = fieldsense.scan(model, content, name="@me.wav", out=tmp_path / name)
        assert {"'=1+1", "'@me.wav"} <= set((tmp_path / name).read_text().splitlines()[1].split(separator))
        assert events(reply) == [(0, 10, "=1+1")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 80}, "from 0 to 1"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"threshold": 0.5, "precision": 0.9}, "give one of them"),
        ({"overlap": 10}, "from 0 to 9.9 s"),
        ({"overlap": -1}, "from 0 to 9.9 s"),
        ({"channel": 0}, "from 1 up"),
        ({"tile": 32}, "does not take the option tile"),
        ({"species": ["wren"]}, "does not take the option species"),
        ({"format": "csv"}, "needs `out`"),
        ({"format": "png", "out": "a.png"}, "choose from json, jsonl, csv, raven, audacity"),
        ({"out": "a.txt"}, "does not tell the format"),
    ],
)
def test_a_wrong_option_is_refused_with_the_way_out(listener, options, message):
    with pytest.raises(UsageError, match=message):
        fieldsense.scan(listener, b"unread", **options)


def test_a_recording_too_short_to_judge_is_refused(listener):
    with pytest.raises(InputError, match="shortest usable length"):
        fieldsense.scan(listener, wav(soundscape(0.02)))


def test_a_forecaster_cannot_scan(command, card):
    status, _, err = command("scan", "wastewater", card)
    assert status == 2
    assert "cannot scan" in err


def test_birdnet_hears_the_chickadee_in_its_own_example(real_data, monkeypatch):
    from fieldsense.birdnet.predictor import birdnet_model
    from fieldsense.media.audio.decoding import read_audio
    from tests.synthetic import audio_bytes

    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(birdnet_copy()))
    opening = audio_bytes(
        read_audio(real_data / "field-audio/soundscape.flac", rate=48_000).samples[:576_000]
    )
    reply = fieldsense.scan(birdnet_model(), opening)
    assert events(reply)[0][::2] == (0, "Black-capped Chickadee")
    assert reply["detections"][0]["scientific_name"] == "Poecile atricapillus"
    finches = fieldsense.scan(birdnet_model(), opening, species=["House Finch"])
    assert events(finches) == [(9, 12, "House Finch")]
