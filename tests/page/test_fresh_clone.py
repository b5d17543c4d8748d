"""The README's one command, in a clone that has nothing installed. It takes minutes."""

import io
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import openpyxl
import pillow_heif
import pytest
from playwright.sync_api import expect

from tests.page.browsing import Visitor
from tests.page.test_plant import export
from tests.serving import eventually
from tests.sonar import mosaic, survey_line, write_tiff, xtf_bytes
from tests.synthetic import audio_bytes, call, image_bytes, seabed

pytestmark = pytest.mark.skipif(
    not os.environ.get("FIELDSENSE_TEST_FRESH_CLONE"),
    reason="it installs a whole environment: set FIELDSENSE_TEST_FRESH_CLONE=1",
)


@pytest.fixture
def clone_url(tmp_path):
    """The address of `python scripts/run.py serve` in a new clone of the last commit."""
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[2], tmp_path / "clone"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ours = ("FIELDSENSE_", "PYTHON", "VIRTUAL_ENV")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    variables |= {"FIELDSENSE_PORT": str(port), "FIELDSENSE_WORKSPACE": str(tmp_path / "projects")}
    # Without site-packages, as for one who has only Python.
    command = [sys.executable, "-S", "scripts/run.py", "serve"]
    process = subprocess.Popen(command, cwd=tmp_path / "clone", env=variables)
    url = f"http://127.0.0.1:{port}"

    def ready():
        assert process.poll() is None, "the command ended"
        try:
            return httpx.get(f"{url}/readyz").is_success
        except httpx.TransportError:
            return False

    try:
        eventually(ready, 900)
        yield url
    finally:
        process.terminate()
        process.wait(60)


def invited_files(folder):
    """By model. Photos share their decoder with sonar tiles, whose model needs no download."""
    pillow_heif.register_heif_opener()
    write_tiff(folder / "bay.tif", mosaic())
    _, port, starboard = survey_line(260)
    book = openpyxl.Workbook()
    for line in export().decode().splitlines():
        book.active.append(line.split(","))
    book.save(workbook := io.BytesIO())
    pictures = {"jpg": "JPEG", "png": "PNG", "heic": "HEIF", "webp": "WEBP", "tiff": "TIFF"}
    return {
        "birdsong": {
            f"call.{kind}": audio_bytes(call(3000), kind) for kind in ("wav", "flac", "mp3", "m4a", "ogg")
        },
        "sediment": {
            **{
                f"tile.{suffix}": image_bytes(seabed("sand", side=200), kind)
                for suffix, kind in pictures.items()
            },
            "bay.tif": (folder / "bay.tif").read_bytes(),
            "line.xtf": xtf_bytes(list(zip(port[:, ::-1], starboard, strict=True))),
        },
        "wastewater": {"plant.csv": export(), "plant.xlsx": workbook.getvalue()},
    }


def test_every_format_that_the_page_invites_is_answered(browser, clone_url, tmp_path):
    with browser.new_context() as context:
        visitor = Visitor(context.new_page(), clone_url)
        for model, files in invited_files(tmp_path).items():
            visitor.open(model)
            for name, content in files.items():
                expect(visitor.give(name, content), name).to_have_attribute("data-state", "done")
    assert visitor.problems == []
