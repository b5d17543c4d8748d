import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fieldsense.media.image.decoding import read_picture
from fieldsense.seabed.corrections import noise
from fieldsense.seabed.corrections import pipeline as correction
from fieldsense.seabed.corrections.bottom import ground_range, track_bottom
from fieldsense.seabed.corrections.pipeline import correct
from fieldsense.seabed.pings import Pings, waterfall_pings
from fieldsense.seabed.xtf.reading import read_xtf
from tests.sonar import echoes

ALTITUDES = 80 + 30 * np.sin(np.arange(200) / 30)


def corrected(side):
    return correct(Pings(port=None, starboard=side)).pixels


@pytest.mark.parametrize("samples", [400, 3000])
def test_the_tracked_bottom_is_the_true_altitude(samples):
    altitudes = ALTITUDES * samples / 400
    assert_allclose(track_bottom([echoes(altitudes, samples)])[0], altitudes, atol=samples / 130)


def test_fish_lost_pings_and_a_brighter_reef_do_not_move_the_bottom():
    side = echoes(ALTITUDES, bed=lambda ground: np.where(ground > 200, 30, 1))
    side[50:60, 30:34] = 9000
    side[120:122] = 0
    assert_allclose(track_bottom([side])[0], ALTITUDES, atol=5)


def test_a_straight_feature_lies_at_its_ground_range_whatever_the_altitude():
    side = echoes(ALTITUDES, bed=lambda ground: np.where(np.abs(ground - 150) < 2, 50, 1))
    assert_allclose(np.nanargmax(ground_range(side, ALTITUDES), axis=1), 150, atol=2)


def test_ground_beyond_the_slant_range_or_in_padding_has_no_data():
    side = np.ones((2, 101), np.float32)
    side[1, 76:] = 0
    seen = np.isfinite(ground_range(side, np.array([60.0, 60.0])))
    assert [np.flatnonzero(row)[-1] for row in seen] == [80, 45]


def test_gain_compensation_levels_the_range_and_keeps_a_change_of_bed():
    side = echoes(np.full(200, 60))
    side[150:, 60:] *= 0.5
    pixels = corrected(side)[:, 30:380].astype(float)
    by_range = pixels[:140].reshape(140, -1, 25).mean(axis=(0, 2))
    assert by_range.max() < 1.1 * by_range.min()
    assert pixels[160:].mean() / pixels[:140].mean() == pytest.approx(0.5, abs=0.03)


def test_noise_beyond_the_last_echo_has_no_data_and_dim_seabed_has():
    altitudes = np.full(100, 60)
    bank = echoes(altitudes)
    bank[:, 250:] = 60 * np.random.default_rng(0).gamma(8, 1 / 8, (100, 150))
    assert not corrected(bank)[:, 270:].any()
    assert corrected(bank)[:, 30:230].all()
    fading = echoes(altitudes)
    fading[:, :60] *= 20
    assert corrected(fading)[:, 30:380].all()


def test_a_weak_ping_is_brought_to_its_neighbours_level():
    image = np.random.default_rng(0).gamma(8, 1 / 8, (30, 500))
    image[12] *= 0.4
    assert_allclose(noise.without_stripes(image).mean(axis=1), 1, atol=0.05)


def test_the_speckle_filter_calms_flat_bed_and_keeps_an_edge():
    truth = np.where(np.arange(200) < 100, 0.2, 2.0) * np.ones((200, 1))
    image = (truth * np.random.default_rng(0).gamma(20, 1 / 20, truth.shape)).astype(np.float32)
    filtered = noise.without_speckle(image, noise.speckle_level(image))
    assert filtered[:, 110:].std() < 0.7 * image[:, 110:].std()
    assert_allclose(filtered[:, 99:101].mean(axis=0), [0.2, 2], rtol=0.1)


def test_blocks_of_pings_leave_no_seams(monkeypatch):
    side = echoes(ALTITUDES)
    whole = corrected(side)
    monkeypatch.setattr(correction, "_BLOCK_SAMPLES", 1)
    assert_allclose(corrected(side).astype(int), whole, atol=1)


def test_the_bottom_of_a_real_xtf_follows_its_logged_altitudes(real_data):
    with (real_data / "field-sonar/scotsman-iver2.xtf").open("rb") as file:
        pings = read_xtf(file)
    from_xtf = correct(pings)
    tracked, logged = from_xtf.altitudes[1:] * pings.sample_m, pings.altitudes_m[1:]
    assert np.corrcoef(tracked, logged)[0, 1] > 0.99
    assert np.median(np.abs(tracked - logged)) < 1
    # The water is a hundred times darker than the bed, so a threshold finds the first return too.
    first_return = 40 + (np.minimum(pings.port[:, 40:-1], pings.port[:, 41:]) > 1000).argmax(axis=1)
    assert np.median(np.abs(from_xtf.altitudes - first_return)) < 4

    picture = read_picture(real_data / "field-sonar/scotsman-iver2-16bit.png")
    from_png = correct(waterfall_pings(picture, "two-sided", in_columns=False))
    assert_array_equal(from_png.altitudes, from_xtf.altitudes)
    assert_allclose(from_png.pixels.astype(int), from_xtf.pixels, atol=1)


def test_the_bottom_is_found_under_a_bright_water_column(real_data):
    picture = read_picture(real_data / "field-sonar/PRL_Boulder.PNG")
    altitudes = correct(waterfall_pings(picture, "one-sided", in_columns=True)).altitudes
    # Model-labelled: the rows of the bright line, read off the picture.
    assert_allclose(altitudes[[120, 560, 1260, 1500]], [94, 178, 174, 121], atol=8)
