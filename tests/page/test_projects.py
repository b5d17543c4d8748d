"""Teaching in the page, from a first example to a served model."""

import io
import re
import zipfile

import httpx
import numpy as np
import pytest
import shapefile
from playwright.sync_api import expect

from tests.page.browsing import press
from tests.page.conftest import MARKUP_LABEL
from tests.page.test_sound import clip, recording
from tests.serving import eventually
from tests.synthetic import PITCHES_HZ, audio_bytes, call, image_bytes, seabed


@pytest.fixture
def api(server):
    """The projects' routes. What a test made is deleted, or its published model would show in the next.

    Name it before `visitor`, so that the page closes before its project goes.
    """
    with httpx.Client(timeout=60) as client:
        client.base_url = f"{server.url}/v1/projects/"
        yield client
        for project in client.get(f"{server.url}/v1/projects").json()["projects"]:
            client.delete(project["name"], params={"confirm": project["name"]})


def make(api, name, model, files, label=None):
    api.post(str(api.base_url).rstrip("/"), json={"name": name, "from": model}).raise_for_status()
    add(api, name, files, label)


def add(api, name, files, label=None):
    parts = [("file", each) for each in files.items()]
    api.post(f"{name}/files", files=parts, params=label and {"label": label}).raise_for_status()


def answers(api, name):
    return api.get(f"{name}/annotations").json()["annotations"]


def tiles_of(label, seeds):
    return {f"{label}{seed}.png": image_bytes(seabed(label, seed)) for seed in seeds}


def drag(page, surface, *shares):
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    for index, (x, y) in enumerate(shares):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if not index:
            page.mouse.down()
    page.mouse.up()


def test_a_marked_call_finds_more_and_one_key_judges_or_undoes(api, visitor):
    page = visitor.page
    page.goto(f"{visitor.url}/#projects")
    page.get_by_label("Project name").fill("north marsh")
    page.get_by_label("Start from").select_option("calls")
    press(page, "Create project")
    visitor.choose(
        {
            "dawn.wav": recording("wav", 20, {0: "画眉"}),
            "gull.wav": clip("gull, young"),
            "same.wav": audio_bytes(call(PITCHES_HZ["画眉"], 5, 10)),
        }
    )
    drag(page, page.get_by_role("application"), (0.2, 0.5), (0.4, 0.5))
    page.get_by_label("Label", exact=True).fill(f"{MARKUP_LABEL} ")
    press(page, "Add the label")
    find = page.get_by_role("button", name=f"Find more like {MARKUP_LABEL}")
    expect(find).to_be_visible()
    [mark] = answers(api, "north marsh")
    assert (mark["label"], mark["start"], mark["end"]) == pytest.approx((MARKUP_LABEL, 3, 6), abs=0.1)

    find.click()
    review = page.get_by_role("region", name="Review")
    expect(review.locator(".answer")).to_have_text(f"Is this {MARKUP_LABEL}?")
    first = review.get_by_text("similarity").inner_text()
    assert "gull" not in first
    for key, saved, count in (
        ("y", "1 answer", 2),
        ("n", "Saved: not", 3),
        ("u", "Undone", 2),
        ("u", "Undone", 1),
    ):
        page.keyboard.press(key)
        expect(review.get_by_role("status")).to_contain_text(saved)
        assert eventually(lambda count=count: len(answers(api, "north marsh")) == count)
    expect(review).to_contain_text(first)


