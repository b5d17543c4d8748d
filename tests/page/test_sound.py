import io
import json
import re
import shutil
import subprocess

import av
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.browsing import curl_line, press, rows_in, settled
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
    expect(result.get_by_role("slider", name="Position")).to_have_attribute("max", re.compile(r"^1\.(5|49)"))
    expect(result).to_contain_text("This model knows 4 species")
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
    expect(result.get_by_role("columnheader", name="Clock")).to_contain_text("zone not recorded")
    name, raven = visitor.download(result, "Raven")
    rows = rows_in(raven, "\t")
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


def test_switching_views_and_filtering_by_confidence_never_scan_again(visitor):
    visitor.open("calls")
    asked = visitor.requests("/v1/models/calls/")
    result = visitor.give("a.wav", recording("wav", 40, {10: "画眉"}))
    expect(result.locator(".answer")).to_have_text("1 detection")
    least = result.get_by_label("Least confidence")
    for typed, found in (
        ("99,999", "Nothing detected"),
        ("10.5", "1 detection"),
        ("100", "Nothing detected"),
    ):
        least.fill(typed)
        least.press("Enter")
        expect(result.locator(".answer")).to_have_text(found)
    assert rows_in(visitor.download(result, "Raven")[1], "\t") == []
    assert json.loads(visitor.download(result, "JSON")[1])["threshold"] == 1
    press(result, "Use the model's own")
    for view, sign in (("One answer", "The nearest labels|confident"), ("Timeline", "1 detection")) * 2:
        press(result, view)
        expect(result).to_contain_text(re.compile(sign))
    assert len(asked) == 2


def test_a_filtered_scan_is_what_the_service_finds_at_that_threshold(visitor):
    visitor.open("calls")
    sound = recording("wav", 60, {0: "画眉", 10: "画眉", 35: "wren_song_2"})
    result = visitor.give("a.wav", sound)
    result.get_by_label("Confidence slider").fill("6")
    again = httpx.post(f"{visitor.url}/v1/models/calls/scan?name=a.wav&threshold=0.06", content=sound).json()
    assert again["detections"][0]["end"] >= 20
    assert json.loads(visitor.download(result, "JSON")[1]) == again


def test_an_unknown_clip_names_no_bird_in_any_download(visitor):
    visitor.answer_differently(clip("画眉"), label=None, heard=[], reason="it is unlike the training data")
    visitor.open("calls")
    result = visitor.give("a.wav", clip("画眉"))
    expect(result.locator(".answer")).to_have_text("Unknown")
    for kind in ("Raven", "Audacity"):
        assert "画眉" not in visitor.download(result, kind)[1].decode()


def test_a_wrong_or_cancelled_setting_leaves_the_finished_result(visitor):
    visitor.expect_status(400)
    visitor.open("calls")
    result = visitor.give("a.wav", recording("wav", 40, {10: "画眉"}))
    result.get_by_text("Settings", exact=True).click()
    result.get_by_label("Window overlap").fill("500")
    press(result, "Apply")
    expect(result.locator(".fault")).to_be_in_viewport()
    expect(result.locator(".answer")).to_have_text("1 detection")
    expect(result.get_by_label("Window overlap")).to_have_value("500")
    assert "overlap" not in curl_line(result)

    visitor.page.set_viewport_size({"width": 800, "height": 400})
    visitor.page.route("**/scan?*", lambda route: None)
    result.get_by_label("Window overlap").fill("1")
    press(result, "Apply")
    expect(result.get_by_role("progressbar")).to_be_in_viewport()
    press(result, "Cancel")
    expect(result).to_contain_text("The result below is the one from before")
    expect(result.locator(".answer")).to_have_text("1 detection")


def uneven(kind, codec):
    """Three minutes at a low bit rate, then a call at a high one: the byte rate says nothing of the time."""
    parts = []
    for samples, bit_rate in ((np.zeros(180 * RATE), 8_000), (call(PITCHES_HZ["画眉"], 0, 10, RATE), 96_000)):
        with av.open(
            buffer := io.BytesIO(), "w", format=kind, options={"write_xing": "0", "id3v2_version": "0"}
        ) as container:
            stream = container.add_stream(codec, rate=RATE, layout="mono")
            stream.bit_rate = bit_rate
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        parts.append(buffer.getvalue())
    return b"".join(parts)


