import io
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import numpy as np
import pytest
import soundfile

import fieldsense
from fieldsense.birdnet.detector import BirdnetDetector, confidences
from fieldsense.birdnet.extractors import BirdnetEmbedding, is_plain_noise
from fieldsense.birdnet.names import names_in
from fieldsense.birdnet.network import run_network
from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.birdnet.predictor import birdnet_model
from fieldsense.birdnet.range import occurrence, week_of
from fieldsense.errors import UnavailableError, UsageError
from fieldsense.features.augment.audio import coloured_noise
from fieldsense.features.backbones import encoder
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.signals import Audio
from fieldsense.model.loading import load
from tests.birdnet_copy import LABELS, NETWORK, RANGE_MODEL, birdnet_copy

RATE = 48_000


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(birdnet_copy()))
    return birdnet_model()


@pytest.fixture
def chickadee(real_data):
    return read_audio(real_data / "field-audio" / "soundscape.flac", rate=RATE).samples[: 3 * RATE]


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV", subtype="FLOAT")
    return file.getvalue()


def allowed(**options):
    detector = BirdnetDetector(BirdnetOptions(**options))
    return sorted(np.array(detector.labels)[detector.allowed])


def on_litert(name, inputs):
    interpreter = pytest.importorskip("ai_edge_litert.interpreter").Interpreter(str(birdnet_copy() / name))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, inputs[None].astype(np.float32))
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]


def noise(seconds):
    return 0.01 * np.random.default_rng(0).standard_normal(seconds * RATE, dtype=np.float32)


def test_the_makers_example_gives_their_published_answer(model, chickadee):
    reply = model.predict(wav(np.concatenate([noise(6), chickadee, noise(3)])))
    assert reply["label"] == "Black-capped Chickadee"
    assert reply["heard"][0] == {
        "label": "Black-capped Chickadee",
        "scientific_name": "Poecile atricapillus",
        "confidence": pytest.approx(0.8141, abs=1e-3),
    }
    assert len(reply["scores"]) == 6522
    assert sum(reply["scores"].values()) == pytest.approx(1)


def test_a_species_list_rules_out_the_rest(model, chickadee):
    reply = model.predict(wav(chickadee), species=["Eurasian Hoopoe"])
    assert (reply["label"], reply["heard"], reply["scores"]["Black-capped Chickadee"]) == (None, [], 0)
    assert "species list" in reply["reason"]


@pytest.mark.parametrize(
    "species",
    [
        ["Rüppell's Starling", "House Finch"],
        ["LAMPROTORNIS PURPUROPTERA", " haemorhous_mexicanus "],
        ["ruppell’s starling, house finch,"],
        ["Lamprotornis purpuroptera_Rüppell's Starling", "Haemorhous mexicanus_Hausgimpel"],
        "Rüppell's Starling,House Finch",
    ],
)
def test_species_are_found_however_they_are_typed(model, species):
    assert allowed(species=species) == ["House Finch", "Rüppell's Starling"]


