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


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the page's tests need chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*QUIET_FLAGS, *_FAKE_MICROPHONE])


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
    with running_server("--models", served_models) as server:
        yield server


@pytest.fixture
def visitor(browser, server):
    """Every test also checks that the console stayed clean, and that no other host was asked."""
    # Far from UTC, so that a time moved into the reader's zone would show.
    with browser.new_context(timezone_id="Pacific/Honolulu", reduced_motion="reduce") as context:
        visitor = Visitor(context.new_page(), server.url)
        yield visitor
    assert visitor.problems == []
