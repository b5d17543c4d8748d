import base64
import csv
import dataclasses
import io
import json
import subprocess
import sys
import tempfile
import threading

import numpy as np
import pyogrio.raw
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.features import rasterize
from scipy import ndimage

import fieldsense
from fieldsense.cancellation import AbandonedError, stop_signal
from fieldsense.errors import InputError, LimitError, UsageError
from fieldsense.media.raster.files import open_raster
from fieldsense.progress import no_progress
from fieldsense.seabed.maps import SeabedOptions, cells, footprint, scan_seabed, segmenting
from fieldsense.seabed.maps.drawing import overview
from fieldsense.seabed.maps.local_texture import smoothed
from fieldsense.seabed.surveys.pixel_polygons import read_polygons
from tests.sonar import LAYOUT, UTM, mosaic, survey_line, write_tiff, xtf_bytes
from tests.synthetic import image_bytes

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GREY = mosaic()
APART = SeabedOptions(tile=64, step=64)


@pytest.fixture(scope="module")
def model(small_models):
    return fieldsense.load(small_models / "tiles.safetensors")


@pytest.fixture
def holed(tmp_path):
    pixels = GREY.astype(np.float32)
    pixels[5:21, 3:41] = pixels[64:, 192:] = -99
    return write_tiff(tmp_path / "holed.tif", pixels, nodata=-99, **UTM), pixels == -99


def labels_of(model, values):
    return np.array([None, *model.card["labels"]])[values]


def test_each_patch_of_a_mosaic_gets_its_label(model):
    values = scan_seabed(model, image_bytes(GREY), APART).values()
    assert labels_of(model, values[::64, ::64]).tolist() == [list(row) for row in LAYOUT]


@pytest.mark.parametrize("features", ["gain-free", "texture"])
@pytest.mark.parametrize("shift", [0, -300], ids=["amplitudes", "decibels"])
def test_a_cell_has_the_answer_of_predict_for_the_tile_around_it(tiles, tmp_path, features, shift):
    model = fieldsense.train("sediment", tiles, features=features, tuner="none", jobs=1)
    pixels = GREY[:100, 100:250].astype(np.float32) + shift
    pixels[10:20, 30:60] = np.nan
    found = scan_seabed(
        model, write_tiff(tmp_path / "a.tif", pixels), SeabedOptions(tile=48, step=24, classes="model")
    ).cells
    replies = [
        model.predict(image_bytes(pixels[top : top + 48, left : left + 48], "TIFF"))
        for top in (0, 12, 36, 52, 52)
        for left in (0, 12, 36, 60, 84, 102, 102)
    ]
    assert labels_of(model, found.values.ravel()).tolist() == [reply["label"] for reply in replies]
    assert_allclose(found.confidences.ravel(), [reply["confidence"] for reply in replies], atol=1e-3)


def test_the_map_does_not_depend_on_the_windows(model, holed, monkeypatch):
    options = SeabedOptions(tile=33, step=7)
    monkeypatch.setattr(footprint, "_OVERVIEW_PIXELS", 4000)
    whole = scan_seabed(model, holed[0], options)
    monkeypatch.setattr(cells, "_WINDOW_HEIGHT", 20)
    monkeypatch.setattr(cells, "_WINDOW_WIDTH", 60)
    pieced = scan_seabed(model, holed[0], options)
    assert_array_equal(pieced.values(), whole.values())
    assert_array_equal(pieced.cells.footprint.overview, whole.cells.footprint.overview)


def test_the_geotiff_lies_on_its_source_and_agrees_with_the_summary(model, holed, tmp_path):
    path, hole = holed
    found = scan_seabed(model, path)
    (tmp_path / "map.tif").write_bytes(found.render("geotiff"))
    summary = found.summary()
    with rasterio.open(tmp_path / "map.tif") as written:
        assert (written.crs, written.transform) == (UTM["crs"], UTM["transform"])
        classes, confidences = written.read(masked=True)
        names, colours = written.tags(1), written.colormap(1)
    assert_array_equal(classes.mask, hole)
    assert_array_equal(confidences.mask, hole)
    assert summary["no_data_pixels"] == hole.sum()
    assert (summary["area_unit"], summary["bounds"]) == ("m2", [500_000, 5_999_936, 500_128, 6_000_000])
    for entry in summary["classes"]:
        own = (classes == entry["value"]).filled(False)
        assert entry["area"] == pytest.approx(own.sum() * 0.25)
        assert names[f"CLASS_{entry['value']}"] == entry["label"]
        assert "#" + bytes(colours[entry["value"]][:3]).hex() == entry["colour"]
        if entry["value"]:
            assert confidences[own].mean() / 100 == pytest.approx(entry["confidence"], abs=0.006)