@pytest.mark.parametrize(("kind", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
def test_a_click_plays_the_detection_where_the_bit_rate_varies(visitor, kind, codec):
    visitor.page.add_init_script(
        "const make = URL.createObjectURL; URL.createObjectURL = (blob) => make((window.played = blob))"
    )
    visitor.open("calls")
    if codec == "aac" and not visitor.page.evaluate("new Audio().canPlayType('audio/aac')"):
        pytest.skip("this browser has no AAC decoder")
    result = visitor.give(f"a.{kind}", uneven(kind, codec))
    press(result, "Play the next 画眉")
    expect(result.locator("audio")).to_have_js_property("paused", False)
    played = bytes(visitor.page.evaluate("async () => [...new Uint8Array(await played.arrayBuffer())]"))
    with av.open(io.BytesIO(played), format={"adts": "aac"}.get(kind, kind)) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert np.argmax(np.abs(samples) > 0.05) < 0.6 * RATE
    assert np.abs(samples).max() > 0.05
    assert shows_pitch(result, "画眉")


def test_ultrasound_is_drawn_up_to_half_its_own_rate(visitor):
    visitor.open("calls")
    result = visitor.give("bat.wav", audio_bytes(call(82_000, rate=256_000), rate=256_000))
    expect(result.locator(".hertz")).to_contain_text("128 kHz")
    brightest = result.get_by_role("img", name="Spectrogram").evaluate(_BRIGHTEST_HZ) * 128 / 12
    assert brightest == pytest.approx(82_000, rel=0.15)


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
    visitor.open("calls")
    page.evaluate("""() => {
        const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wish) => {
            const stream = await ask(wish);
            window.track = stream.getTracks()[0];
            return stream;
        }}""")
    press(page, "Record")
    expect(page.get_by_role("timer")).not_to_have_text("0:00")
    settings = page.evaluate("track.getSettings()")
    assert not any(settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl"))
    press(page, "Stop and analyse")
    result = settled(page.get_by_role("article"))
    expect(result).to_have_attribute("data-state", "done")
    assert page.evaluate("track.readyState") == "ended"
    assert visitor.download(result, "Recording")[1].startswith((b"\x1aE\xdf\xa3", b"OggS"))


def test_a_recording_that_got_no_answer_can_be_saved_and_is_not_discarded_unasked(visitor):
    page = visitor.page
    visitor.expect_status(502)
    page.route("**/predict*", lambda route: route.fulfill(status=502, body=""))
    visitor.open("calls")
    press(page, "Record")
    expect(page.get_by_role("timer")).not_to_have_text("0:00")
    press(page, "Stop and analyse")
    result = settled(page.get_by_role("article"))
    asks_before_leaving = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(asks_before_leaving)
    press(page, "Clear")
    press(page.get_by_role("dialog", name="Discard 1 unsaved recording?"), "Cancel")
    name, content = visitor.download(result, "Recording")
    assert re.match(r"recording_\d{8}_\d{6}-1000\.", name)
    assert len(content) > 1000
    assert not page.evaluate(asks_before_leaving)
    press(page, "Clear")
    expect(result).to_have_count(0)


def test_a_refused_microphone_is_explained(visitor):
    visitor.open("calls")
    visitor.page.evaluate("""() => {
        navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("", "NotAllowedError"));
    }""")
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
    rows = rows_in(visitor.download(visitor.page, "All as CSV")[1])
    assert [(row["file"], row["label"]) for row in rows] == [
        ("'=1+1.wav", "gull, young"),
        ("notes.doc", ""),
        ("b.wav", "画眉"),
    ]
    press(visitor.page, "Clear")
    expect(visitor.page.get_by_role("article")).to_have_count(0)


def test_a_dropped_folder_gives_a_result_for_each_visible_file(visitor, tmp_path):
    visitor.needs_chromium("drop a folder")
    (tmp_path / "site").mkdir()
    for name in ("site/10.wav", "site/9.wav", ".hidden.wav"):
        (tmp_path / name).write_bytes(clip("画眉"))
    visitor.open("calls")
    devtools = visitor.page.context.new_cdp_session(visitor.page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for stage in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": stage, "x": 300, "y": 300, "data": data})
    expect(visitor.page.locator(".title strong")).to_have_text(
        [f"{tmp_path.name}/site/{n}.wav" for n in (9, 10)]
    )
    expect(visitor.page.locator(".answer")).to_have_text(["画眉", "画眉"])


def test_a_dead_microphone_shows_in_the_list_of_results(visitor):
    visitor.open("calls")
    visitor.choose(dict.fromkeys(("a.wav", "b.wav", "c.wav"), audio_bytes(np.zeros(8000 * 40), rate=8000)))
    expect(visitor.page.locator(".headline")).to_have_text(["Silent throughout"] * 3)


def test_a_summary_is_no_all_clear_for_what_was_not_judged(visitor):
    visitor.expect_status(422)
    visitor.open("calls")
    visitor.answer_differently(clip("画眉"), label=None, reason="it is unlike the training set", heard=[])
    visitor.choose({"a.wav": clip("画眉"), "b.wav": clip("画眉"), "cut.wav": clip("画眉")[:30]})
    summary = visitor.page.get_by_role("region", name="Summary")
    expect(summary).to_contain_text("100 % of the sound was unlike anything")
    expect(summary).to_contain_text("It leaves out 1 file")


def test_a_recorders_folder_gets_a_summary_and_a_table_of_every_detection(visitor, tmp_path):
    name = "20260501_060000.wav"
    for site, calls in (("north", {0: "画眉", 20: "画眉"}), ("south", {10: "wren_song_2"})):
        (tmp_path / "card" / site).mkdir(parents=True)
        (tmp_path / "card" / site / name).write_bytes(recording("wav", 30, calls))
    (tmp_path / "card" / "CONFIG.TXT").write_text("Device ID : 24F3190361DA5B6B")
    page = visitor.page
    visitor.expect_status(415)
    visitor.open("calls")
    visitor.choose_folder(tmp_path / "card")
    expect(page.locator("#tally")).to_have_text("2 of 2 answered, 1 file of another kind passed over")
    summary = page.get_by_role("region", name="Summary")
    expect(summary.get_by_role("heading", level=4)).to_have_text(
        ["card/north, 1 May 2026", "card/south, 1 May 2026"]
    )
    expect(summary.get_by_role("row", name="画眉").get_by_role("cell").nth(1)).to_have_text("2")
    rows = rows_in(visitor.download(page, "All as CSV")[1])
    assert [(row["file"], row["label"], row["start"]) for row in rows] == [
        (f"card/north/{name}", "画眉", "0"),
        (f"card/north/{name}", "画眉", "20"),
        (f"card/south/{name}", "wren_song_2", "10"),
    ]
    scans = visitor.requests("/scan?")
    summary.get_by_label("Confidence slider").fill("100")
    expect(summary.get_by_text("Nothing detected")).to_have_count(2)
    rows = rows_in(visitor.download(summary, "Summary as CSV")[1])
    assert [(row["detections"], float(row["seconds_recorded"])) for row in rows] == [("0", 30)] * 2
    assert scans == []


@pytest.mark.parametrize(
    "change", [{"recorded_at": "dawn"}, {"duration": 1e300}, {"silences": [[1]]}, {"detections": [{}]}]
)
def test_an_export_of_what_is_no_scan_is_refused(server, change):
    scan = httpx.post(f"{server.url}/v1/models/calls/scan", content=clip("画眉")).json()
    address = f"{server.url}/v1/scans/export?format=summary"
    assert "画眉" in httpx.post(address, json={"scans": [scan]}).text
    assert httpx.post(address, json={"scans": [scan | change]}).json()["error"]["code"] == "invalid_input"
