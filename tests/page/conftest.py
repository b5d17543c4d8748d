import os
import shutil

import pytest

import fieldsense
from fieldsense.model.loading import shipped_folder
from tests.serving import running_server
from tests.synthetic import image_bytes, leaf, write_set

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need Playwright")

from tests.page.browsing import QUIET_FLAGS, Visitor  # noqa: E402

MARKUP_LABEL = "<img src=x onerror=alert(1)>"
_FAKE_MICROPHONE = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
_FIREFOX_PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "ui.prefersReducedMotion": 1,
}


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def browser(downloads):
    """Chromium, or Firefox with FIELDSENSE_TEST_BROWSER=firefox."""
    firefox = os.environ.get("FIELDSENSE_TEST_BROWSER") == "firefox"
    names = ("firefox-esr", "firefox") if firefox else ("chromium", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        # One who asks for Firefox by name must not be told that all is well.
        (pytest.fail if firefox else pytest.skip)(f"the page's tests need {names[0]} on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        if firefox:
            # This channel speaks WebDriver BiDi, so it needs no build of Playwright's own.
            yield driver.firefox.launch(
                channel="moz-firefox",
                downloads_path=downloads,
                executable_path=program,
                firefox_user_prefs=_FIREFOX_PREFERENCES,
            )
        else:
            yield driver.chromium.launch(executable_path=program, args=[*QUIET_FLAGS, *_FAKE_MICROPHONE])


@pytest.fixture(scope="package")
def served_models(small_models, tmp_path_factory):
    """`calls`, `tiles`, `wastewater`, and `leaves`, whose label for an upright leaf looks like markup."""
    folder = shutil.copytree(small_models, tmp_path_factory.mktemp("page") / "models")
    shutil.copy(shipped_folder() / "wastewater.safetensors", folder)
    photos = write_set(
        folder.parent / "leaves", ("upright", "lying"), lambda *each: image_bytes(leaf(*each)), "png"
    )
    rows = [
        f"{path.relative_to(photos)},{path.parent.name.replace('upright', MARKUP_LABEL)}"
        for path in sorted(photos.glob("*/*.png"))
    ]
    (photos / "manifest.csv").write_text("\n".join(["path,label", *rows]))
    fieldsense.train(
        "mangrove", photos / "manifest.csv", recipe="paper", tuner="none", out=folder / "leaves.safetensors"
    )
    return folder


@pytest.fixture(scope="package")
def server(browser, served_models):
    with running_server("--models", served_models, workspace=served_models.parent / "projects") as server:
        yield server


@pytest.fixture
def visitor(browser, server, downloads):
    """Every test also checks that the console stayed clean, and that no other host was asked."""
    # Far from UTC, so that a time moved into the reader's zone would show.
    with browser.new_context(timezone_id="Pacific/Honolulu", reduced_motion="reduce") as context:
        visitor = Visitor(context.new_page(), server.url, downloads)
        yield visitor
    assert visitor.problems == []