def test_control_points_are_kept(model, tmp_path):
    points = [
        GroundControlPoint(row, col, 501_000 + 2 * col, 9000 - 2 * row)
        for row in (0, 128)
        for col in (0, 256)
    ]
    found = scan_seabed(model, write_tiff(tmp_path / "a.tif", GREY, gcps=points, crs=UTM["crs"]))
    (tmp_path / "map.tif").write_bytes(found.render("geotiff"))
    with rasterio.open(tmp_path / "map.tif") as written:
        assert [(point.x, point.y) for point in written.gcps[0]] == [(point.x, point.y) for point in points]
    assert sum(entry["area"] for entry in found.classes) == pytest.approx(4 * GREY.size)


def test_blank_and_unfamiliar_seabed_is_unknown(model):
    pixels = GREY.copy()
    pixels[:64, 64:128] = 90
    pixels[64:, 64:128] = 20 + np.indices((64, 64)).sum(axis=0) % 2 * 200
    found = scan_seabed(model, image_bytes(pixels), APART)
    assert not found.values()[:, 64:128].any()
    assert (found.classes[-1]["label"], found.classes[-1]["share"]) == ("unknown", 0.25)


def test_a_nameless_upload_gives_previews_in_the_legends_colours(model, holed):
    with tempfile.TemporaryFile() as upload:
        upload.write(holed[0].read_bytes())
        found = scan_seabed(model, upload, dataclasses.replace(APART, preview=True))
        assert not upload.closed
    summary = json.loads(json.dumps(found.summary(), allow_nan=False))
    image, classes = (
        np.asarray(
            Image.open(io.BytesIO(base64.b64decode(summary["preview"][name].split(",")[1]))).convert("RGBA")
        )
        for name in ("image", "map")
    )
    assert_array_equal(image[..., 3] == 0, holed[1])
    assert_array_equal(classes[..., 3] == 0, holed[1])
    assert np.corrcoef(image[~holed[1], 0], GREY[~holed[1]])[0, 1] > 0.99
    rock = next(entry for entry in summary["classes"] if entry["label"] == "rock")
    assert "#" + classes[100, 30, :3].tobytes().hex() == rock["colour"]


def test_the_overlay_has_a_swatch_for_every_class_below_the_map(model, tmp_path):
    found = scan_seabed(model, image_bytes(GREY))
    (tmp_path / "map.png").write_bytes(found.render("png"))
    below = np.asarray(Image.open(tmp_path / "map.png"))[len(GREY) :, :, :3]
    shown = {"#" + colour.tobytes().hex() for colour in np.unique(below.reshape(-1, 3), axis=0)}
    assert {entry["colour"] for entry in found.classes} <= shown


def test_a_label_like_a_formula_stays_text_in_the_csv(model, tmp_path):
    predictor = dataclasses.replace(model.predictor, labels=("=1+1", "rock, bare", "砂"))
    found = scan_seabed(fieldsense.Model("m", model.card, predictor), image_bytes(GREY), APART)
    (tmp_path / "a.csv").write_bytes(found.render("csv"))
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    expected = {"'=1+1": 3, "rock, bare": 2, "砂": 3, "unknown": 0}
    assert {row["label"]: int(row["pixels"]) / 64**2 for row in rows} == expected


