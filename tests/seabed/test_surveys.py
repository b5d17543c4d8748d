import json
import re
from collections import defaultdict

import numpy as np
import pytest
import rasterio
import shapefile
from affine import Affine
from numpy.testing import assert_allclose
from PIL import Image
from rasterio.crs import CRS
from rasterio.warp import transform_geom

from fieldsense.errors import InputError, UsageError
from fieldsense.seabed.surveys.dataset import SurveyOptions, is_survey, read_surveys
from fieldsense.seabed.surveys.pixel_polygons import read_polygons, write_polygons
from tests.sonar import LAYOUT, UTM, mosaic, write_tiff

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SIDE = 160
GREY = mosaic(side=SIDE)
TRUTH = np.array(LAYOUT).repeat(SIDE, axis=0).repeat(SIDE, axis=1)
MASK = (127 * (TRUTH == "rock") + 255 * (TRUTH == "sand")).astype(np.uint8)
NAMES = {"0": "ripples", "127": "rock", "255": "sand"}


def patches(to_map=lambda column, row: (500_000 + column / 2, 6_000_000 - row / 2)):
    """A clockwise square for each patch of the mosaic, with its label."""
    for row, labels in enumerate(LAYOUT):
        for column, label in enumerate(labels):
            corners = ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
            ring = [to_map(SIDE * (column + right), SIDE * (row + down)) for right, down in corners]
            yield {"type": "Polygon", "coordinates": [ring]}, label


def write_geojson(path, shapes, properties=lambda label: {"name": label}, **members):
    features = [
        {"type": "Feature", "geometry": shape, "properties": properties(label)} for shape, label in shapes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}), "utf-8-sig")


def write_shapefile(path, shapes, encoding="utf-8"):
    with shapefile.Writer(path, encoding=encoding) as writer:
        writer.field("Id", "N")
        writer.field("Bottom", "C")
        for shape, label in shapes:
            writer.shape(shape)
            writer.record(0, label)
    path.with_suffix(".cpg").unlink(missing_ok=True)


def window(example):
    left, top = map(int, re.search(r"x (\d+), y (\d+)", example.name).groups())
    side = len(example.picture.pixels)
    return np.s_[top : top + side, left : left + side]


def assert_true_to_the_mosaic(dataset):
    assert {example.label for example in dataset.examples} == {"ripples", "rock", "sand"}
    covered = defaultdict(lambda: np.zeros(GREY.shape, bool))
    for example in dataset.examples:
        assert (TRUTH[window(example)] == example.label).all()
        assert_allclose(example.picture.pixels * 255, GREY[window(example)], atol=1e-3)
        covered[example.group][window(example)] = True
    assert len(covered) >= 4
    assert sum(covered.values()).max() == 1, "two groups share pixels"


@pytest.fixture
def image(tmp_path):
    return write_tiff(tmp_path / "bay.tif", GREY, **UTM)


@pytest.mark.parametrize("crs", [None, "EPSG:32633", "EPSG:3035"])
def test_a_shapefile_in_any_crs_labels_the_tiles_under_it(image, crs):
    shapes = [(transform_geom(UTM["crs"], crs, shape) if crs else shape, label) for shape, label in patches()]
    write_shapefile(image.with_suffix(".shp"), shapes)
    if crs:
        image.with_suffix(".prj").write_text(CRS.from_string(crs).to_wkt(version="WKT1_ESRI"))
    dataset = read_surveys([image])
    assert dataset.grouped_by == "polygon"
    assert_true_to_the_mosaic(dataset)


@pytest.mark.parametrize(
    ("crs", "members"),
    [
        ("EPSG:4326", {}),
        ("EPSG:32633", {}),
        ("EPSG:3857", {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}}),
    ],
)
def test_geojson_in_any_crs_labels_the_tiles_under_it(image, crs, members):
    shapes = [(transform_geom(UTM["crs"], crs, shape), label) for shape, label in patches()]
    write_geojson(image.with_suffix(".geojson"), shapes, **members)
    assert_true_to_the_mosaic(read_surveys([image.with_suffix(".geojson")]))


