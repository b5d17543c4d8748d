"""What surrounds the results: the card, the key, waiting, failures, the keyboard and small screens."""

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.browsing import Visitor, curl_line, press, settled
from tests.page.test_images import mosaic
from tests.page.test_plant import export
from tests.page.test_sound import clip, recording
from tests.serving import running_server
from tests.synthetic import PITCHES_HZ, image_bytes, seabed

PREDICT = "**/v1/models/*/predict*"


def test_the_page_comes_with_a_strict_policy_and_serves_only_its_own_files(server):
    policy = httpx.get(server.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    for name in ("absent.js", "..%2Fapp.py", "..%5Capp.py"):
        assert httpx.get(f"{server.url}/static/{name}").json()["error"]["code"] == "not_found"


def test_a_model_shows_its_labels_accuracy_limits_and_credits(visitor):
    card = httpx.get(f"{visitor.url}/v1/models/wastewater").json()
    about = visitor.page.locator("#about")
    visitor.open("calls")
    expect(about.locator(".chips li")).to_have_text(sorted(PITCHES_HZ))
    right = httpx.get(f"{visitor.url}/v1/models/calls").json()["held_out"]["reply_accuracy"]
    expect(about).to_contain_text(f"{round(100 * right)} % right, of 32 unseen examples")
    visitor.page.locator("label", has_text="wastewater").click()
    visitor.page.reload()
    expect(about).to_contain_text(card["limits"][0])
    about.get_by_text("Credits").click()
    expect(about).to_contain_text(card["credits"][0]["credit"])


def test_thousands_of_labels_are_searched_and_not_all_drawn(visitor):
    cards = httpx.get(f"{visitor.url}/v1/models").json()
    cards["models"][0] |= {
        "labels": [f"Bird {n}" for n in range(6521)] + ["Rüppell's Warbler"],
        "held_out": None,
    }
    visitor.page.route("**/v1/models", lambda route: route.fulfill(json=cards))
    names = {"scientific_names": {"Rüppell's Warbler": "Curruca ruppeli"}}
    visitor.page.route("**/v1/models/calls", lambda route: route.fulfill(json=names))
    visitor.open("calls")
    about = visitor.page.locator("#about")
    expect(about).to_contain_text("6,522 species")
    assert about.locator(".chips li").count() < 100
    for typed in ("curruca rup", "ruppells"):
        about.get_by_label("Find a label").fill(typed)
        expect(about.locator(".chips li")).to_have_text(["Rüppell's Warbler"])


def test_the_key_is_asked_for_kept_for_the_tab_and_shown_nowhere(browser, served_models):
    key = "opens-the-gate"
    with running_server("--models", served_models, api_key=key) as server, browser.new_context() as context:
        visitor = Visitor(page := context.new_page(), server.url)
        visitor.expect_status(401)
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server.url)
        for typed in ("wrong", key):
            page.get_by_label("Key").fill(typed)
            expect(page.get_by_text("not accepted")).to_be_visible(visible=typed == key)
            press(page, "Continue")
        page.reload()
        line = curl_line(visitor.give("a.wav", clip("画眉")))
        assert "$FIELDSENSE_API_KEY" in line
        assert key not in str([page.content(), page.url, addresses, context.storage_state()])
        press(page, "Forget the key")
        expect(page.get_by_label("Key")).to_be_visible()
    assert visitor.problems == []


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ({"json": {"error": {"code": "busy", "message": "busy"}}}, "Wait a moment"),
        ({"json": {"error": {"code": "unavailable", "message": "run `fetch`"}}}, "whoever runs the service"),
        ({"body": "<h1>Down</h1>", "content_type": "text/html"}, "could not be reached"),
    ],
)
def test_a_503_reads_as_advice_and_can_be_tried_again(visitor, reply, advice):
    visitor.expect_status(503)
    visitor.page.route(PREDICT, lambda route: route.fulfill(status=503, **reply), times=1)
    visitor.open("calls")
    result = visitor.give("a.wav", clip("画眉"))
    expect(result).to_contain_text(advice)
    press(result, "Try again")
    expect(result.locator(".answer")).to_have_text("画眉")


def test_an_upload_shows_its_progress_and_cancelling_hangs_up(visitor):
    visitor.needs_chromium("slow an upload")
    page = visitor.page
    visitor.open("calls")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    devtools.send("Network.emulateNetworkConditions", slow)
    visitor.choose({"a.wav": recording("wav", 60, {})})
    result = page.get_by_role("article")
    expect(result.get_by_role("progressbar")).not_to_have_js_property("value", 0)
    expect(result).to_contain_text("Uploading")
    with page.expect_event("requestfailed", lambda request: "/scan" in request.url):
        press(result, "Cancel")
    expect(result).to_have_attribute("data-state", "cancelled")
    expect(result.get_by_role("button", name="Try again")).to_be_visible()


def test_the_keyboard_alone_chooses_a_model_and_a_file(visitor):
    page = visitor.page
    visitor.open("calls")
    for key in (*["Tab"] * 4, "ArrowLeft", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#about h2")).to_have_text("wastewater")
    with page.expect_file_chooser() as chooser:
        expect(page.get_by_role("button", name="Choose files")).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "feb.csv", "mimeType": "text/csv", "buffer": export()})
    settled(page.get_by_role("article"))
    expect(page.get_by_role("status")).to_contain_text("feb.csv: Effluent phosphorus 0.2")


