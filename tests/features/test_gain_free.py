import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate, gaussian_filter

from fieldsense.features.augment.sonar import sonar_copies
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.media.signals import Picture

ROUGHNESS, ACROSS, DOWN = 0, 1, 2


def seabed(height=200, width=200, contrast=0.1):
    grain = gaussian_filter(np.random.default_rng(0).normal(size=(height, width)), (1.2, 0.5))
    return (0.2 * (1 + contrast * grain / grain.std())).astype(np.float32)


def eight_bit(grey):
    return np.rint(grey * 255) / np.float32(255)


def describe(grey, present=None):
    (row,) = GainFreeTexture().extract(Picture(grey, present))
    return row


@pytest.mark.parametrize(
    ("column", "kernel"),
    [
        (1, [[0, -1, 1]]),
        (2, [[0], [-1], [1]]),
        (5, [[1, -2, 1]]),
        (6, [[1], [-2], [1]]),
        (9, np.outer([0, -1, 1], [0, -1, 1])),
        (10, np.outer([1, -2, 1], [1, -2, 1])),
    ],
)
def test_filter_sizes_equal_those_of_a_plain_convolution(column, kernel):
    grey = seabed(50, 37)
    response = correlate(grey / grey.mean(), kernel)[1:-1, 1:-1]
    row = describe(grey)
    assert row[ROUGHNESS] + row[column] == pytest.approx(0.5 * np.log(np.mean(response**2)), abs=1e-4)


@pytest.mark.parametrize("gain", [1e-3, 0.5, 2, 257])
def test_gain_changes_nothing(gain):
    grey = eight_bit(seabed())
    assert_allclose(describe(grey * np.float32(gain)), describe(grey), atol=1e-4)


def test_coarse_rounding_adds_no_roughness():
    grey = seabed(contrast=0.04)
    coarse = eight_bit(grey / 2)
    plain_steps = [np.diff(each / each.mean(), axis=0).std() for each in (coarse, grey)]
    assert plain_steps[0] / plain_steps[1] > 1.2
    columns = [ROUGHNESS, ACROSS, DOWN]
    assert_allclose(describe(coarse)[columns], describe(grey)[columns], atol=0.01)


@pytest.mark.parametrize("flip", [np.fliplr, np.flipud])
def test_a_mirror_image_is_described_alike(flip):
    y, x = np.mgrid[:200, :200]
    ripples = seabed() + 0.05 * np.sin((x + y) / 3, dtype=np.float32)
    assert_allclose(describe(flip(ripples)), describe(ripples), atol=0.02)


def test_a_quarter_turn_swaps_across_and_down():
    upright, turned = describe(seabed()), describe(seabed().T)
    assert upright[ACROSS] > upright[DOWN] + 0.5
    assert_allclose(turned[[ACROSS, DOWN]], upright[[DOWN, ACROSS]], atol=1e-4)


@pytest.mark.parametrize(("side", "tolerance"), [(32, 0.1), (64, 0.05), (1500, 0.02)])
def test_sizes_compare(side, tolerance):
    assert np.mean(abs(describe(seabed(side, side)) - describe(seabed()))) < tolerance


@pytest.mark.parametrize("side", [200, 900])
@pytest.mark.parametrize("holes", ["corner", "specks"])
def test_holes_change_little(holes, side):
    grey = seabed(side, side)
    y, x = np.mgrid[:side, :side]
    present = x + y > side if holes == "corner" else np.random.default_rng(1).random(grey.shape) > 0.05
    assert_allclose(describe(grey * present, present), describe(grey), atol=0.1)


def test_a_large_pictures_blank_border_does_not_count():
    grey = seabed(512, 512)
    assert_allclose(describe(np.pad(grey, 256)), describe(grey), atol=0.05)


@pytest.mark.parametrize("shade", [0, 0.3, 1])
def test_a_flat_picture_gives_no_rows_and_a_flat_tile_finite_ones(shade):
    flat = np.full((40, 40), shade, np.float32)
    assert len(GainFreeTexture().extract(Picture(flat))) == 0
    assert np.isfinite(GainFreeTexture().extract_tiles(flat[None])).all()


def test_copies_repeat_from_a_seed_and_keep_the_direction():
    first, again = (sonar_copies(Picture(eight_bit(seabed())), np.random.default_rng(3)) for _ in range(2))
    assert [len(copy.pixels) for copy in first] == [200, 200, 100, 64, 32, 20]
    for copy, same in zip(first, again, strict=True):
        assert_array_equal(copy.pixels, same.pixels)
        row = describe(copy.pixels)
        assert row[ACROSS] > row[DOWN]


def test_copies_of_dim_deep_data_keep_their_texture():
    copy = sonar_copies(Picture(seabed() / 200), np.random.default_rng(0))[0]
    assert_allclose(describe(copy.pixels), describe(seabed()), atol=0.05)


def test_copies_stay_out_of_holes():
    present = np.tile(np.arange(400) < 150, (400, 1))
    rng = np.random.default_rng(0)
    copies = [copy for _ in range(5) for copy in sonar_copies(Picture(seabed(400, 400), present), rng)]
    assert 0 < len(copies) < 30
    assert all(copy.present.mean() >= 0.5 for copy in copies)
