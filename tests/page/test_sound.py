import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.browsing import curl_line, press, settled
from tests.serving import eventually
from tests.synthetic import PITCHES_HZ, audio_bytes, call

RATE = 16_000
_BRIGHTEST_HZ = """(canvas) => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const rows = new Array(canvas.height).fill(0);
    data.forEach((value, at) => { if (at % 4 === 1) rows[Math.floor(at / 4 / canvas.width)] += value });
    return 12000 * (1 - rows.indexOf(Math.max(...rows)) / canvas.height);
}"""


def clip(label, kind="wav"):
    return audio_bytes(call(PITCHES_HZ[label]), kind)


def recording(kind, seconds, calls):
    """Silence, with ten seconds of a label at each start."""
    samples = np.zeros(seconds * RATE, np.float32)
    for start, label in calls.items():
        samples[start * RATE : (start + 10) * RATE] = np.resize(call(PITCHES_HZ[label], rate=RATE), 10 * RATE)
    return audio_bytes(samples, kind, RATE)


def shows_pitch(result, label):
    canvas = result.get_by_role("img", name="Spectrogram")
    return eventually(
        lambda: canvas.evaluate(_BRIGHTEST_HZ) == pytest.approx(PITCHES_HZ[label], rel=0.15), 30
    )


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_a_clip_gets_ranked_scores_a_spectrogram_and_a_player(visitor, kind):
    visitor.open("calls")
    result = visitor.give(f"a.{kind}", clip("画眉", kind))
    expect(result.locator(".answer")).to_have_text("画眉")
    expect(result.get_by_role("list", name="Scores").get_by_role("listitem").first).to_contain_text("画眉")
    assert shows_pitch(result, "画眉")
    expect(result.locator("audio")).to_have_js_property("duration", 1.5)
    assert visitor.download(result, "Audacity")[1].decode().split()[2] == "画眉"


def test_a_long_recording_gets_a_timeline_that_plays_on_click(visitor):
    visitor.open("calls")
    result = visitor.give("20260501_060000.wav", recording("wav", 400, {20: "画眉", 350: "wren_song_2"}))
    expect(result.locator(".answer")).to_have_text("2 detections")
    assert shows_pitch(result, "画眉")

    result.locator(".lane", has_text="wren_song_2").locator(".track").click()
    expect(result.locator("audio")).to_have_js_property("paused", False)
    assert 350 <= result.locator("audio").evaluate("audio => audio.currentTime") <= 361
    assert shows_pitch(result, "wren_song_2")

    result.get_by_text("List of detections").click()
    expect(result.get_by_role("row", name="wren_song_2")).to_contain_text("06:05:50")
    name, raven = visitor.download(result, "Raven")
    rows = list(csv.DictReader(io.StringIO(raven.decode("utf-8-sig")), delimiter="\t"))
    assert name.startswith("20260501_060000.wav.")
    assert [float(row["Begin Time (s)"]) for row in rows] == [20, 350]
    assert b"wren_song_2" in visitor.download(result, "CSV")[1]
    assert b"wren_song_2" in visitor.download(result, "Audacity")[1]


def test_a_long_compressed_recording_is_not_decoded_in_the_browser(visitor):
    visitor.page.add_init_script("OfflineAudioContext = class { constructor() { console.error('decoded') } }")
    visitor.open("calls")
    result = visitor.give("long.flac", recording("flac", 310, {20: "画眉"}))
    expect(result).to_contain_text("No spectrogram")
    press(result, "Play the next 画眉")
    expect(result.locator("audio")).to_have_js_property("paused", False)


def test_the_user_can_switch_to_a_timeline_and_set_its_threshold(visitor):
    visitor.open("calls")
    result = visitor.give("a.wav", clip("画眉"))
    press(result, "Timeline")
    settled(result).get_by_text("Settings", exact=True).click()
    result.get_by_label("Least confidence").fill("1")
    press(result, "Apply")
    expect(settled(result).locator(".answer")).to_have_text("1 detection")
    assert json.loads(visitor.download(result, "JSON")[1])["threshold"] == 0.01


