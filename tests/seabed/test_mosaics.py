"""Simulated lines over a known seabed."""

import base64
import io
import json

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio import warp
from scipy import ndimage

import fieldsense
from fieldsense.errors import InputError, LimitError
from fieldsense.seabed.maps import SeabedOptions, scan_seabed
from tests.sonar import course, flown, navigation, xtf_bytes

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

# Far from the zone's meridian, where true north is over 2 degrees from the grid's.
START = np.array([330_000.0, 6_500_000.0])
TURNS = np.r_[np.zeros(150), np.full(250, 2.0), np.zeros(100)]
PLACES, HEADINGS = course(START, 340, TURNS)


def beside(ping, metres):
    angle = np.radians(HEADINGS[ping])
    return PLACES[ping] + metres * np.array([np.cos(angle), -np.sin(angle)])


TARGETS = np.array([beside(80, 30), beside(110, -12), beside(280, -32), beside(300, 15), beside(450, 25)])


def bed(east, north):
    near = np.min([np.hypot(east - x, north - y) for x, y in TARGETS], axis=0)
    return np.where(near < 1.2, 6, 1)


PINGS = flown(PLACES, HEADINGS, bed)


@pytest.fixture(scope="module")
def model(small_models):
    return fieldsense.load(small_models / "tiles.safetensors")


def scanned(model, source, **options):
    return scan_seabed(model, source, SeabedOptions(classes="model", step=64, **options))


def worst_miss_m(found):
    """From each target to the nearest bright spot of the mosaic, and from each spot to the nearest target."""
    with rasterio.open(io.BytesIO(found.render("backscatter"))) as mosaic:
        spots, count = ndimage.label(ndimage.binary_opening(mosaic.read(1) > 220))
        rows, columns = np.transpose(ndimage.center_of_mass(spots > 0, spots, range(1, count + 1)))
        points = np.array(mosaic.xy(rows, columns))
        if mosaic.crs:
            points = np.array(warp.transform(mosaic.crs, "EPSG:32633", *points))
    misses = np.linalg.norm(points.T[:, None] - TARGETS, axis=2)
    return max(misses.min(axis=0).max(), misses.min(axis=1).max())