def test_every_name_selects_its_own_label(model):
    names = names_in(birdnet_copy())
    for spellings in (names.common(), names.scientific):
        assert list(map(names.find, spellings)) == list(range(6522))


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("Sylvia melanocephala", "Sardinian Warbler"),
        ("Parus caeruleus", "Eurasian Blue Tit"),
        ("Parus palustris", "Marsh Tit"),
        ("Astur gentilis", "Northern Goshawk"),
        ("Motacilla alba yarrellii", "White Wagtail"),
        ("Common Blackbird", "Eurasian Blackbird"),
        ("Grey Heron", "Gray Heron"),
        ("European Crested Tit", "Crested Tit"),
        ("Thekla Lark", "Thekla's Lark"),
        ("Tree Sparrow", None),
        ("Robin", None),
        ("Corvus major", None),
    ],
)
def test_other_checklists_names_are_matched_where_they_are_unambiguous(typed, label):
    names = names_in(birdnet_copy())
    assert names.find(typed) == (label and names.common().index(label))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Parus major_Kohlmeise\nLamprotornis purpuroptera_Schweifglanzstar\n", "utf-8"),
        ("# my site\r\n\r\nGreat Tit \r\nRüppell's Starling", "utf-8-sig"),
        ("Great Tit\r\nRüppell's Starling\r\n", "utf-16"),
        ('Site;Common name;Count\r\nA;"Great Tit";3\r\nB;Rüppell\'s Starling;1\r\n', "cp1252"),
        ("Spring survey\n\nSite,Species\nA,Great Tit\nB,Rüppell's Starling\n", "utf-8"),
        ("Great Tit,Parus major,3\nRüppell's Starling,Lamprotornis purpuroptera,1\n", "utf-8"),
    ],
)
def test_a_species_list_is_read_however_it_was_saved(model, tmp_path, text, encoding):
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    assert allowed(species=tmp_path / "list.txt") == ["Great Tit", "Rüppell's Starling"]


def test_a_checklist_may_hold_species_that_birdnet_lacks(model, tmp_path):
    (checklist := tmp_path / "list.txt").write_text("Dodo\nGreat Tit\nGreat Auk\n")
    assert allowed(species=checklist) == ["Great Tit"]
    [warning] = model.predict(wav(noise(1)), species=checklist)["warnings"]
    assert "2 of the 3 names in list.txt" in warning
    assert warning.endswith("Dodo, Great Auk")
    checklist.write_text("Dodo\n")
    with pytest.raises(UsageError, match=r"'Dodo'.*list\.txt"):
        allowed(species=checklist)


def test_a_folder_is_scanned_anew_when_its_species_list_or_date_changes(model, tmp_path):
    (tmp_path / "card").mkdir()
    (tmp_path / "card" / "a.wav").write_bytes(wav(noise(1)))

    def scanned(names, day):
        (tmp_path / "list.txt").write_text(names)
        options = {"species": tmp_path / "list.txt", "lat": 52, "lon": 0, "date": date(2024, 5, day)}
        return fieldsense.scan(model, tmp_path / "card", out=tmp_path / "calls.csv", **options)["scanned"]

    runs = [("Great Tit", 1), ("Great Tit", 1), ("Coal Tit", 1), ("Coal Tit", 30)]
    assert [scanned(*run) for run in runs] == [1, 0, 1, 1]
    with pytest.raises(UsageError, match=r"give a threshold, such as 0\.25"):
        fieldsense.scan(model, tmp_path / "card", precision=0.8)


def test_text_is_never_read_as_a_file_and_an_empty_list_is_refused(model, tmp_path):
    (tmp_path / "list.txt").write_text("Great Tit")
    with pytest.raises(UsageError, match="no species named"):
        allowed(species=str(tmp_path / "list.txt"))
    (tmp_path / "list.txt").write_text("# nothing yet")
    with pytest.raises(UsageError, match="holds no names"):
        allowed(species=tmp_path / "list.txt")


def test_names_are_given_and_found_in_another_language(tmp_path, monkeypatch):
    english = (birdnet_copy() / LABELS).read_text("utf-8")
    german = english.replace("_Great Tit\n", "_Meise\n").replace("_Coal Tit\n", "_Meise\n")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels" / "en_us.txt").write_text(english, "utf-8")
    (tmp_path / "labels" / "de.txt").write_text(german.replace("_Eurasian Blackbird", "_Amsel"), "utf-8")
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    assert allowed(species="amsel,Great Tit", language="DE") == ["Amsel", "Meise (Parus major)"]
    assert allowed(species="amsel") == ["Eurasian Blackbird"]
    with pytest.raises(UsageError, match="choose from de, en_us"):
        allowed(language="../fr")