@pytest.mark.parametrize("sign", [1, -1])
def test_polygons_on_an_image_without_a_position_are_in_pixels(tmp_path, sign):
    Image.fromarray(GREY).save(tmp_path / "line.png")
    write_geojson(tmp_path / "line.geojson", patches(lambda column, row: (column, sign * row)))
    assert_true_to_the_mosaic(read_surveys([tmp_path]))


def test_labels_as_people_type_them_are_one_class(image):
    typed = ["sand", " Sand ", "rock\0", "ripples", "rock", "RIPPLES", "ripples", "sand"]
    shapes = [(shape, label) for (shape, _), label in zip(patches(), typed, strict=True)]
    write_geojson(image.with_suffix(".geojson"), [*shapes, (shapes[0][0], None), (None, "mud")])
    dataset = read_surveys([image])
    assert_true_to_the_mosaic(dataset)
    assert "name is empty" in dataset.warnings[0]


def test_a_doubtful_label_field_is_asked_for(image):
    write_geojson(image.with_suffix(".geojson"), patches(), lambda label: {"Kind": label, "by": "AB"})
    with pytest.raises(UsageError, match="--label-field, one of Kind, by"):
        read_surveys([image])
    assert_true_to_the_mosaic(read_surveys([image], SurveyOptions(label_field="kind")))


@pytest.mark.parametrize(
    ("page", "encoding"),
    [
        ("ANSI 1252", "cp1252"),
        ("88591", "latin-1"),
        ("8859-15", "latin-1"),
        ("OEM 850", "cp850"),
        ("65001\r\n", "utf-8"),
    ],
)
def test_a_shapefiles_code_page_is_read(image, page, encoding):
    write_shapefile(
        image.with_suffix(".shp"), [(shape, f"{label} grün") for shape, label in patches()], encoding
    )
    image.with_suffix(".cpg").write_text(page)
    assert read_polygons(image.with_suffix(".shp"), image)[0][0] == "sand grün"


def test_a_missing_or_unknown_code_page_is_asked_for(image):
    write_shapefile(
        image.with_suffix(".shp"), [(shape, f"{label} grün") for shape, label in patches()], "cp1252"
    )
    with pytest.raises(UsageError, match=r"bay\.cpg"):
        read_surveys([image])
    image.with_suffix(".cpg").write_text("System")
    with pytest.raises(UsageError, match="'System', which is unknown"):
        read_surveys([image])


@pytest.mark.filterwarnings("ignore::shapefile.PossiblyCorruptFileHeader")
@pytest.mark.parametrize("suffix", [".shp", ".dbf"])
def test_a_cut_shapefile_is_refused(image, suffix):
    write_shapefile(image.with_suffix(".shp"), patches())
    image.with_suffix(suffix).write_bytes(image.with_suffix(suffix).read_bytes()[:-200])
    with pytest.raises(UsageError, match="damaged"):
        read_surveys([image])


def test_polygons_elsewhere_are_refused(image):
    write_geojson(image.with_suffix(".geojson"), patches(lambda column, row: (1000 + column, 1000 - row)))
    with pytest.raises(UsageError, match="check the coordinate system"):
        read_surveys([image])


@pytest.mark.parametrize(
    ("name", "pixels", "names"),
    [
        ("bay-mask.png", MASK, NAMES),
        ("BAY_Mask.TIF", MASK.astype(np.uint16), NAMES),
        (
            "bay_labels.png",
            np.dstack([MASK, 0 * MASK, 0 * MASK]),
            {"0": "ripples", "#7F0000": "rock", "#ff0000": "sand"},
        ),
    ],
    ids=["grey", "tiff", "colour"],
)
def test_a_mask_labels_tiles_in_blocks_that_share_no_pixel(image, name, pixels, names):
    Image.fromarray(pixels).save(image.with_name(name))
    dataset = read_surveys([image], SurveyOptions(mask_values=names))
    assert dataset.grouped_by.startswith("spatial block")
    assert_true_to_the_mosaic(dataset)


def test_unnamed_mask_values_are_classes_only_when_none_is_named(image):
    Image.fromarray(MASK).save(image.with_name("bay-mask.png"))
    dataset = read_surveys([image])
    assert {example.label for example in dataset.examples} == set(NAMES)
    assert "--mask-value" in dataset.warnings[0]
    named = read_surveys([image], SurveyOptions(mask_values={"127": "rock", "255": "sand"}))
    assert {example.label for example in named.examples} == {"rock", "sand"}