def held(places):
    """As a receiver gives them: once a second, and half a metre off."""
    return (places[::10] + np.random.default_rng(0).normal(0, 0.35, (len(places) // 10, 2))).repeat(
        10, axis=0
    )


def spoilt(logged):
    logged["sensor_x"][[0, 1, 2, *range(200, 240)]] = logged["sensor_y"][[0, 1, 2, *range(200, 240)]] = 0
    logged["sensor_x"][[3, 90]] += 0.01, 1e-4
    logged["sensor_y"][[300, 301, 499]] = 85, np.nan, -12
    return logged


FORWARD = np.column_stack([np.sin(np.radians(HEADINGS)), np.cos(np.radians(HEADINGS))])
SHIP = PLACES + 20 * FORWARD
LOGS = {
    "exact": (navigation(PLACES, HEADINGS), {}),
    "no compass": (navigation(PLACES), {}),
    "stuck compass": (navigation(PLACES) | {"heading": 200}, {}),
    "slow noisy fixes": (navigation(held(PLACES), HEADINGS), {}),
    "lost and wild fixes": (spoilt(navigation(PLACES, HEADINGS)), {}),
    "layback": (navigation(SHIP, HEADINGS) | {"layback": 20}, {}),
    "cable, no compass": (navigation(SHIP, who="ship") | {"cable": 25, "depth": 15}, {}),
    "layback applied": (navigation(PLACES, HEADINGS) | navigation(SHIP, who="ship") | {"layback": 20}, {}),
    "layback given": (navigation(SHIP, HEADINGS), {"layback": 20}),
    "in degrees": (navigation(PLACES, HEADINGS), {"crs": "EPSG:4326"}),
    "in another grid": (navigation(PLACES, HEADINGS), {"crs": "3857", "pixel_size": 0.4}),
    "eastings": ({"sensor_x": PLACES[:, 0], "sensor_y": PLACES[:, 1]}, {"crs": "EPSG:32633"}),
    "unnamed eastings": ({"sensor_x": PLACES[:, 0], "sensor_y": PLACES[:, 1]}, {}),
}


@pytest.mark.parametrize("case", LOGS)
def test_targets_on_both_sides_of_a_turning_line_land_within_a_metre(model, case):
    logged, options = LOGS[case]
    found = scanned(model, xtf_bytes(PINGS, logged=logged), **options)
    assert worst_miss_m(found) < 1
    reply = found.summary()
    assert sum(entry["area"] for entry in reply["classes"]) == pytest.approx(100 * 2 * 38.4, rel=0.04)
    if not options:
        assert reply["crs"] == (None if case == "unnamed eastings" else "EPSG:32633")


def test_opposite_lines_make_one_map_and_a_line_without_navigation_is_named(small_models, tmp_path):
    (tmp_path / "out.xtf").write_bytes(xtf_bytes(PINGS, logged=navigation(PLACES, HEADINGS)))
    back = PLACES[::-1] + np.array([6, 0]), HEADINGS[::-1] + 180
    (tmp_path / "back.xtf").write_bytes(xtf_bytes(flown(*back, bed, seed=1), logged=navigation(*back)))
    (tmp_path / "bench.xtf").write_bytes(xtf_bytes(PINGS[:50]))
    model = small_models / "tiles.safetensors"
    reply = fieldsense.scan(model, tmp_path, mosaic=True, out=tmp_path / "map.tif", format="geotiff")
    assert reply["sidescan"]["lines"] == 2
    assert "bench.xtf: it logs no navigation, and is left out of the mosaic" in reply["warnings"]
    with rasterio.open(tmp_path / "map.tif") as written:
        assert written.crs == "EPSG:32633"
        assert next(written.sample([PLACES[100]]))[0] != 255, "the other line fills the gap under the sonar"
    assert worst_miss_m(scanned(fieldsense.load(model), [tmp_path / "out.xtf", tmp_path / "back.xtf"])) < 1


@pytest.mark.parametrize("order", [1, -1])
def test_the_middle_of_one_swath_wins_over_the_edges_of_another(model, order):
    lines = []
    for offset in (0, 20):
        places, headings = course(START + np.array([offset, 0]), 0, np.zeros(300))

        def marked(_, north, offset=offset):
            return np.where(np.abs(north - START[1] - 20 - offset) < 2, 6, 1)

        lines.append(xtf_bytes(flown(places, headings, marked), logged=navigation(places, headings)))
    with rasterio.open(io.BytesIO(scanned(model, lines[::order]).render("backscatter"))) as mosaic:

        def seen_by(east):
            bright = [next(mosaic.sample([START + np.array([east, north])]))[0] > 200 for north in (20, 40)]
            return bright.index(True)

        assert [seen_by(east) for east in (-12, 2.5, 17.5, 32)] == [0, 1, 0, 1]


def test_polygons_drawn_on_the_mosaic_train_a_model_that_maps_the_line(tmp_path, model):
    blotches = np.random.default_rng(0).uniform(0.3, 1.7, (200, 200))

    def reef(east, north):
        rough = blotches[(east / 1.2).astype(int) % 200, (north / 1.2).astype(int) % 200]
        return np.where(north > START[1] + 40, rough, 1)

    places, headings = course(START, 10, np.zeros(400))
    line = xtf_bytes(flown(places, headings, reef), logged=navigation(places, headings))
    (tmp_path / "bay.tif").write_bytes(scanned(model, line, pixel_size=0.15).render("backscatter"))
    boxes = [("sand", -25, 10), ("sand", 10, 10), ("reef", -20, 48), ("reef", 18, 48)]
    features = [
        {
            "properties": {"label": label},
            "geometry": {
                "type": "Polygon",
                "coordinates": [(START + np.array([[0, 0], [18, 0], [18, 18], [0, 18]]) + corner).tolist()],
            },
        }
        for label, *corner in boxes
    ]
    (tmp_path / "bay.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    own = fieldsense.train("sediment", tmp_path / "bay.tif", jobs=1)
    found = scan_seabed(own, line)
    assert found.pixel_size_m == pytest.approx((0.15, 0.15))
    shares = {entry["label"]: entry["share"] for entry in found.classes}
    assert shares == pytest.approx({"reef": 0.5, "sand": 0.5, "unknown": 0}, abs=0.06)


def test_a_line_without_navigation_says_so_and_is_drawn_true_to_scale(model):
    reply = scanned(model, xtf_bytes(PINGS, knots=8), preview=True).summary()
    assert (reply["crs"], reply["height"]) == (None, len(PINGS))
    assert any("has no position" in warning for warning in reply["warnings"])
    picture = Image.open(io.BytesIO(base64.b64decode(reply["preview"]["map"].split(",")[1])))
    assert picture.height / picture.width == pytest.approx(50 * 8 * 1852 / 3600 / 80, rel=0.01)
    with pytest.raises(InputError, match="cannot be joined"):
        scanned(model, [xtf_bytes(PINGS)] * 2)


def test_lines_of_two_far_surveys_are_refused_before_any_work(model):
    lines = [xtf_bytes(PINGS, logged=navigation(PLACES + shift)) for shift in (0, 150_000)]
    with pytest.raises(LimitError, match="fewer at a time"):
        scanned(model, lines)


def test_a_real_line_lies_where_it_was_logged(model, real_data):
    reply = scanned(model, real_data / "field-sonar/scotsman-iver2.xtf").summary()
    west, south, east, north = warp.transform_bounds(reply["crs"], "EPSG:4326", *reply["bounds"])
    assert reply["crs"] == "EPSG:32619"
    assert -68.829 < west < -68.8284 < -68.8279 < east < -68.827
    assert 48.445 < south < 48.44545 < 48.44586 < north < 48.4463


@pytest.mark.parametrize(("crs", "warned"), [(25832, False), (3857, False), (4326, False), (32619, True)])
def test_a_coordinate_system_of_another_part_of_the_world_is_warned_of(model, crs, warned):
    found = scanned(model, xtf_bytes(PINGS[:100], logged=navigation(PLACES[:100])), crs=f"EPSG:{crs}")
    assert any("another part of the world" in warning for warning in found.warnings) == warned
