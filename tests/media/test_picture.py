import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from fieldsense.errors import InputError, LimitError
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.limits import Limits
from tests.synthetic import audio_bytes, call, image_bytes, leaf, seabed

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF")
TILE = seabed("rock")


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        image_bytes(TILE.astype(np.uint16) * 257),
        tiff(TILE.astype(np.uint16) * 257),
        tiff(TILE.astype(np.uint16) * 257, byteorder=">"),
        tiff(np.dstack([TILE.astype(np.uint16) * 257] * 3), photometric="rgb"),
        tiff(TILE.astype(np.float32) / 255),
        tiff(TILE.astype(np.float32)),
        tiff(TILE / 255),
        tiff(np.dstack([TILE.astype(np.float32) / 255] * 3), photometric="rgb"),
        tiff(TILE.astype(np.int32)),
        image_bytes(np.dstack([TILE] * 3)),
    ],
    ids=[
        "PNG 16",
        "TIFF 16",
        "big-endian",
        "RGB 16",
        "float",
        "float 255",
        "double",
        "RGB float",
        "int 32",
        "RGB",
    ],
)
def test_depth_is_scaled_not_clipped(content):
    assert read_picture(content).grey() == pytest.approx(TILE / 255, abs=1e-6)


@pytest.mark.parametrize("image_format", FORMATS)
def test_the_orientation_tag_is_applied(image_format):
    upright = leaf("upright")[:80]
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = read_picture(image_bytes(np.rot90(upright), image_format, exif=exif.tobytes()))
    assert np.abs(picture.rgb() - upright / 255).mean() < 0.03


def test_no_data_is_a_hole_and_not_a_dark_patch():
    values = TILE.astype(np.float32)
    values[:8], values[8:16] = -99, np.nan
    picture = read_picture(tiff(values, extratags=[(42113, "s", 0, "-99")]))
    assert not picture.present[:16].any()
    assert picture.grey()[16:] == pytest.approx(TILE[16:] / 255)
    assert picture.grey()[:16] == pytest.approx(TILE[16:].mean() / 255)


def test_what_is_transparent_is_white():
    pixels = np.zeros((20, 20, 4), np.uint8)
    pixels[10:, :, 3] = 255
    rgb = read_picture(image_bytes(pixels)).rgb()
    assert (rgb[:10] == 1).all()
    assert not rgb[10:].any()


@pytest.mark.parametrize("image_format", FORMATS)
def test_a_cut_image_is_refused(image_format):
    content = image_bytes(leaf("upright"), image_format)
    with pytest.raises(InputError, match="cut short"):
        read_picture(content[: len(content) * 2 // 3])


def test_sound_is_named_as_the_wrong_kind():
    with pytest.raises(InputError, match=r"is audio; .* JPEG, PNG, TIFF, WebP or HEIC"):
        read_picture(audio_bytes(call(900)))


def test_too_many_pixels_are_refused():
    with pytest.raises(LimitError, match="4,000 pixels"):
        read_picture(image_bytes(TILE), limits=Limits(max_pixels=4000))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_a_large_photo_shrinks_to_no_less_than_asked(image_format):
    height, width, _ = read_picture(
        image_bytes(leaf("upright", side=900), image_format), short_side=100
    ).pixels.shape
    assert 100 <= height == width < 400


def test_real_photos_come_upright(real_data):
    assert read_picture(real_data / "field-images/camera-orientation6.jpg").pixels.shape == (2048, 1536, 3)
    assert read_picture(real_data / "field-images/iphone-arrow.heic").pixels.shape == (4032, 3024, 3)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_picture_is_the_same_in_strips_and_shrinks_alike_at_each_depth(monkeypatch, depth):
    monkeypatch.setattr("fieldsense.media.image.decoding._STRIP_PIXELS", 64 * 5)
    tile = seabed("rock")
    content = image_bytes(tile.astype(depth) * (np.iinfo(depth).max // 255))
    assert np.allclose(read_picture(content).pixels, tile / 255)
    means = tile.reshape(16, 4, 16, 4).mean(axis=(1, 3)) / 255
    assert np.allclose(read_picture(content, short_side=8).pixels, means, atol=1 / 255)
