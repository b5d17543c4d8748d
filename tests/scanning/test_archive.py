import csv
import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import fieldsense
from fieldsense.errors import NoRoomError, NotFoundError, UsageError
from fieldsense.scanning.archive import thread_shares
from tests.recordings import BUZZARD, GULL, THRUSH, WREN, events, wav, write
from tests.serving import eventually
from tests.synthetic import image_bytes, seabed

FIRST = "20260302_053000.WAV"


def results(folder):
    """Everything but the receipts, so that a stray temporary file shows."""
    paths = [path for path in folder.rglob("*") if path.is_file() and ".fieldsense" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def counts(report):
    return report["scanned"], report["resumed"], len(report["failed"])


def test_bad_files_are_named_and_every_good_one_is_scanned(listener, card, tmp_path, command):
    (card / "empty.wav").touch()
    (card / "header.wav").write_bytes(wav(np.zeros(0)))
    (card / "._a.wav").write_bytes(b"left by macOS")
    (card / "CONFIG.TXT").write_text("gain: medium")
    status, out, err = command("scan", listener, card, "--out", tmp_path / "out")
    assert (status, out) == (2, "")
    assert "empty.wav: the file is empty" in err
    assert "header.wav: the recording is empty" in err
    assert "3 scanned, 0 already done, 2 failed, 1 passed over" in err
    assert "1 .txt" in err
    assert {name: events(json.loads(content)) for name, content in results(tmp_path / "out").items()} == {
        f"{FIRST}.fieldsense.json": [(10, 20, WREN)],
        "north/a.wav.fieldsense.json": [(0, 10, BUZZARD), (20, 30, THRUSH)],
        "south/a.wav.fieldsense.json": [(0, 10, GULL)],
    }


def test_a_recording_is_known_by_its_content_and_the_rest_is_counted(listener, card):
    (card / "south/a.wav").rename(card / "south/REC001")
    (card / "photo.cr3").write_bytes(b"\0\0\0\x18ftypcrx " + bytes(100))
    (card / "night.w4v").write_bytes(b"a recorder's own format")
    reply = fieldsense.scan(listener, card)
    assert (reply["detections"][-1]["file"], reply["failed"], reply["skipped"]) == ("south/REC001", [], 2)
    assert "1 .w4v" in reply["warnings"][-1]


def test_a_summary_splits_days_counts_the_time_recorded_and_survives_resuming(listener, tmp_path):
    write(tmp_path / "in/marsh/20260301_235940.wav", 40, [(0, 10, GULL), (10, 30, WREN)])
    write(tmp_path / "in/marsh/20260302_060000.wav", 10, [(0, 10, WREN)])
    (tmp_path / "in/wood").mkdir()
    (tmp_path / "in/wood/20260302_060000.wav").write_bytes(wav(np.zeros(480_000)))
    for expected in ((3, 0, 0), (0, 3, 0)):
        summary = tmp_path / f"{expected[0]}.csv"
        report = fieldsense.scan(
            listener, tmp_path / "in", out=tmp_path / "out", format="raven", summary=summary
        )
        assert counts(report) == expected
        assert report["windows"]["silent"] == 3
        assert "wood/20260302_060000.wav: the recording is silent" in report["warnings"][-1]
        rows = list(csv.DictReader(summary.read_text("utf-8-sig").splitlines()))
        assert [float(row.pop("best") or 0) > 0.5 for row in rows] == [True, True, True, False]
        assert [(*list(row.values())[:3], *map(float, list(row.values())[3:])) for row in rows] == [
            ("marsh", "2026-03-01", GULL, 1, 10, 20, 0),
            ("marsh", "2026-03-01", WREN, 1, 10, 20, 0),
            ("marsh", "2026-03-02", WREN, 1, 20, 30, 0),
            ("wood", "2026-03-02", "", 0, 0, 30, 30),
        ]


@pytest.mark.parametrize("out", ["all.csv", "folder"])
def test_a_second_scan_into_one_place_waits_for_the_first(listener, card, tmp_path, out):
    waiting, stages, second = threading.Event(), [], []

    def scan(**options):
        return fieldsense.scan(listener, card, out=tmp_path / out, jobs=1, **options)

    def second_progress(stage, done, total):
        stages.append(stage)
        waiting.set()

    def first_progress(stage, done, total):
        if done == 1:
            second.append(executor.submit(scan, threshold=0.6, progress=second_progress))
            assert waiting.wait(30)
        assert all("waiting" in stage for stage in stages)

    with ThreadPoolExecutor(1) as executor:
        assert counts(scan(progress=first_progress)) == counts(second[0].result()) == (3, 0, 0)
    assert counts(scan(threshold=0.6)) == (0, 3, 0)


def test_several_paths_print_one_object_with_each_file_once(listener, card, command):
    status, out, _ = command(
        "scan", listener, card / "south", card / "gone.wav", card / "south/a.wav", card / FIRST
    )
    reply = json.loads(out)
    assert status == 2
    assert [(each["file"], each["label"]) for each in reply["detections"]] == [
        ("south/a.wav", GULL),
        (FIRST, WREN),
    ]
    assert [(each["file"], each["error"]["code"]) for each in reply["failed"]] == [("gone.wav", "not_found")]


def test_one_raven_table_counts_the_earlier_sounds_and_resumes(listener, card, tmp_path):
    table = tmp_path / "all.selections.txt"
    assert counts(fieldsense.scan(listener, card, out=table)) == (3, 0, 0)
    first = table.read_text()
    rows = [line.split("\t") for line in first.splitlines()[1:]]
    assert [(row[0], row[3], row[10]) for row in rows] == [
        ("1", "10.0", "10.0"),
        ("2", "20.0", "0.0"),
        ("3", "40.0", "20.0"),
        ("4", "50.0", "0.0"),
    ]
    assert counts(fieldsense.scan(listener, card, out=table)) == (0, 3, 0)
    assert table.read_text() == first
    table.write_text(corrected := first.replace(WREN, "tern"))
    with pytest.raises(UsageError, match="has been edited"):
        fieldsense.scan(listener, card, out=table)
    assert table.read_text() == corrected
    fieldsense.scan(listener, card, out=table, overwrite=True)
    assert table.read_text() == first


def test_resuming_notices_a_changed_input_option_model_or_result(listener, small_models, card, tmp_path):
    out = tmp_path / "out"
    fieldsense.scan(listener, card, out=out)
    assert counts(fieldsense.scan(listener, card, out=out)) == (0, 3, 0)
    before = (card / FIRST).stat()
    os.utime(write(card / FIRST, 20, [(10, 20, GULL)]), ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "south/a.wav.fieldsense.json").unlink()
    assert counts(fieldsense.scan(listener, card, out=out)) == (2, 1, 0)
    assert events(json.loads(results(out)[f"{FIRST}.fieldsense.json"])) == [(10, 20, GULL)]
    assert counts(fieldsense.scan(listener, card, out=out, threshold=0.6)) == (3, 0, 0)
    assert counts(fieldsense.scan(small_models / "calls.safetensors", card, out=out, threshold=0.6)) == (
        3,
        0,
        0,
    )


def test_a_huge_file_and_the_last_ones_get_the_cores_that_would_idle():
    assert thread_shares([5, 5, 5], 2) == [1, 1, 2]
    assert thread_shares([1000, *[1] * 100], 8)[:3] == [7, 1, 1]
    assert thread_shares([5, 5], 1) == [1, 1]


def test_a_full_disk_ends_the_scan_with_one_error(listener, card, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(NoRoomError, match="cannot be written: No space left"):
        fieldsense.scan(listener, card, out=tmp_path / "out")
    assert results(tmp_path / "out") == {}


def test_a_moved_archive_is_not_scanned_again(listener, card, tmp_path):
    fieldsense.scan(listener, card, out=tmp_path / "out")
    assert counts(fieldsense.scan(listener, card.rename(tmp_path / "moved"), out=tmp_path / "out")) == (
        0,
        3,
        0,
    )


def test_a_corrected_result_is_replaced_only_on_request(listener, card):
    fieldsense.scan(listener, card, out=card, format="audacity")
    (corrected := card / "south/a.wav.fieldsense.labels.txt").write_text("1\t2\ttern\n")
    assert counts(fieldsense.scan(listener, card, out=card, format="audacity")) == (0, 3, 0)
    report = fieldsense.scan(listener, card, out=card, format="audacity", overlap=1)
    assert counts(report) == (2, 0, 1)
    assert "has been edited" in report["failed"][0]["error"]["message"]
    assert corrected.read_text() == "1\t2\ttern\n"
    fieldsense.scan(listener, card, out=card, format="audacity", overlap=1, overwrite=True)
    assert GULL in corrected.read_text()


def test_the_labels_beside_a_recording_are_replaced_only_on_request(listener, card):
    (labels := card / "south/a.txt").write_text("1\t2\ttern\n")
    with pytest.raises(UsageError, match="may hold yours"):
        fieldsense.scan(listener, card / "south/a.wav", out=labels, format="audacity")
    assert labels.read_text() == "1\t2\ttern\n"
    fieldsense.scan(listener, card / "south/a.wav", out=labels, format="audacity", overwrite=True)
    assert GULL in labels.read_text()


def test_another_recorders_file_of_the_same_name_does_not_replace_a_result(listener, card, tmp_path):
    fieldsense.scan(listener, card / "north", out=tmp_path / "out")
    north = results(tmp_path / "out")
    [failure] = fieldsense.scan(listener, card / "south", out=tmp_path / "out")["failed"]
    assert failure["error"]["code"] == "result_exists"
    assert results(tmp_path / "out") == north


def test_a_summary_is_not_written_under_a_workbooks_name(listener, card, tmp_path):
    with pytest.raises(UsageError, match=r"name it .*days\.csv"):
        fieldsense.scan(listener, card, summary=tmp_path / "days.xlsx")


def test_no_input_is_overwritten(listener, card, tmp_path):
    model = shutil.copy(listener, tmp_path)
    before = results(tmp_path)
    with pytest.raises(UsageError, match="will not be overwritten"):
        fieldsense.scan(model, card, summary=card / FIRST)
    for source, out in ((card, card / FIRST), (card / FIRST, model), (card / "north", card / "south/a.wav")):
        with pytest.raises(UsageError, match="will not be overwritten"):
            fieldsense.scan(model, source, out=out, format="csv")
    assert results(tmp_path) == before


def test_what_cannot_work_is_refused_before_any_scan(listener, card, tmp_path):
    with pytest.raises(UsageError, match="give a folder"):
        fieldsense.scan(listener, card, out=tmp_path / "all.labels.txt")
    with pytest.raises(NotFoundError):
        fieldsense.scan(listener, [tmp_path / "gone"])
    with pytest.raises(UsageError, match="no recordings"):
        fieldsense.scan(listener, listener.parent)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_and_a_looping_link_do_no_harm(listener, card, tmp_path):
    (card / "south/a.wav").rename(card / os.fsdecode(b"M\xe4use.wav"))
    (card / "north/up").symlink_to(card)
    assert counts(fieldsense.scan(listener, card, out=tmp_path / "all.csv")) == (3, 0, 0)
    assert "M?use.wav" in (tmp_path / "all.csv").read_text()


def test_maps_written_beside_their_mosaics_are_not_mapped_in_turn(small_models, tmp_path, command):
    model = small_models / "tiles.safetensors"
    (tmp_path / "survey.png").write_bytes(image_bytes(seabed("ripples", side=128)))
    for expected in ((1, 0, 0), (0, 1, 0)):
        assert counts(fieldsense.scan(model, tmp_path, out=tmp_path, format="png")) == expected
    assert results(tmp_path)["survey.png.fieldsense.png"].startswith(b"\x89PNG")
    summary = json.loads(command("scan", model, tmp_path / "survey.png", "--tile", 64)[1])
    assert max(summary["classes"], key=lambda each: each["share"])["label"] == "ripples"
    assert "not text" in command("scan", model, tmp_path / "survey.png", "--format", "png")[2]


def test_a_killed_scan_leaves_whole_results_and_no_workers_and_resumes(listener, tmp_path):
    archive, out = tmp_path / "archive", tmp_path / "out"
    # Enough sound for worker processes.
    first = write(archive / "0.wav", 100, [(10, 20, WREN)])
    for number in range(1, 16):
        shutil.copy(first, archive / f"{number}.wav")
    arguments = [sys.executable, "-m", "fieldsense", "scan", listener, archive, "--out", out, "--jobs", "2"]
    with psutil.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: any(out.glob("*.json")))
        workers = process.children()
        process.kill()
    assert workers
    eventually(lambda: not any(map(_is_alive, workers)))
    written = {path: path.stat().st_mtime_ns for path in out.glob("*.json")}
    assert 0 < len(written) < 16
    assert counts(fieldsense.scan(listener, archive, out=out, jobs=1)) == (16 - len(written), len(written), 0)
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert [events(json.loads(path.read_text())) for path in out.glob("*.json")] == [[(10, 20, WREN)]] * 16


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
