"""Use the page as a person does."""

import csv
import io
import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.serving import eventually

QUIET_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


class Visitor:
    """`problems` holds console errors, uncaught exceptions and requests to other hosts."""

    def __init__(self, page, url, downloads=None):
        self.page, self.url, self.problems = page, url, []
        self._refusals, self._downloads = set(), downloads
        self._is_chromium = page.context.browser.browser_type.name == "chromium"
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("console", self._heard)
        page.on("request", self._requested)

    def expect_status(self, *statuses):
        """Chromium itself logs every 4xx and 5xx reply as an error."""
        self._refusals |= {f"status of {status}" for status in statuses}

    def needs_chromium(self, reason):
        if not self._is_chromium:
            pytest.skip(f"only Chromium can be driven to {reason}")

    def open(self, model):
        self.page.goto(f"{self.url}/#model={model}")
        expect(self.page.locator("#about h2")).to_have_text(model)

    def give(self, name, content):
        """Returns the file's result, once it has settled."""
        self.choose({name: content})
        return settled(self.page.get_by_role("article", name=name).first)

    def choose(self, files):
        given = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        button = self.page.get_by_role("button", name="Choose files")
        if not self._is_chromium:
            # Playwright now and then misses the opening of Firefox's chooser.
            expect(button).to_be_visible()
            button.locator("+ input").set_input_files(given)
            return
        with self.page.expect_file_chooser() as chooser:
            button.click()
        chooser.value.set_files(given)

    def choose_folder(self, folder):
        self.needs_chromium("choose a folder")
        with self.page.expect_file_chooser() as chooser:
            press(self.page, "Choose a folder")
        chooser.value.set_files(folder)

    def requests(self, part):
        """A list that grows with the address of each later request that holds `part`."""
        seen = []
        self.page.on("request", lambda request: part in request.url and seen.append(request.url))
        return seen

    def download(self, within, text, **click):
        """The suggested name, and the content."""
        button = within.get_by_role("button", name=text, exact=True)
        if self._is_chromium:
            with self.page.expect_download() as saving:
                button.click(**click)
            return saving.value.suggested_filename, Path(saving.value.path()).read_bytes()
        # Firefox tells Playwright nothing of a blob that it saves, so we watch its folder.
        button.click(**click)
        eventually(lambda: [each.stat().st_size > 0 for each in self._saved()] == [True])
        [file] = self._saved()
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def _saved(self):
        self.page.wait_for_timeout(50)
        found = list(self._downloads.iterdir())
        return [] if any(each.suffix == ".part" for each in found) else found

    def answer_differently(self, content, **changes):
        """From now on `calls` answers as it does for `content`, but for `changes`."""
        reply = httpx.post(f"{self.url}/v1/models/calls/predict", content=content, timeout=60).json()
        self.page.route("**/predict*", lambda route: route.fulfill(json=reply | changes))

    def _heard(self, message):
        if message.type == "error" and not any(status in message.text for status in self._refusals):
            self.problems.append(message.text)

    def _requested(self, request):
        if not request.url.startswith((f"{self.url}/", "blob:", "data:")):
            self.problems.append(request.url)


def settled(result):
    expect(result).to_have_attribute("data-state", re.compile("done|failed|doubtful"))
    return result


def press(within, text):
    within.get_by_role("button", name=text, exact=True).click()


def rows_in(content, delimiter=","):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter))


def curl_line(result):
    result.get_by_text("Repeat with curl").click()
    return result.locator("pre").inner_text()