@pytest.mark.parametrize("place", [(42.5, -76.45, 20), (52.5, 13.4, 1), (-33.9, 151.2, 48), (0.3, 36.9, -1)])
def test_the_range_model_equals_the_makers_on_litert(place):
    expected = on_litert(RANGE_MODEL, np.array(place, np.float32))
    np.testing.assert_allclose(occurrence(birdnet_copy(), *place), expected, atol=1e-4)


def test_a_month_has_four_weeks():
    days = [date(2024, 1, 1), date(2024, 1, 7), date(2024, 1, 8), date(2024, 5, 22), date(2024, 12, 31), None]
    assert list(map(week_of, days)) == [1, 1, 2, 20, 48, -1]


def test_place_and_date_rule_out_species(model, chickadee):
    assert model.predict(wav(chickadee), lat=42.5, lon=-76.45)["label"] == "Black-capped Chickadee"
    assert model.predict(wav(chickadee), lat=52.5, lon=13.4)["scores"]["Black-capped Chickadee"] == 0
    assert "Common Swift" in allowed(lat=52.5, lon=13.4, date="2024-06-10")
    assert "Common Swift" not in allowed(lat=52.5, lon=13.4, date="2024-01-20")


def test_what_the_user_gives_counts_before_what_the_recording_holds(model):
    def knows_swift(start, position, **options):
        detector = BirdnetDetector(BirdnetOptions(**options)).for_recording(start, position)
        return detector.allowed[detector.labels.index("Common Swift")]

    berlin, june, january = (52.5, 13.4), datetime(2024, 6, 10), datetime(2024, 1, 20)
    assert knows_swift(june, berlin)
    assert not knows_swift(january, berlin)
    assert not knows_swift(january, None, lat=52.5, lon=13.4)
    assert knows_swift(january, berlin, date="2024-06-10")
    assert knows_swift(january, berlin, anywhere=True)
    assert knows_swift(january, berlin, species="Common Swift")
    assert knows_swift(datetime(1970, 1, 20), berlin)
    assert knows_swift(june, (0.0, 0.0))


