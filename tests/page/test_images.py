import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.browsing import press, settled
from tests.page.conftest import MARKUP_LABEL
from tests.sonar import course, flown, navigation, xtf_bytes
from tests.synthetic import image_bytes, leaf, seabed


def mosaic():
    """Three quarters sand, and one quarter ripples."""
    return np.hstack([seabed("sand", 1, 384), seabed("ripples", 2, 384)[:, :128]])


def test_a_tile_gets_scores_beside_its_picture(visitor):
    visitor.open("tiles")
    result = visitor.give("tile.png", image_bytes(seabed("ripples")))
    expect(result.locator(".answer")).to_have_text("ripples")
    expect(result.get_by_role("img", name="tile.png")).to_have_js_property("naturalWidth", 64)


def test_a_tile_that_the_browser_cannot_show_still_gets_its_answer(visitor):
    visitor.open("tiles")
    result = visitor.give("tile.tif", image_bytes(seabed("ripples"), "TIFF"))
    expect(result.locator(".answer")).to_have_text("ripples")
    expect(result).to_contain_text("Your browser cannot show this format")


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_mosaic_gets_a_map_with_areas_and_an_opacity_slider(visitor, kind):
    visitor.open("tiles")
    result = visitor.give(f"bay.{kind}", image_bytes(mosaic(), kind))
    area = result.get_by_role("row", name="sand").get_by_role("cell").nth(1).inner_text()
    assert int(area.replace(",", "")) == pytest.approx(384 * 384, rel=0.15)
    overlay = result.get_by_role("img", name="The map of classes")
    expect(overlay).to_have_js_property("naturalWidth", 512)
    assert overlay.bounding_box() == result.get_by_role("img", name="bay").bounding_box()
    result.get_by_label("Map opacity").fill("20")
    expect(overlay).to_have_css("opacity", "0.2")


def test_a_map_is_saved_in_every_format_and_can_be_made_finer(visitor):
    visitor.open("tiles")
    result = visitor.give("bay.png", image_bytes(mosaic()))
    assert visitor.download(result, "GeoTIFF")[1].startswith(b"II")
    assert Image.open(io.BytesIO(visitor.download(result, "PNG")[1])).width == 512
    assert b"ripples" in visitor.download(result, "CSV")[1]
    assert b"preview" not in visitor.download(result, "JSON")[1]
    result.get_by_text("Settings", exact=True).click()
    result.get_by_label("Tile side").fill("48")
    press(result, "Apply")
    expect(result).to_contain_text("tiles of 48")


def test_labels_and_file_names_stay_text_and_a_photo_is_never_mapped(visitor):
    visitor.open("leaves")
    expect(visitor.page.locator("#about").get_by_text(MARKUP_LABEL, exact=True)).to_be_visible()
    result = visitor.give("<b>leaf.png", image_bytes(leaf("upright", side=600)))
    expect(result.get_by_role("list", name="Scores")).to_contain_text(MARKUP_LABEL)
    expect(result.get_by_role("heading", level=3)).to_contain_text("<b>leaf.png")
    expect(result.get_by_role("button", name="Map")).to_have_count(0)


def test_an_image_given_to_a_sound_model_can_be_passed_on(visitor):
    visitor.expect_status(415)
    visitor.open("calls")
    press(visitor.give("tile.png", image_bytes(seabed("ripples"))), "Try tiles")
    expect(settled(visitor.page.get_by_role("article")).locator(".answer")).to_have_text("ripples")
    expect(visitor.page.get_by_role("radio", name="tiles")).to_be_checked()


def test_a_class_is_called_absent_only_where_little_is_unknown(visitor):
    visitor.open("tiles")
    expect(visitor.give("bay.png", image_bytes(mosaic()))).to_contain_text("Not found: rock")
    partly = np.hstack([mosaic(), np.full((384, 200), 90, np.uint8)])
    result = visitor.give("partly.png", image_bytes(partly))
    expect(result.get_by_role("row", name="unknown")).to_be_visible()
    expect(result).not_to_contain_text("Not found")


def test_acoustic_classes_are_named_and_downloads_have_the_names(visitor):
    places, headings = course(np.array([500_000, 6e6]), 90, np.zeros(200))
    line = xtf_bytes(
        flown(places, headings, lambda east, _: 1 + (east % 3 < 1) * (east > 500_020)),
        logged=navigation(places),
    )
    visitor.open("tiles")
    result = visitor.give("line.xtf", line)
    expect(result).to_contain_text("EPSG:32633")
    box = result.get_by_role("img", name="The map of classes").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(40 / 80, rel=0.03)
    result.get_by_label("Name of class 1").fill("mud")
    result.get_by_label("Name of class 2").fill("Mud")
    result.get_by_label("Name of class 8").fill(MARKUP_LABEL)
    press(result, "Apply names")
    expect(result.get_by_label("Name of class 1, 2")).to_have_value("mud")
    features = json.loads(visitor.download(result, "GeoJSON")[1])["features"]
    assert {"mud", MARKUP_LABEL, "acoustic class 3"} <= {each["properties"]["label"] for each in features}
