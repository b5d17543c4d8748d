import numpy as np
import pytest

import fieldsense
from fieldsense.cli.main import main
from fieldsense.datasets.annotations import excerpts as annotations_excerpts
from fieldsense.datasets.annotations.spans import background_spans, labelled_spans, presence
from fieldsense.datasets.annotations.tables import Selection, read_selections, read_table
from fieldsense.datasets.reading import LabelOptions, read_dataset, read_datasets
from fieldsense.errors import UsageError
from fieldsense.features.mfcc import MfccStatistics
from fieldsense.media.audio.decoding import read_audio
from fieldsense.model.frontend import Frontend
from tests.recordings import GULL, RATE, WREN, events, soundscape, wav, write
from tests.synthetic import image_bytes, seabed

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
QUICK = {"recipe": "paper", "features": "mfcc-statistics", "tuner": "grid"}
EXPECTED = [(1.5, 2.25, "gull, young"), (4, 6, "Mäusebussard")]


def selections(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    return [each[:3] for each in read_selections(tmp_path / "a.txt", **options)]


def calls_in(dataset):
    return [
        (each.path.name, each.span, each.label) for each in dataset.examples if each.label != "background"
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        f"{RAVEN}\tSpecies\tnotes\t\r\n1\tWaveform 1\t1\t1.5\t2.25\t0\t9\tgull, young\tfar\r\n"
        "1\tSpectrogram 1\t1\t1.5\t2.25\t0\t9\tgull, young\r\n\r\n"
        "2\tSpectrogram 1\t1\t4\t6\t0\t9\tMäusebussard",
        f'Dawn\n{RAVEN.upper()}\tCall\n1\tS\t1\t1,5\t2,25\t0\t9\t"gull, young"\n'
        "2\tS\t1\t4\t6\t0\t9\tMäusebussard \n",
        "Start (s);End (s);Scientific name;Common name\n1,5;2,25;L;gull, young\n4;6;B;Mäusebussard\n",
        "1.500000\t2.250000\tgull, young\n\\\t-1\t900.0\n4,000000\t6,000000\tMäusebussard\t0.9\n",
    ],
    ids=["raven", "spreadsheet", "birdnet", "audacity"],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    assert selections(tmp_path, text, encoding) == EXPECTED


@pytest.mark.parametrize("label", ["Nië Müvî-Tuçbôrô", "都凋德慈", "owl 🦉"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    text = "".join(f"{start}.101385\t{start}.367520\t{label}\n\\\t6441.06\t12296.57\n" for start in range(18))
    assert {each[2] for each in selections(tmp_path, text)} == {label}


def test_a_note_of_two_lines_from_a_spreadsheet_stays_in_its_cell(tmp_path):
    text = 'start\tend\tnotes\tlabel\n1\t2\t"far\n""faint"""\twren\n'
    assert selections(tmp_path, text) == [(1, 2, "wren")]


def test_audacity_points_and_labels_without_text(tmp_path):
    assert selections(tmp_path, '1\t"chip\n2\t3\n4\t4\t7\n') == [(1, 1, '"chip'), (2, 3, ""), (4, 4, "7")]


def test_the_label_column_is_asked_for_where_two_may_be_it(tmp_path):
    text = f"{RAVEN}\tSpecies\tAnnotation\n1\tS\t1\t1\t2\t0\t9\twren\tsong\n"
    with pytest.raises(UsageError, match="'species' or 'annotation'"):
        selections(tmp_path, text)
    assert selections(tmp_path, text, label_column="ANNOTATION") == [(1, 2, "song")]
    with pytest.raises(UsageError, match="no column 'kind'"):
        selections(tmp_path, text, label_column="kind")


@pytest.mark.parametrize("line", ["0:03\t4\tb", "4\t3\tb", "3\tnan\tb", "-3\t4\tb"])
def test_a_bad_time_is_refused_by_its_line(tmp_path, line):
    with pytest.raises(UsageError, match="line 2 of"):
        selections(tmp_path, f"1\t2\ta\n{line}\n")


def test_real_tables(real_data):
    audacity = read_selections(real_data / "field-audio/spinetail.txt")
    assert sorted(each.label for each in audacity) == ["CRER"] * 4 + ["SP"] * 14
    raven = read_selections(next((real_data / "field-audio").glob("MSD*")))
    assert (len(raven), {each.label for each in raven}) == (10, {"WOTH", "EATO", "LOWA", ""})


@pytest.mark.parametrize(
    ("names", "encoding"),
    [("麻雀 喜鹊 画眉", "gbk"), ("スズメ ウグイス", "cp932"), ("Грач Синица", "cp1251")],
)
def test_a_code_page_is_asked_for_and_never_guessed(tmp_path, names, encoding):
    text = f"{RAVEN}\tSpecies\n" + "".join(f"1\tS\t1\t1\t2\t0\t9\t{name}\n" for name in names.split())
    with pytest.raises(UsageError, match="give its encoding"):
        selections(tmp_path, text, encoding)
    assert [each.label for each in read_table(tmp_path / "a.txt", None, encoding).selections] == names.split()
    with pytest.raises(UsageError, match="with the encoding 'klingon'"):
        read_table(tmp_path / "a.txt", None, "klingon")


def test_short_calls_grow_to_windows_that_labels_share_and_background_touches_none():
    marked = [
        (1, 2, "a"),
        (3, 4, "a"),
        (22, 23, "a"),
        (22, 23.5, "b"),
        (22.5, 24, ""),
        (40, 50, "b"),
        (59, 61, "a"),
    ]
    marked = [Selection(*each) for each in marked]
    assert sorted(each[:3] for each in labelled_spans(marked, 60, 5)) == [
        *[(0, 5, "a"), (20, 25, "a"), (20, 25, "b")],
        *[(40, 45, "b"), (45, 50, "b"), (55, 60, "a")],
    ]
    _, free = background_spans(marked, 60, 5, complete=True)
    assert len(free) == 9
    assert not any(start < each.end and each.start < end for start, end in free for each in marked)


def test_only_what_was_judged_is_a_label_or_background():
    marked = [
        *[Selection(1, 2, "a"), Selection(1.5, 5.05, "b"), Selection(11, 12, "")],
        *[Selection(15, 20, "a", present=False), Selection(20, 25, "background")],
    ]
    spans, nan = [(start, start + 5) for start in range(0, 30, 5)], np.nan
    np.testing.assert_array_equal(
        presence(marked, spans, ["a", "b"], complete=True),
        [[1, 1], [0, nan], [nan, nan], [0, 0], [0, 0], [0, 0]],
    )
    np.testing.assert_array_equal(
        presence(marked, spans, ["a", "b"], complete=False),
        [[1, 1], [nan, nan], [nan, nan], [0, nan], [0, 0], [nan, nan]],
    )
    assert background_spans(marked, 60, 5, complete=False) == ([(15, 20), (20, 25)],) * 2


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("start,end,label\n1,2,wren\n", True),
        ("1\t2\twren\n", True),
        ("start,end,label,confidence\n1,2,wren,0.9\n", False),
        ("start,end,call,Present\n1,2,wren,Yes\n", False),
        ("0\t0\tfieldsense scan: birdsong 1a2b\n1\t2\twren\n", False),
    ],
)
def test_a_table_that_began_as_a_scans_says_nothing_of_the_time_between_its_rows(tmp_path, text, complete):
    write(tmp_path / "a.wav", 30)
    (tmp_path / "a.txt").write_text(text)
    dataset = read_dataset(tmp_path)
    assert {each.label for each in dataset.examples} == ({"wren", "background"} if complete else {"wren"})
    assert any("only their rows" in warning for warning in dataset.warnings) != complete


def test_a_denied_label_does_not_make_its_stretch_background(tmp_path):
    write(tmp_path / "a.wav", 40)
    rows = "0,5,wren,yes\n10,15,wren,no\n20,25,background,yes\n"
    (tmp_path / "a.txt").write_text(f"start,end,call,Present\n{rows}")
    found = {each.span[0]: each.label for each in read_dataset(tmp_path).examples}
    assert found == {0: "wren", 10: "untaught", 20: "background"}


@pytest.mark.parametrize(
    ("table", "sound", "expected"),
    [
        ("dawn_audacity.txt", "", "dawn.wav"),
        ("dawn_2 labels.txt", "", "dawn_2.wav"),
        ("dawn.Table.1.selections.txt", "dawn_2.wav", "dawn_2.wav"),
        ("dawn.Table.1.selections.txt", "before-renaming.wav", "dawn.wav"),
        ("dawn_3.txt", "", None),
    ],
)
def test_a_table_goes_with_the_sound_that_it_names_or_else_with_its_namesake(
    tmp_path, table, sound, expected
):
    for name in ("dawn.wav", "dawn_2.wav", "other.wav"):
        write(tmp_path / name, 5)
    (tmp_path / "other.txt").write_text("0\t5\tgull\n")
    (tmp_path / table).write_text(f"{RAVEN}\tSpecies\tBegin File\n1\tS\t1\t0\t5\t0\t9\twren\t{sound}\n")
    assert [name for name, _, label in calls_in(read_dataset(tmp_path)) if label == "wren"] == [
        expected
    ] * bool(expected)


def test_a_recording_is_decoded_once_and_each_excerpt_is_its_own_samples(tmp_path, monkeypatch):
    path = write(tmp_path / "a.wav", 40, [(7, 9, WREN)])
    (tmp_path / "a.txt").write_text("7\t9\twren\n8\t10\tgull\n38\t40\twren\n")
    decodings, decode = [], annotations_excerpts.stream_audio
    monkeypatch.setattr(
        annotations_excerpts, "stream_audio", lambda *a, **k: decodings.append(a) or decode(*a, **k)
    )
    whole, examples = read_audio(path, rate=RATE).samples, read_dataset(tmp_path).examples
    for example in reversed(examples):
        start, end = (round(seconds * RATE) for seconds in example.span)
        samples = example.read(Frontend(extractor=MfccStatistics(rate=RATE))).samples
        np.testing.assert_array_equal(samples, whole[start:end])
    assert (len(examples), len(decodings)) == (10, 1)


def test_tables_find_their_recordings_and_the_rest_is_named(tmp_path):
    for name in ("a.wav", "a.1.wav", "quiet.wav", "unheard.wav"):
        write(tmp_path / name, 10)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/A.1.Table.1.selections.txt").write_text(
        f"{RAVEN}\tSpecies\n1\tS\t1\t0\t5\t0\t9\tgull\n"
    )
    for name in ("a.txt", "broken.txt", "lost.txt"):
        (tmp_path / name).write_text("5\t10\twren\n")
    (tmp_path / "quiet.txt").touch()
    (tmp_path / "notes.txt").write_text("A windy morning.")
    dataset = read_dataset(tmp_path)
    assert calls_in(dataset) == [("a.1.wav", (0, 5), "gull"), ("a.wav", (5, 10), "wren")]
    assert {each.path.name for each in dataset.examples} == {"a.wav", "a.1.wav", "quiet.wav"}
    assert len({each.group for each in dataset.examples}) == 3
    assert [
        name in warning for name, warning in zip(("lost", "unheard", "broken"), dataset.warnings, strict=True)
    ] == [True] * 3
    for given in ("a.wav", "a.txt"):
        assert calls_in(read_dataset(tmp_path / given)) == [("a.wav", (5, 10), "wren")]