def test_an_xtf_its_waterfall_and_its_corrected_image_give_one_map(model, tmp_path):
    altitudes, port, starboard = survey_line()
    found = scan_seabed(model, xtf_bytes(list(zip(port[:, ::-1], starboard, strict=True))))
    corrected = np.asarray(Image.open(io.BytesIO(found.render("corrected"))))
    assert found.sidescan["lowest_altitude"] == pytest.approx(altitudes.min() / 10, abs=0.3)
    pixel_m2 = 0.1 * 0.4 * 1852 / 3600
    assert sum(entry["area"] for entry in found.classes) == pytest.approx((corrected > 0).sum() * pixel_m2)

    waterfall = image_bytes(np.hstack([port[:, ::-1], starboard]).T)
    turned = scan_seabed(model, waterfall, SeabedOptions(waterfall="two-sided", pings="columns"))
    assert_allclose(
        np.asarray(Image.open(io.BytesIO(turned.render("corrected")))).T.astype(int), corrected, atol=1
    )

    (tmp_path / "line.png").write_bytes(found.render("corrected"))
    assert_array_equal(scan_seabed(model, tmp_path / "line.png").values(), found.values())


def test_a_waterfall_without_a_bottom_is_warned_of(model):
    found = scan_seabed(model, image_bytes(mosaic([["sand"] * 4] * 2)), SeabedOptions(waterfall="one-sided"))
    assert "bottom is hard to see" in found.warnings[-1]


@pytest.mark.parametrize("waterfall", [None, "two-sided"])
def test_a_black_image_has_no_data(model, waterfall):
    with pytest.raises(InputError, match="holds no data"):
        scan_seabed(model, image_bytes(0 * GREY), SeabedOptions(waterfall=waterfall))


def test_the_default_tile_is_the_training_size_up_to_64():
    sides = [
        cells.plan_grid(900, 900, SeabedOptions(), smallest=12, trained_on=side).tile
        for side in (24, 200, None)
    ]
    assert sides == [24, 64, 64]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tile": 5}, "12 pixels or more"),
        ({"tile": 200}, "too small for a tile of 200"),
        ({"tile": 32, "step": 40}, "skip seabed"),
        ({"step": 0}, "from 1 to 512"),
        ({"waterfall": "yes"}, "two-sided"),
        ({"pings": "columns"}, "give waterfall"),
        ({"crs": "https://example.org/crs"}, "such as EPSG:32633"),
        ({"class_names": {9: "sand"}}, "no acoustic class 9"),
        ({"class_names": {1: " "}}, "needs a name"),
        ({"class_names": {1: "sand"}, "classes": "model"}, "cannot be 'model'"),
    ],
)
def test_options_that_cannot_work_are_explained(model, options, message):
    with pytest.raises(fieldsense.FieldsenseError, match=message):
        scan_seabed(model, image_bytes(GREY), SeabedOptions(**options))


def test_too_fine_a_map_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="larger step"):
        cells.plan_grid(20_000, 20_000, SeabedOptions(step=4), smallest=12, trained_on=64)


def test_only_raw_side_scan_has_a_corrected_image(model):
    with pytest.raises(UsageError, match="only raw side-scan"):
        scan_seabed(model, image_bytes(GREY)).render("corrected")


def test_an_abandoned_scan_stops(model, holed):
    signal = threading.Event()
    token = stop_signal.set(signal)
    with pytest.raises(AbandonedError):
        scan_seabed(model, holed[0], progress=lambda *_: signal.set())
    stop_signal.reset(token)


