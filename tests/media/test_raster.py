import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import warp
from rasterio.crs import CRS

from fieldsense.errors import InputError, LimitError, UnsupportedFormatError
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.limits import Limits
from fieldsense.media.raster.base import as_pictures
from fieldsense.media.raster.files import open_raster
from fieldsense.media.raster.position import Georeference
from tests.sonar import UTM, mosaic, write_tiff
from tests.synthetic import image_bytes

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GREY = mosaic()
HOLE = np.zeros(GREY.shape, bool)
HOLE[20:50, 30:90] = True


def read_all(source, **options):
    with open_raster(source, **options) as raster:
        return raster.read(slice(0, raster.height), slice(0, raster.width))


@pytest.mark.parametrize(
    ("pixels", "profile"),
    [
        (GREY, {"compress": "lzw", "tiled": True, "bigtiff": "yes"}),
        (GREY * np.uint16(257), {"endianness": "big"}),
        (GREY.astype(np.int16), {}),
        (GREY.astype(np.int16), {"endianness": "big", "compress": "deflate"}),
        (GREY.astype(np.float32), {"endianness": "big", "compress": "lzw", "predictor": 3}),
        ((GREY // 2 - 60.0).astype(np.int8), {}),
        (GREY.astype(np.float32) / 10, {}),
        (GREY.astype(np.float32) - 300, {}),
        (np.stack([GREY, GREY // 2, GREY // 3]), {"photometric": "rgb"}),
        (255 - GREY, {"colours": {index: (255 - index, 200 - index // 2, 0) for index in range(256)}}),
        (GREY, {"photometric": "miniswhite"}),
    ],
    ids=[
        "bytes",
        "16-bit",
        "signed",
        "big signed",
        "big floats",
        "signed bytes",
        "floats",
        "decibels",
        "colour",
        "palette",
        "inverted",
    ],
)
def test_a_tiff_has_the_greys_that_the_picture_reader_gives(tmp_path, pixels, profile):
    path = write_tiff(tmp_path / "a.tif", pixels, **profile)
    values, present = read_all(path)
    assert present is None
    assert_allclose(as_pictures(values[None], None)[0], read_picture(path).grey(), atol=1e-6)


@pytest.mark.parametrize(
    ("pixels", "profile"),
    [
        (np.where(HOLE, 0, GREY), {"nodata": 0}),
        (np.where(HOLE, -99.9, GREY).astype(np.float32), {"nodata": -99.9}),
        (np.where(HOLE, np.nan, GREY), {}),
        (np.where(HOLE, -1.7e308, GREY), {}),
        (np.stack([GREY, GREY, GREY, ~HOLE * np.uint8(255)]), {"photometric": "rgb", "alpha": "yes"}),
        (np.stack([GREY, ~HOLE * np.uint8(255)]), {"alpha": "yes"}),
        (np.stack([GREY, ~HOLE]).astype(np.float32), {"alpha": "yes"}),
        (np.stack([GREY, ~HOLE * np.uint16(255)]), {"alpha": "yes", "nodata": 9999}),
    ],
    ids=["zero", "float", "nan", "huge", "colour alpha", "grey alpha", "float alpha", "alpha and no-data"],
)
def test_every_way_of_marking_no_data_is_read(tmp_path, pixels, profile):
    values, present = read_all(write_tiff(tmp_path / "a.tif", pixels, **profile))
    assert_array_equal(present, ~HOLE)
    assert np.isfinite(values).all()


def test_a_mask_inside_the_tiff_is_read(tmp_path):
    path = write_tiff(tmp_path / "a.tif", GREY)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(~HOLE)
    assert_array_equal(read_all(path)[1], ~HOLE)


@pytest.mark.parametrize("fill", [0, 255])
def test_an_undeclared_plain_surround_is_no_data(fill):
    inside = np.pad(np.ones(GREY.shape, bool), 10)
    assert_array_equal(read_all(image_bytes(np.pad(GREY.clip(1, 254), 10, constant_values=fill)))[1], inside)


def test_gdal_reads_neither_a_vrt_nor_files_beside_a_tiff(tmp_path):
    path = write_tiff(tmp_path / "a.tif", GREY)
    band = '<PAMRasterBand band="1"><NoDataValue>70</NoDataValue></PAMRasterBand>'
    (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    with rasterio.open(path) as unguarded:
        assert unguarded.nodata == 70
    assert read_all(path)[1] is None

    source = f"<SimpleSource><SourceFilename>{path}</SourceFilename></SimpleSource>"
    bands = f"<VRTRasterBand>{source}</VRTRasterBand>"
    vrt = f'<VRTDataset rasterXSize="256" rasterYSize="128">{bands}</VRTDataset>'
    with pytest.raises(UnsupportedFormatError):
        read_all(vrt.encode())
    with pytest.raises(InputError, match="damaged"):
        read_all(b"II*\0" + vrt.encode())


def test_a_tiff_that_names_another_file_is_refused(tmp_path):
    path = write_tiff(tmp_path / "a.tif", GREY, **UTM)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=write_tiff(tmp_path / "b.tif", GREY[::2, ::2]))
    with pytest.raises(UnsupportedFormatError, match="names another file"):
        read_all(path)


@pytest.mark.parametrize("compress", ["none", "deflate"])
@pytest.mark.parametrize("kept", [6, 100, 9000, -50])
def test_a_cut_tiff_is_named_as_damaged(tmp_path, compress, kept):
    content = write_tiff(tmp_path / "a.tif", GREY, compress=compress, **UTM).read_bytes()
    with pytest.raises(InputError, match="cut short or damaged"):
        read_all(content[:kept])


def test_a_mosaic_past_the_limit_is_refused_from_its_header(tmp_path):
    with pytest.raises(LimitError, match="256 x 128"):
        read_all(write_tiff(tmp_path / "a.tif", GREY).read_bytes()[:2000], limits=Limits(max_pixels=1000))


def test_a_world_file_places_a_picture(tmp_path):
    (tmp_path / "a.png").write_bytes(image_bytes(GREY))
    (tmp_path / "a.PGW").write_bytes(b"0.5\r\n0\r\n0\r\n-0.5\r\n500000.25\r\n5999999.75\r\n\r\n")
    (tmp_path / "a.prj").write_text(CRS.from_string(UTM["crs"]).to_wkt())
    with open_raster(tmp_path / "a.png") as raster:
        assert raster.georeference == Georeference(CRS.from_string(UTM["crs"]), UTM["transform"])


@pytest.mark.parametrize(
    ("crs", "side", "north", "area"),
    [
        ("EPSG:32633", 0.5, 6e6, 0.25),
        ("EPSG:2263", 1, 2e5, (1200 / 3937) ** 2),
        # At 60 degrees, a degree of latitude is 111,412 m and one of longitude 55,800 m.
        ("EPSG:4326", 1e-5, 60, 1.11412 * 0.55800),
        ("EPSG:3857", 1, 8_399_738, 0.55800 / 1.11319 * 1.11412 / 2.22639),
    ],
    ids=["metres", "feet", "degrees", "web mercator"],
)
def test_a_pixel_has_its_true_area(crs, side, north, area):
    place = Georeference(
        CRS.from_string(crs), Affine(side, 0, 10 if crs == "EPSG:4326" else 500_000, 0, -side, north)
    )
    assert place.pixel_areas_m2(np.zeros(1), np.zeros(1)) == pytest.approx([area], rel=1e-4)


@pytest.mark.parametrize("side", [0, 1e200, np.nan])
def test_an_impossible_position_is_refused(side):
    with pytest.raises(InputError, match="position is damaged"):
        Georeference(None, Affine.scale(side))


def test_an_alpha_band_among_many_is_read(tmp_path):
    path = write_tiff(tmp_path / "a.tif", np.stack([GREY] * 4 + [~HOLE * np.uint8(255)]))
    with rasterio.open(path, "r+") as dataset:
        dataset.colorinterp = [*dataset.colorinterp[:4], rasterio.enums.ColorInterp.alpha]
    assert_array_equal(read_all(path)[1], ~HOLE)


@pytest.mark.parametrize(
    "profile", [{"photometric": "rgb"}, {"colours": {index: (index,) * 3 for index in range(256)}}]
)
def test_a_colour_tiff_has_the_same_holes_as_a_picture(tmp_path, profile):
    pixels = np.where(HOLE, 0, GREY.clip(1))
    path = write_tiff(
        tmp_path / "a.tif", pixels if "colours" in profile else np.stack([pixels] * 3), nodata=0, **profile
    )
    assert_array_equal(read_picture(path).present, ~HOLE)


@pytest.mark.parametrize("stated", ["crs", "transform"])
def test_files_beside_a_tiff_give_the_half_of_its_position_that_it_lacks(tmp_path, stated):
    path = write_tiff(tmp_path / "a.tif", GREY, **{stated: UTM[stated]})
    with open_raster(path) as raster:
        assert raster.pixel_size_m is None
    if stated == "crs":
        (tmp_path / "a.tfw").write_text("0.5\n0\n0\n-0.5\n500000.25\n5999999.75\n")
    else:
        (tmp_path / "a.prj").write_text(CRS.from_string(UTM["crs"]).to_wkt())
    with open_raster(path) as raster:
        assert raster.georeference == Georeference(CRS.from_string(UTM["crs"]), UTM["transform"])


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        (4087, (10, 60)),
        (3031, (30, -89.99)),
        (3031, (179.9999, -62)),
        (3413, (-50, 58)),
        (3034, (10, 52)),
        (27572, (2, 43)),
    ],
)
def test_areas_are_true_in_any_projection(crs, place):
    (x,), (y,) = warp.transform("EPSG:4326", f"EPSG:{crs}", *np.transpose([place]))
    position = Georeference(CRS.from_epsg(crs), Affine(10, 0, x, 0, -10, y))
    corners = position.to_map(np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1]))
    east, north = np.array(
        warp.transform(position.crs, f"+proj=laea +lon_0={place[0]} +lat_0={place[1]} +datum=WGS84", *corners)
    )
    area = abs(east @ np.roll(north, 1) - north @ np.roll(east, 1)) / 2
    assert position.pixel_areas_m2(np.zeros(1), np.zeros(1)) == pytest.approx([area], rel=1e-3)