def test_one_table_over_several_sounds_from_another_computer(tmp_path):
    for site in ("north", "south"):
        write(tmp_path / site / "a.wav", 10)
    rows = (
        "1\tS\t1\t0\t5\t0\t9\twren\tD:\\north\\a.wav\t0\n2\tS\t1\t15\t20\t0\t9\tgull\tD:\\south\\a.wav\t5\n"
    )
    (tmp_path / "all.txt").write_text(f"{RAVEN}\tSpecies\tBegin Path\tFile Offset (s)\n{rows}")
    found = [
        (each.name, each.label) for each in read_dataset(tmp_path).examples if each.label != "background"
    ]
    assert found == [("north/a.wav from 0.0 to 5.0 s", "wren"), ("south/a.wav from 5.0 to 10.0 s", "gull")]


def test_times_mended_and_rows_added_by_hand_count(tmp_path):
    write(tmp_path / "a.wav", 30)
    rows = "1\tS\t1\t0\t5\t0\t9\twren\t/a.wav\t0\n2\tS\t1\t12\t17\t0\t9\twren\t/a.wav\t10\n"
    added = "3\tS\t1\t20\t25\t0\t9\twren\n"
    (tmp_path / "a.txt").write_text(f"{RAVEN}\tSpecies\tBegin Path\tFile Offset (s)\n{rows}{added}")
    assert [span for _, span, _ in calls_in(read_dataset(tmp_path))] == [(0, 5), (12, 17), (20, 25)]