def test_the_keyboard_alone_marks_a_call_on_a_phone(api, visitor):
    page = visitor.page
    page.set_viewport_size({"width": 390, "height": 700})
    make(api, "keys", "calls", {"a_long_name_" * 6 + ".wav": recording("wav", 40, {0: "画眉"})})
    page.goto(f"{visitor.url}/#project=keys")
    press(page, "Later")
    page.get_by_role("application").focus()
    for key in ("ArrowRight", "ArrowRight", "Shift+ArrowLeft", "Enter", *"Wren", "Enter"):
        page.keyboard.press(key)
    expect(
        page.get_by_role("region", name="Editor").get_by_role("cell", name="Wren", exact=True)
    ).to_be_visible()
    [mark] = answers(api, "keys")
    assert (mark["start"], mark["end"]) == (13 + 0.375, 13 + 3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.keyboard.press("u")
    assert eventually(lambda: answers(api, "keys") == [])


def test_boxes_and_outlines_on_a_mosaic_are_saved_in_its_pixels(api, visitor):
    page = visitor.page
    make(api, "bay", "tiles", {"bay.tif": image_bytes(np.tile(seabed("sand"), (5, 10)), "TIFF")})
    page.goto(f"{visitor.url}/#project=bay")
    surface, editor = page.get_by_role("application"), page.get_by_role("region", name="Editor")
    expect(editor.get_by_role("img", name="bay.tif")).to_have_js_property("naturalWidth", 640)
    drag(page, surface, (0.5, 0.75), (0.1, 0.25))
    page.get_by_label("Label", exact=True).fill("mud")
    press(page, "Add the label")
    expect(editor.get_by_role("button", name="mud", exact=True)).to_be_visible()
    press(page, "Outline")
    drag(page, surface, (0.6, 0.1), (0.9, 0.1), (0.9, 0.9))
    press(editor, "mud")
    expect(editor.get_by_role("cell", name="mud", exact=True)).to_have_count(2)
    box, outline = answers(api, "bay")
    assert box["box"] == pytest.approx([64, 80, 320, 240], abs=2)
    assert [*outline["polygon"][0], *outline["polygon"][-1]] == pytest.approx([384, 32, 576, 288], abs=2)


def test_named_pictures_are_reviewed_trained_published_and_exported(api, visitor):
    page = visitor.page
    api.post(f"{visitor.url}/v1/projects", json={"name": "shore", "domain": "sediment"})
    add(api, "shore", tiles_of("ripples", range(6)), "ripples")
    add(api, "shore", tiles_of("sand", range(10, 17)))
    page.goto(f"{visitor.url}/#project=shore")
    page.get_by_role("checkbox", name="sand10.png").click()
    page.get_by_role("checkbox", name="sand15.png").click(modifiers=["Shift"])
    page.get_by_label("Label", exact=True).fill("mud")
    press(page, "Name them")
    progress = page.get_by_role("complementary", name="Progress")
    expect(progress.get_by_role("row", name="mud")).to_contain_text("6")
    expect(progress).to_contain_text("held out")

    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator(".answer")).to_have_text("Is this mud?")
    page.keyboard.press("y")
    expect(page.locator(".answer")).to_have_text("Nothing left to review")
    expect(progress.get_by_role("row", name="mud")).to_contain_text("7")

    page.get_by_role("link", name="Publish", exact=True).click()
    press(page, "Train a version")
    page.get_by_role("button", name="Publish version 1").click(timeout=180_000)
    version = page.get_by_role("region", name="Version 1")
    expect(version).to_contain_text("Published")
    assert visitor.download(version, "Model file")[0] == "shore.safetensors"
    names = zipfile.ZipFile(io.BytesIO(visitor.download(page, "Export")[1])).namelist()
    assert sum(name.endswith(".png") for name in names) == 13
    page.get_by_role("link", name="Try it on a file").click()
    expect(page.locator("#about h2")).to_have_text("shore")
    expect(visitor.give("new.png", image_bytes(seabed("sand", 99))).locator(".answer")).to_have_text("mud")


