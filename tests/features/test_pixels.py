import numpy as np
from numpy.testing import assert_allclose
from skimage.transform import resize

from fieldsense.features.pixels import GreyPixels
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.signals import Picture
from fieldsense.model.frontend import Frontend
from tests.synthetic import image_bytes, leaf


def test_the_pattern_is_the_resized_picture_at_zero_mean_and_unit_length():
    y, x = np.mgrid[:480, :700]
    grey = (0.5 + 0.2 * np.sin(x / 30) + 0.2 * np.cos(y / 50)).astype(np.float32)
    expected = resize(grey, (320, 320)).ravel()
    expected -= expected.mean()
    (pattern,) = GreyPixels().extract(Picture(np.dstack([grey] * 3)))
    assert_allclose(pattern, expected / np.linalg.norm(expected), atol=5e-5)


def test_a_flat_picture_gives_no_rows():
    assert GreyPixels(side=16).extract(Picture(np.full((50, 70), 0.3, np.float32))).shape == (0, 256)


def test_the_decoder_may_shrink_to_the_patterns_side():
    assert (GreyPixels().short_side, GreyPixels(side=64).short_side) == (320, 64)


def test_a_jpeg_decoded_straight_to_grey_gives_the_pattern_of_its_colours():
    content = image_bytes(leaf("upright", side=700), "JPEG")
    grey, coloured = Frontend(extractor=GreyPixels()).read(content), read_picture(content, short_side=320)
    assert (grey.pixels.ndim, coloured.pixels.ndim) == (2, 3)
    assert GreyPixels().extract(grey)[0] @ GreyPixels().extract(coloured)[0] > 0.9999
