"""Use the page as a person does."""

import csv
import io
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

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

    def __init__(self, page, url):
        self.page, self.url, self.problems = page, url, []
        self._refusals = set()
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("console", self._heard)
        page.on("request", self._requested)

    def expect_status(self, *statuses):
        """Chromium itself logs every 4xx and 5xx reply as an error."""
        self._refusals |= {f"status of {status}" for status in statuses}

    def needs_chromium(self, reason):
        if self.page.context.browser.browser_type.name != "chromium":
            pytest.skip(f"only Chromium can be driven to {reason}")

    def open(self, model):
        self.page.goto(f"{self.url}/#model={model}")
        expect(self.page.locator("#about h2")).to_have_text(model)

    def give(self, name, content):
        """Returns the file's result, once it has settled."""
        self.choose({name: content})
        return settled(self.page.get_by_role("article", name=name).first)

    def choose(self, files):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Choose files").click()
        chooser.value.set_files(
            [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        )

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

    def download(self, within, text):
        """The suggested name, and the content."""
        with self.page.expect_download() as saving:
            press(within, text)
        return saving.value.suggested_filename, Path(saving.value.path()).read_bytes()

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