def test_a_mask_whose_tags_name_its_classes_needs_no_options(image):
    with rasterio.open(write_tiff(image.with_name("bay-mask.tif"), MASK | 1), "r+") as mask:
        mask.update_tags(1, CLASS_0="unknown", CLASS_1="ripples", CLASS_127="rock", CLASS_255="sand")
    assert_true_to_the_mosaic(read_surveys([image]))


def test_no_tile_is_cut_from_no_data(tmp_path):
    image = write_tiff(tmp_path / "bay.tif", GREY * (np.arange(4 * SIDE) >= 100), nodata=0)
    Image.fromarray(MASK).save(tmp_path / "bay-mask.png")
    assert min(window(example)[1].start for example in read_surveys([image]).examples) >= 100


def test_each_image_of_a_folder_is_one_group(tmp_path, tiles):
    for name in ("a", "b", "c"):
        Image.fromarray(GREY).save(tmp_path / f"{name}.png")
    for name in ("a", "b"):
        Image.fromarray(MASK).save(tmp_path / f"{name}-mask.png")
    assert is_survey(tmp_path)
    assert not is_survey(tiles)
    dataset = read_surveys([tmp_path], SurveyOptions(mask_values=NAMES, tile=32))
    assert len({(each.path, each.group) for each in dataset.examples}) == 2
    assert (dataset.grouped_by, dataset.warnings) == ("survey image", ["skipped c.png: it has no labels"])
    assert dataset.examples[0].picture.pixels.shape == (32, 32)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (None, "has no labels"),
        (MASK[:100], "must have its image's size"),
        (GREY, "over 32 values"),
        (0 * MASK, "two labels"),
    ],
    ids=["missing", "size", "smooth", "one class"],
)
def test_a_mask_that_cannot_work_is_explained(image, mask, message):
    if mask is not None:
        Image.fromarray(mask).save(image.with_name("bay-mask.png"))
    with pytest.raises(UsageError, match=message):
        read_surveys([image])


def test_a_damaged_mask_is_named(image):
    image.with_name("bay-mask.png").write_bytes(b"\x89PNG junk")
    with pytest.raises(InputError, match=r"bay-mask\.png.*damaged"):
        read_surveys([image])


def test_a_real_mosaic_finds_its_shapefile(real_data):
    dataset = read_surveys([real_data / "field-sonar/R01765.tif"])
    assert {example.label for example in dataset.examples} == {"boulders", "sand"}
    assert dataset.grouped_by == "polygon"


@pytest.mark.parametrize("position", [UTM, {"transform": UTM["transform"]}, {}], ids=["crs", "grid", "none"])
def test_polygons_in_pixels_come_back_where_they_were_drawn(tmp_path, position):
    image, ring = write_tiff(tmp_path / "a.tif", GREY, **position), [[0, 0], [90.5, 0], [50, 70]]
    (tmp_path / "drawn").write_bytes(write_polygons(image, [("sand", [ring])]))
    [(label, rings)] = read_polygons(tmp_path / "drawn", image)
    assert label == "sand"
    assert_allclose(rings, [ring], atol=1e-3)


def test_surveys_of_two_pixel_sizes_give_tiles_of_one(tmp_path):
    for name, factor in (("a", 1), ("b", 2)):
        pixels = GREY.repeat(factor, axis=0).repeat(factor, axis=1)
        write_tiff(
            tmp_path / f"{name}.tif",
            pixels,
            crs=UTM["crs"],
            transform=Affine(0.5 / factor, 0, 500_000, 0, -0.5 / factor, 6e6),
        )
        write_geojson(tmp_path / f"{name}.geojson", patches())
    dataset = read_surveys([tmp_path], SurveyOptions(tile=64))
    coarse, fine = (
        next(each.picture.pixels for each in dataset.examples if each.name == f"{name}.tif at x 0, y 0")
        for name in "ab"
    )
    assert dataset.pixel_size_m == 0.5
    assert np.corrcoef(coarse.ravel(), fine.ravel())[0, 1] > 0.95