def test_what_would_train_the_wrong_model_is_refused(tmp_path):
    for name in ("wren/a.wav", "wren/b.wav", "gull/c.wav"):
        write(tmp_path / name, 3)
    with pytest.raises(UsageError, match="DATA has none"):
        read_datasets([tmp_path], labels=LabelOptions(label_column="Species"))
    (tmp_path / "wren/a.txt").write_text("50\t52\tsong\n")
    with pytest.raises(UsageError, match="only 1 of the 3 recordings"):
        read_dataset(tmp_path)
    with pytest.raises(UsageError, match="belongs to another recording"):
        read_dataset(tmp_path / "wren/a.txt")


@pytest.mark.parametrize("format", ["raven", "csv", "audacity"])
def test_a_corrected_scan_trains_the_next_model(tmp_path, format):
    calls = [(10, 20, WREN), (30, 40, GULL)]
    for seed in range(4):
        write(tmp_path / f"{seed}.wav", 50, calls, seed)
        (tmp_path / f"{seed}.txt").write_text("10\t20\t=wren\n30\t40\tgull, young\n")
    first = fieldsense.train("birdsong", tmp_path, **QUICK)
    assert first.card["labels"] == ["=wren", "background", "gull, young"]
    assert "by recording" in first.card["held_out"]["method"]
    for table in tmp_path.glob("*.txt"):
        table.unlink()
    fieldsense.scan(first, tmp_path, out=tmp_path, format=format)
    for table in tmp_path.glob("*.fieldsense.*"):
        table.write_bytes(table.read_bytes().replace(b"gull, young", "画眉".encode()))
    second = fieldsense.train("birdsong", tmp_path, **QUICK)
    assert events(fieldsense.scan(second, wav(soundscape(50, calls, 1)))) == [
        (10, 20, "=wren"),
        (30, 40, "画眉"),
    ]


def test_a_survey_with_a_mask_trains_from_the_command_line(tmp_path):
    halves = [seabed(label, side=192) for label in ("sand", "rock")]
    (tmp_path / "bay.png").write_bytes(image_bytes(np.hstack(halves)))
    (tmp_path / "bay-mask.png").write_bytes(
        image_bytes(np.hstack([np.full_like(halves[0], v) for v in (9, 127)]))
    )
    out = tmp_path / "bay.safetensors"
    options = ["--mask-value", "9=sand", "--mask-value", "127=rock", "--tile", "48", "--out", str(out)]
    assert main(["train", "sediment", str(tmp_path / "bay.png"), *options]) == 0
    assert fieldsense.load(out).card["labels"] == ["rock", "sand"]