@pytest.mark.parametrize("options", [{"lat": 3}, {"lat": 91, "lon": 0}, {"date": "3/4/2024"}])
def test_a_wrong_place_or_date_is_refused(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        BirdnetOptions(**options)


def test_confidences_equal_the_makers_on_litert_in_any_batch(model):
    time = np.arange(3 * RATE, dtype=np.float32) / RATE
    sweep = np.sin(2 * np.pi * (3000 * time + 40 * np.sin(60 * time))) * (np.sin(9 * time) > 0)
    hoot = np.sin(2 * np.pi * 400 * time) * (np.sin(5 * time) > 0)
    windows = [noise(3), 0.3 * sweep + noise(3), hoot + noise(3) + 0.5, sweep + noise(3) / 300, noise(1)]
    expected = np.array([on_litert(NETWORK, np.pad(each, (0, 3 * RATE - len(each)))) for each in windows])
    logits = run_network(windows).logits
    assert confidences(expected).max() > 0.1
    np.testing.assert_allclose(confidences(logits), confidences(expected), atol=0.005)
    np.testing.assert_allclose(run_network(windows[1:2]).logits[0], logits[1], atol=1e-4)


def test_a_misspelt_species_is_refused_with_the_closest(model):
    with pytest.raises(UsageError, match=r"'House Fimch'.*House Finch"):
        model.predict(wav(noise(1)), species=["House Fimch"])


@pytest.mark.parametrize(("samples", "why"), [(np.zeros(RATE), "silent"), (noise(4), "threshold")])
def test_silence_and_noise_get_no_label(model, samples, why):
    reply = model.predict(wav(samples))
    assert reply["label"] is None
    assert why in reply["reason"]


def test_a_faint_note_or_a_steady_insect_is_not_white_noise():
    time = np.arange(3 * RATE) / RATE
    tone = (0.005 * np.sin(2 * np.pi * 5000 * time)).astype(np.float32)
    assert is_plain_noise(Audio(noise(3), RATE))
    assert not is_plain_noise(Audio(noise(3) + tone, RATE))
    assert not is_plain_noise(Audio(noise(3) + tone * (abs(time - 1) < 0.15), RATE))


@pytest.mark.parametrize("rate", [8000, 22_050, RATE])
@pytest.mark.parametrize("exponent", [0, 0.4, 1, 2])
def test_noise_of_any_colour_is_plain_until_a_faint_note_or_a_steady_insect_joins_it(exponent, rate):
    made = coloured_noise(3 * rate, rate, np.random.default_rng(0), exponent=exponent)
    plain = 0.01 * made.resampled(RATE).samples
    time = np.arange(len(plain)) / RATE
    tone = (0.01 * np.sin(2 * np.pi * 3400 * time)).astype(np.float32)
    assert is_plain_noise(Audio(plain, RATE))
    assert not is_plain_noise(Audio(plain + tone, RATE))
    assert not is_plain_noise(Audio(plain + tone * (abs(time - 1) < 0.15), RATE))


def test_a_low_hoot_stands_out_of_a_rumble():
    rumble = 0.01 * coloured_noise(3 * RATE, RATE, np.random.default_rng(0), exponent=2).samples
    time = np.arange(3 * RATE) / RATE
    hoot = 0.02 * np.sin(2 * np.pi * 200 * time) * (abs(time - 1) < 0.2)
    assert not is_plain_noise(Audio((rumble + hoot).astype(np.float32), RATE))


def test_threads_do_not_mix_their_windows(model):
    windows = [Audio(noise(3)[start:], RATE) for start in range(0, 2 * RATE, RATE // 4)]
    extract = BirdnetEmbedding().extract
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(extract, windows)), list(map(extract, windows)))


def test_a_saved_model_answers_the_same(model, tmp_path):
    model.save(tmp_path / "birdnet.safetensors")
    assert load(tmp_path / "birdnet.safetensors").predict(wav(noise(1))) == model.predict(wav(noise(1)))


# In the zeros that pad a window, the spectrogram is each runtime's own rounding error, raised to a low power.
@pytest.mark.parametrize(("seconds", "tolerance"), [(3, 1e-5), (2, 3e-3)])
def test_the_embedding_is_the_pooled_layer_of_an_unaccelerated_run(model, seconds, tolerance):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    plain = litert.Interpreter(
        str(birdnet_copy() / NETWORK),
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    plain.allocate_tensors()
    plain.set_tensor(
        plain.get_input_details()[0]["index"], np.pad(noise(seconds), (0, (3 - seconds) * RATE))[None]
    )
    plain.invoke()
    (index,) = (
        each["index"] for each in plain.get_tensor_details() if each["name"] == "model/GLOBAL_AVG_POOL/Mean"
    )
    expected = plain.get_tensor(index)
    row = BirdnetEmbedding().extract(Audio(noise(seconds), RATE))
    np.testing.assert_allclose(row, expected / np.linalg.norm(expected), atol=tolerance)


def test_without_the_files_the_error_says_how_to_fetch_them(monkeypatch, tmp_path):
    monkeypatch.setenv("FIELDSENSE_BIRDNET", str(tmp_path))
    with pytest.raises(UnavailableError, match="fieldsense fetch birdnet"):
        birdnet_model()


def test_it_runs_without_litert_and_with_a_cache_that_cannot_be_written(model, monkeypatch, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    monkeypatch.setenv("FIELDSENSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoder, "_sessions", {})
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    assert BirdnetEmbedding().extract(Audio(noise(1), RATE)).shape == (1, 1024)


def test_the_prior_of_a_known_label_is_its_own_logit(model):
    embeddings, logits = run_network([noise(3)])
    prior = BirdnetEmbedding().prior(["my call type", "Parus major"])
    unknown, known = prior.scores(embeddings / 14)[0]
    assert known == pytest.approx(logits[0, model.card["labels"].index("Great Tit")], abs=1e-3)
    assert unknown < -20
    assert BirdnetEmbedding().prior(["my call type"]) is None
