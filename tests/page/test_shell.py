"""What surrounds the results: the card, the key, waiting, failures, the keyboard and small screens."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.page.browsing import Visitor, curl_line, press, settled
from tests.page.test_images import mosaic
from tests.page.test_plant import export
from tests.page.test_sound import clip, recording
from tests.serving import running_server
from tests.synthetic import PITCHES_HZ, image_bytes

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
    expect(about).to_contain_text("100 % right, of 32 unseen examples")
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
    visitor.open("calls")
    about = visitor.page.locator("#about")
    expect(about).to_contain_text("6,522 labels")
    assert about.locator(".chips li").count() < 100
    about.get_by_label("Find a label").fill("ruppells")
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
    for key in ("Tab", "Tab", "ArrowLeft", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#about h2")).to_have_text("wastewater")
    with page.expect_file_chooser() as chooser:
        expect(page.get_by_role("button", name="Choose files")).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "feb.csv", "mimeType": "text/csv", "buffer": export()})
    settled(page.get_by_role("article"))
    expect(page.get_by_role("status")).to_contain_text("feb.csv: Effluent phosphorus 0.2")


def test_every_view_fits_a_small_phone_in_the_dark(visitor):
    page = visitor.page
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    inputs = {
        "calls": recording("wav", 40, {10: "画眉"}),
        "tiles": image_bytes(mosaic()),
        "wastewater": export(),
    }
    for model, content in inputs.items():
        visitor.open(model)
        expect(visitor.give(model * 12, content)).to_have_attribute("data-state", "done")
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 21, 23)")