def test_a_wrong_answer_becomes_a_project_which_is_deleted_only_after_a_question(api, visitor):
    page = visitor.page
    visitor.open("calls")
    press(visitor.give("a.wav", clip("画眉")), "That's wrong")
    page.get_by_label("What is it?").fill("Robin")
    press(page, "Add to the project")
    expect(page.get_by_role("heading", name="my-calls")).to_be_visible()
    assert api.get("my-calls").json()["from"] == "calls"
    assert {(each["label"], each["present"]) for each in answers(api, "my-calls")} == {
        ("画眉", False),
        ("Robin", True),
    }
    expect(page.get_by_role("complementary", name="Progress").get_by_role("link")).to_have_text(["Robin"])

    page.get_by_role("link", name="Publish", exact=True).click()
    for choice, status in (("Cancel", 200), ("Delete", 404)):
        press(page, "Delete the project")
        press(page.get_by_role("dialog", name=re.compile("my-calls")), choice)
        assert eventually(lambda status=status: api.get("my-calls").status_code == status)


def test_labels_import_with_their_files_and_a_bad_file_is_named(api, visitor):
    make(api, "old", "calls", {"gull.wav": clip("gull, young")})
    visitor.page.goto(f"{visitor.url}/#project=old")
    visitor.choose(
        {"dawn.txt": b"1.0\t1.04\tWren\n", "dawn.wav": recording("wav", 12, {0: "画眉"}), "x.doc": b"notes"}
    )
    report = visitor.page.locator(".report")
    expect(report).to_contain_text("Added 1 file and imported 1 label.")
    expect(report.get_by_role("listitem").first).to_contain_text("x.doc")
    expect(visitor.page.get_by_role("cell", name="Wren", exact=True).first).to_be_visible()
    expect(visitor.page.get_by_role("button", name="0:01.00–0:01.04", exact=True)).to_be_visible()


def test_a_shapefiles_parts_are_sent_together(api, visitor):
    parts = {suffix: io.BytesIO() for suffix in ("shp", "shx", "dbf")}
    with shapefile.Writer(**parts) as layer:
        layer.field("label", "C")
        layer.poly([[(0, 0), (40, 0), (40, -30), (0, -30), (0, 0)]])
        layer.record("rock")
    make(api, "layer", "tiles", tiles_of("rock", [9]))
    visitor.page.goto(f"{visitor.url}/#project=layer")
    layer_files = {f"sand0.{suffix}": part.getvalue() for suffix, part in parts.items()}
    visitor.choose(tiles_of("sand", range(5)) | layer_files)
    expect(visitor.page.locator(".report")).to_have_text("Added 5 files and imported 1 label.")


def test_a_note_among_folders_does_not_keep_their_names_from_being_labels(api, visitor, tmp_path):
    (tmp_path / "set" / "sand").mkdir(parents=True)
    (tmp_path / "set" / "sand" / "1.png").write_bytes(image_bytes(seabed("sand")))
    (tmp_path / "set" / "notes.txt").write_text("Taken at low tide")
    make(api, "noted", "tiles", tiles_of("rock", [9]))
    visitor.expect_status(422)
    visitor.page.goto(f"{visitor.url}/#project=noted")
    visitor.choose_folder(tmp_path / "set")
    visitor.page.get_by_label("Yes, label each file").check()
    press(visitor.page, "Add the files")
    expect(visitor.page.locator(".report")).to_contain_text("Added 1 file.")
    assert [each["label"] for each in answers(api, "noted")] == ["sand"]


def test_an_answer_that_was_not_saved_comes_back_with_the_reason(api, visitor):
    page = visitor.page
    visitor.expect_status(503)
    make(api, "full", "tiles", tiles_of("sand", [1]))
    full = {"error": {"code": "no_room", "message": "the disk is full"}}
    page.route("**/annotations", lambda route: route.fulfill(status=503, json=full))
    page.goto(f"{visitor.url}/#project=full&tab=review")
    review = page.get_by_role("region", name="Review")
    expect(review).to_contain_text("sand1.png")
    page.keyboard.press("l")
    page.get_by_role("dialog").get_by_label("Label").fill("mud")
    page.keyboard.press("Enter")
    expect(review.get_by_role("alert")).to_contain_text("The disk is full")
    expect(review).to_contain_text("sand1.png")
    expect(review).not_to_contain_text("Saved")
