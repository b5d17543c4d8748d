import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fieldsense.features.augment.audio import pass_by
from fieldsense.features.augment.photo import photo_copies
from fieldsense.features.augment.sounds import coming_or_going, machine_copies, speech_copies, throughout
from fieldsense.media.signals import Audio, Picture

TONE = Audio(np.sin(2 * np.pi * 500 * np.arange(16_000) / 16_000).astype(np.float32), 16_000)


def pitch_hz(audio):
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration_s


@pytest.mark.parametrize("augmenter", [speech_copies, machine_copies])
def test_copies_of_a_sound_go_lower_and_higher_and_follow_the_seed(augmenter):
    copies, again = (augmenter(TONE, np.random.default_rng(0)) for _ in range(2))
    pitches = sorted(map(pitch_hz, copies))
    assert 370 < pitches[0] < 485
    assert 515 < pitches[-1] < 670
    for first, second in zip(copies, again, strict=True):
        assert_array_equal(first.samples, second.samples)


def test_a_machines_copies_fit_one_window():
    assert max(copy.duration_s for copy in machine_copies(TONE, np.random.default_rng(0))) == 1


def test_a_passing_tone_falls_by_the_doppler_shift():
    tone = Audio(np.tile(TONE.samples, 4), TONE.rate)
    heard = pass_by(tone, speed_m_s=34.3, nearest_m=1, nearest_at_s=2).samples
    coming, going = (pitch_hz(Audio(part, TONE.rate)) for part in (heard[:16_000], heard[-16_000:]))
    assert (coming, going) == pytest.approx((500 / 0.9, 500 / 1.1), abs=2)


def test_a_single_shot_is_in_every_copy_however_short():
    samples = np.zeros(80_000, np.float32)
    samples[20_000:21_000] = np.random.default_rng(0).normal(0, 1, 1000)
    copies = [
        copy
        for seed in range(4)
        for copy in machine_copies(Audio(samples, 16_000), np.random.default_rng(seed))[:2]
    ]
    assert min(copy.duration_s for copy in copies) < 3.5
    assert min(np.abs(copy.samples).max() for copy in copies) > 0.1


def test_a_leaf_on_paper_moves_to_another_background():
    pixels = np.full((120, 160, 3), 0.95, np.float32)
    pixels[40:80, 40:120] = (0.1, 0.3, 0.05)
    for copy in photo_copies(Picture(pixels), np.random.default_rng(0)):
        height, width, _ = copy.pixels.shape
        assert (copy.pixels.min(axis=2) > 0.85).mean() < 0.1
        middle = copy.pixels[height // 2 - 5 : height // 2 + 5, width // 2 - 5 : width // 2 + 5]
        assert np.ptp(middle, axis=(0, 1)).max() < 0.02
        assert middle[0, 0].argmax() == 1


@pytest.mark.parametrize("shape", [(28, 28), (600, 900, 3), (28, 3000, 3)])
def test_any_photo_gives_small_copies_within_the_grey_scale(shape):
    picture = Picture(np.random.default_rng(0).random(shape, np.float32))
    for copy in photo_copies(picture, np.random.default_rng(0)):
        assert min(copy.pixels.shape[:2]) == min(224, *shape[:2])
        assert 0 <= copy.pixels.min() < copy.pixels.max() <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_background_lies_below_the_machine_whatever_its_own_level_and_length(seed):
    loud = Audio(np.random.default_rng(0).normal(0, 50, 3000).astype(np.float32), TONE.rate)
    added = throughout(TONE, loud, np.random.default_rng(seed)).samples - TONE.samples
    assert 3 <= 20 * np.log10(TONE.samples.std() / added.std()) <= 20


@pytest.mark.parametrize("seed", range(5))
def test_a_passing_machine_fills_one_end_of_the_window(seed):
    steady, silence = (Audio(np.full(1000, level, np.float32), 1000) for level in (1, 0))
    heard = coming_or_going(steady, silence, np.random.default_rng(seed)).samples
    assert 0.45 <= heard.mean() <= 0.8
    assert np.count_nonzero(np.diff(heard)) == 1