def test_plain_pictures_scan_without_the_slow_imports(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    (tmp_path / "a.png").write_bytes(image_bytes(GREY))
    program = """
import sys
sys.modules.update(rasterio=None, pyxtf=None, affine=None, sklearn=None)
import fieldsense
fieldsense.scan("m.safetensors", "a.png", out="map.png")
fieldsense.scan("m.safetensors", "a.png", out="map.json")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "map.json").read_text())["width"] == 256


def bay():
    """A disc of rock in sand, and the truth."""
    rock = np.hypot(*(np.indices((256, 320)) - np.array([120, 170])[:, None, None])) < 75
    beds = [mosaic([[label] * 5] * 4, seed=100) for label in ("rock", "sand")]
    return np.where(rock, *beds), np.where(rock, "rock", "sand")


BAY, BAY_TRUTH = bay()


def test_the_default_map_follows_a_boundary_better_than_tiles_do(model):
    fine, plain = (scan_seabed(model, image_bytes(BAY), SeabedOptions(step=step)) for step in (None, 32))
    wrong = [np.mean(labels_of(model, each.values()) != BAY_TRUTH) for each in (fine, plain)]
    assert wrong[0] < min(0.04, wrong[1] / 2)


def test_one_stray_tile_does_not_spread_over_even_seabed(model):
    image = image_bytes(mosaic([["sand"] * 6] * 4))
    tiles = scan_seabed(model, image, SeabedOptions(step=32)).cells
    sand, rock = (model.card["labels"].index(label) + 1 for label in ("sand", "rock"))
    tiles.values[3:5, 5:7] = rock
    with open_raster(image) as raster:
        assert np.mean(segmenting.refine(raster, tiles, 3, no_progress).values == sand) > 0.9


def test_blocks_of_the_fine_map_leave_no_seams(model, monkeypatch):
    whole = scan_seabed(model, image_bytes(BAY)).values()
    monkeypatch.setattr(segmenting, "_BLOCK_CELLS", 24)
    assert np.mean(scan_seabed(model, image_bytes(BAY)).values() != whole) < 0.005


def test_a_foreign_survey_gets_acoustic_classes_that_can_be_named(model):
    rough = BAY_TRUTH == "rock"
    noise = np.random.default_rng(0).gamma(1.5, 40, BAY.shape)
    image = image_bytes(
        np.where(rough, noise, 30 + np.indices(BAY.shape).sum(axis=0) % 2 * 9 + noise / 20)
        .clip(1, 255)
        .astype(np.uint8)
    )
    found = scan_seabed(model, image)
    assert (found.basis, found.classes[0]["label"]) == ("acoustic", "acoustic class 1")
    assert "acoustic classes" in found.warnings[0]
    values = found.values()
    names = {
        int(value): "Reef" if rough[values == value].mean() > 0.5 else "mud" for value in np.unique(values)
    }
    named = scan_seabed(model, image, SeabedOptions(class_names={**names, 8: " reef "}))
    mud, reef, _ = named.classes
    assert (mud["label"], reef["label"].casefold(), reef["clusters"][-1]) == ("mud", "reef", 8)
    assert np.mean((named.values() == reef["value"]) == rough) > 0.97
    assert scan_seabed(model, image, SeabedOptions(classes="model")).classes[-1]["share"] > 0.9


@pytest.fixture(scope="module")
def model_in_metres(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    write_tiff(folder / "a.tif", mosaic([["sand"] * 3, ["rock"] * 3], side=96), **UTM)
    Image.fromarray(np.repeat(np.uint8([1, 2]), 96 * 288).reshape(192, 288)).save(folder / "a-mask.png")
    return fieldsense.train("sediment", folder, mask_values={"1": "sand", "2": "rock"}, jobs=1)


@pytest.mark.parametrize("factor", [1 / 3, 1 / 2, 2, 3])
def test_a_mosaic_at_another_pixel_size_gets_the_same_map(model_in_metres, tmp_path, factor):
    size = round(BAY.shape[1] / factor), round(BAY.shape[0] / factor)
    pixels = np.asarray(Image.fromarray(BAY).resize(size, Image.Resampling.BILINEAR))
    path = write_tiff(
        tmp_path / "a.tif",
        pixels,
        crs=UTM["crs"],
        transform=Affine(factor / 2, 0, 500_000, 0, -factor / 2, 6e6),
    )
    found = scan_seabed(model_in_metres, path)
    values = np.asarray(Image.fromarray(found.values()).resize(BAY.shape[::-1], Image.Resampling.NEAREST))
    assert model_in_metres.card["data"]["pixel_size_m"] == 0.5
    assert np.mean(labels_of(model_in_metres, values) == BAY_TRUTH) > 0.94
    stated = scan_seabed(model_in_metres, image_bytes(pixels), SeabedOptions(pixel_size=0.5 * factor))
    assert [each["area"] for each in stated.classes] == pytest.approx(
        [each["area"] for each in found.classes]
    )


@pytest.mark.parametrize(("format", "crs"), [("gpkg", "EPSG:32633"), ("geojson", "EPSG:4326")])
def test_polygons_lie_on_the_map_and_add_up_to_its_areas(model, tmp_path, format, crs):
    image = write_tiff(tmp_path / "bay.tif", BAY[:, :318], **UTM)
    found = scan_seabed(model, image)
    (path := image.with_suffix(f".{format}")).write_bytes(found.render(format))
    facts, _, _, (labels, confidences, areas, _) = pyogrio.raw.read(path)
    assert (facts["crs"], list(facts["fields"][:3])) == (crs, ["label", "confidence", "area"])
    for entry in found.classes[:-1]:
        own = labels == entry["label"]
        assert areas[own].sum() == pytest.approx(entry["area"])
        assert areas[own] @ confidences[own] == pytest.approx(
            entry["area"] * (entry["confidence"] or 0), rel=1e-3
        )
    shapes = [
        ({"type": "Polygon", "coordinates": rings}, model.card["labels"].index(label) + 1)
        for label, rings in read_polygons(path, image)
    ]
    assert_array_equal(rasterize(shapes, (256, 318)), found.values())


def test_an_overview_of_a_box_is_a_thinned_copy_of_it(holed):
    small = overview(holed[0], (0, 0, 200, 100), 100)
    assert_array_equal(small == 0, holed[1][:100:2, :200:2])
    assert np.corrcoef(small[small > 0], GREY[:100:2, :200:2][small > 0])[0, 1] > 0.99


@pytest.mark.parametrize(
    "patch", [np.full((128, 128), 90), 20 + np.indices((128, 128)).sum(axis=0) % 2 * 200]
)
def test_blank_and_unfamiliar_patches_stay_unknown_in_the_fine_map(model, patch):
    pixels = np.hstack([BAY, mosaic([["sand"] * 4] * 4)])
    pixels[64:192, 384:512] = patch
    values = scan_seabed(model, image_bytes(pixels)).values()
    assert not values[72:184, 392:504].any()
    assert np.mean(values == 0) < 1.5 * patch.size / pixels.size


def test_an_outcrop_smaller_than_a_tile_is_not_smoothed_away(model):
    pixels = mosaic([["sand"] * 5] * 5)
    pixels[116:148, 116:148] = GREY[64:96, :32]
    other = labels_of(model, scan_seabed(model, image_bytes(pixels)).values()) != "sand"
    assert other[116:148, 116:148].mean() > 0.9
    assert other.sum() < 3 * 32**2


@pytest.mark.parametrize("corner", [(96, 96), (100, 130), (128, 128)])
def test_tiles_overlap_only_where_their_neighbours_disagree(model, monkeypatch, corner):
    pixels = mosaic([["sand"] * 9] * 8)
    pixels[corner[0] :, corner[1] :][:32, :32] = GREY[64:96, :32]
    counts, classify = [], cells.classify_tiles
    monkeypatch.setattr(cells, "classify_tiles", lambda *each: counts.append(len(each[1])) or classify(*each))
    grid = cells.Grid(*pixels.shape, tile=64, step=32)
    with open_raster(image_bytes(pixels)) as raster:
        few = cells.classify_raster(raster, grid, model.predictor, no_progress, every_tile=False)
        cells.classify_between(raster, few, model.predictor, no_progress)
        assert sum(counts) < 0.6 * few.values.size
        every = cells.classify_raster(raster, grid, model.predictor, no_progress, every_tile=True)
    assert np.mean(few.values == every.values) > 0.99
    assert len(np.unique(few.values)) > 1


@pytest.mark.parametrize("sigma", [0.3, 0.6, 2, 9])
def test_smoothing_in_bands_is_a_gaussian_filter(sigma):
    channels = np.random.default_rng(0).random((3, 37, 50), np.float32)
    expected = ndimage.gaussian_filter(channels, sigma, mode="constant", radius=int(2.5 * sigma), axes=(1, 2))
    assert_allclose(smoothed(channels, sigma), expected, atol=1e-5)


def test_a_map_that_names_many_unfamiliar_tiles_says_so(model, monkeypatch):
    assert scan_seabed(model, image_bytes(BAY)).warnings == []
    classify = cells.classify_tiles

    def refusing_two_in_five(*given):
        kept = np.random.default_rng(0).random(len(given[1])) > 0.4
        return tuple(each * kept for each in classify(*given))

    monkeypatch.setattr(cells, "classify_tiles", refusing_two_in_five)
    found = scan_seabed(model, image_bytes(BAY))
    assert (found.basis, found.classes[-1]["share"] < 0.15) == ("model", True)
    assert "inside the named areas is unlike the model's training set" in found.warnings[0]