def test_every_view_fits_a_small_phone(visitor):
    page = visitor.page
    page.set_viewport_size({"width": 320, "height": 640})
    inputs = {
        "calls": recording("wav", 40, {10: "画眉"}),
        "tiles": image_bytes(mosaic()),
        "wastewater": export(),
    }
    for model, content in inputs.items():
        visitor.open(model)
        expect(visitor.give(model * 12, content)).to_have_attribute("data-state", "done")
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_estimate_for_a_typed_reading_comes_into_view_on_a_phone(visitor):
    page = visitor.page
    page.set_viewport_size({"width": 390, "height": 700})
    visitor.open("wastewater")
    press(page, "Type one reading")
    page.get_by_label("pH", exact=True).fill("7,2")
    press(page, "Estimate")
    expect(settled(page.get_by_role("article")).locator(".stat").first).to_be_in_viewport(ratio=1)


def test_the_page_follows_a_dark_setting(visitor):
    visitor.needs_chromium("change its colour scheme")
    visitor.page.emulate_media(color_scheme="dark")
    visitor.open("calls")
    expect(visitor.page.locator("body")).to_have_css("background-color", "rgb(14, 21, 23)")


def test_a_tiff_is_a_tile_or_a_mosaic_by_its_pixels_and_not_its_bytes(visitor):
    visitor.open("tiles")
    wide = np.tile(seabed("ripples"), (2, 10))
    result = visitor.give("bay.tif", small := image_bytes(wide, "TIFF", compression="tiff_adobe_deflate"))
    assert len(small) < 4 * 200**2
    expect(result.get_by_role("button", name="Map", exact=True)).to_have_attribute("aria-pressed", "true")
    scans = visitor.requests("format=csv")
    visitor.download(result, "CSV", click_count=2)
    assert len(scans) == 1


def test_entries_in_one_form_outlast_sending_another(visitor):
    visitor.open("wastewater")
    result = visitor.give("feb.csv", export())
    result.get_by_text("How the columns were read").click()
    result.get_by_label("Effluent phosphorus limit").first.fill("0.4")
    with visitor.page.expect_response(PREDICT):
        press(result, "Read again")
    expect(settled(result).get_by_label("Effluent phosphorus limit").first).to_have_value("0.4")


def test_the_services_messages_read_as_a_person_would_write_them(visitor):
    notes = ["do is 6, which is high", "ph is 1; flow is 4e+05", "run `fieldsense fetch` first"]
    visitor.answer_differently(clip("画眉"), warnings=notes)
    visitor.open("calls")
    expect(visitor.give("a.wav", clip("画眉")).locator(".notice li")).to_have_text(
        ["Dissolved oxygen is 6, which is high.", "pH is 1; flow is 400,000.", "Run fieldsense fetch first."]
    )


def test_all_birds_states_its_licence_and_downloads_on_a_click(visitor):
    page = visitor.page
    cards = httpx.get(f"{visitor.url}/v1/models").json()
    cards["models"] = [each for each in cards["models"] if each["name"] != "birdnet"]
    cards["models"].append(cards["models"][0] | {"name": "birdsong"})
    download = {
        "name": "birdnet",
        "licence": "CC BY-NC-SA 4.0",
        "bytes": 2e8,
        "received": 0,
        "state": "absent",
    }
    listing = {"allowed": True, "downloads": [download | {"models": [], "error": None}]}
    [download] = listing["downloads"]

    def start(route):
        download.update(state="downloading", received=5e7)
        route.fulfill(status=202, json={})

    page.route("**/v1/models", lambda route: route.fulfill(json=cards))
    page.route("**/v1/downloads", lambda route: route.fulfill(json=listing))
    page.route("**/v1/downloads/birdnet", start)
    visitor.open("calls")
    press(visitor.give("a.wav", clip("画眉")), "Try birdnet, which knows 6,522")
    offer = page.get_by_role("region", name="All birds")
    expect(offer).to_contain_text("CC BY-NC-SA 4.0")
    expect(offer.get_by_role("heading").first).to_be_in_viewport()
    assert download["state"] == "absent"
    press(offer, "Accept the licence and download (200 MB)")
    expect(offer).to_contain_text("50 MB of 200 MB")
    cards["models"].append(cards["models"][0] | {"name": "birdnet"})
    reply = httpx.post(f"{visitor.url}/v1/models/calls/predict", content=clip("画眉"), timeout=60).json()
    page.route("**/birdnet/predict*", lambda route: route.fulfill(json=reply | {"label": "Hwamei"}))
    download["state"] = "ready"
    expect(page.locator("#about h2")).to_have_text("birdnet")
    expect(page.locator(".answer")).to_have_text(["Hwamei", "画眉"])
    expect(page.get_by_role("region", name="Summary")).to_be_hidden()


def test_an_answer_that_waits_for_an_encoder_shows_its_download(visitor):
    download = {"name": "whisper", "bytes": 2e8, "received": 5e7, "state": "downloading", "models": ["calls"]}
    visitor.page.route("**/v1/downloads", lambda route: route.fulfill(json={"downloads": [download]}))
    visitor.page.route(PREDICT, lambda route: None)
    visitor.open("calls")
    visitor.choose({"a.wav": clip("画眉")})
    expect(visitor.page.get_by_role("article")).to_contain_text("Downloading whisper, once: 50 MB of 200 MB")