def test_a_format_that_the_browser_cannot_play_still_gets_its_answer(visitor):
    visitor.open("calls")
    result = visitor.give("a.m4a", audio_bytes(call(PITCHES_HZ["画眉"]), "m4a", codec="alac"))
    expect(result.locator(".answer")).to_have_text("画眉")
    expect(result).to_contain_text("Your browser cannot play this format")


def test_silence_is_unknown_with_advice_and_no_scores(visitor):
    visitor.open("calls")
    result = visitor.give("a.wav", audio_bytes(np.zeros(48_000)))
    expect(result.locator(".answer")).to_have_text("Unknown")
    expect(result).to_contain_text("the device was working")
    expect(result.get_by_role("list", name="Scores")).to_have_count(0)


def test_the_microphone_records_unprocessed_and_is_released(visitor):
    page = visitor.page
    page.add_init_script("""
        const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wish) => {
            const stream = await ask(wish);
            window.track = stream.getTracks()[0];
            return stream;
        }""")
    visitor.open("calls")
    press(page, "Record")
    expect(page.get_by_role("timer")).not_to_have_text("0:00")
    settings = page.evaluate("track.getSettings()")
    assert not any(settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
    press(page, "Stop and analyse")
    result = settled(page.get_by_role("article"))
    expect(result).to_have_attribute("data-state", "done")
    assert page.evaluate("track.readyState") == "ended"
    assert visitor.download(result, "Recording")[1].startswith(b"\x1aE\xdf\xa3")


def test_a_refused_microphone_is_explained(visitor):
    visitor.page.add_init_script(
        "navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError'))"
    )
    visitor.open("calls")
    press(visitor.page, "Record")
    expect(visitor.page.get_by_role("alert")).to_contain_text("Allow it in the site's settings")


@pytest.mark.skipif(not shutil.which("curl"), reason="it needs curl")
def test_the_curl_line_repeats_the_result_whatever_the_file_is_called(visitor, tmp_path):
    name = "-it's $(echo a) `echo b`; [1-2]{c,d}&é#.wav"
    (tmp_path / name).write_bytes(clip("画眉"))
    visitor.open("calls")
    result = visitor.give(name, clip("画眉"))
    press(result, "Timeline")
    output = subprocess.run(["sh", "-c", curl_line(settled(result))], cwd=tmp_path, capture_output=True)
    assert json.loads(output.stdout) == json.loads(visitor.download(result, "JSON")[1])
    assert json.loads(output.stdout)["file"] == name


def test_many_files_are_listed_with_their_answers_and_saved_together(visitor):
    visitor.expect_status(415)
    visitor.open("calls")
    visitor.choose({"=1+1.wav": clip("gull, young"), "notes.doc": b"dawn chorus", "b.wav": clip("画眉")})
    for name in ("=1+1.wav", "notes.doc", "b.wav"):
        settled(visitor.page.get_by_role("article", name=name))
    expect(visitor.page.locator("#tally")).to_have_text("2 of 3 answered")
    expect(visitor.page.get_by_role("article", name="b.wav")).to_contain_text("画眉")
    rows = csv.DictReader(io.StringIO(visitor.download(visitor.page, "All as CSV")[1].decode("utf-8-sig")))
    assert [(row["file"], row["label"]) for row in rows] == [
        ("'=1+1.wav", "gull, young"),
        ("notes.doc", ""),
        ("b.wav", "画眉"),
    ]
    press(visitor.page, "Clear")
    expect(visitor.page.get_by_role("article")).to_have_count(0)


def test_a_dropped_folder_gives_a_result_for_each_visible_file(visitor, tmp_path):
    (tmp_path / "site").mkdir()
    for name in ("site/10.wav", "site/9.wav", ".hidden.wav"):
        (tmp_path / name).write_bytes(clip("画眉"))
    visitor.open("calls")
    devtools = visitor.page.context.new_cdp_session(visitor.page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for stage in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": stage, "x": 300, "y": 300, "data": data})
    expect(visitor.page.locator(".title strong")).to_have_text(["9.wav", "10.wav"])
    expect(visitor.page.locator(".answer")).to_have_text(["画眉", "画眉"])
