import numpy as np
import pytest
from scipy.signal import welch

from fieldsense.features.augment import audio as alter
from fieldsense.media.signals import Audio

RATE = 16_000


def tone(hz, seconds=1.0):
    return Audio(np.sin(2 * np.pi * hz * np.arange(int(seconds * RATE)) / RATE).astype(np.float32), RATE)


def decibels(samples, reference):
    return 20 * np.log10(np.std(samples) / np.std(reference))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_noise_power_falls_with_the_exponent(rng, exponent):
    hz, power = welch(
        alter.coloured_noise(4 * RATE, RATE, rng, exponent=exponent).samples, RATE, nperseg=1024
    )
    band = (hz > 200) & (hz < 7000)
    assert np.polyfit(np.log(hz[band]), np.log(power[band]), 1)[0] == pytest.approx(-exponent, abs=0.05)


def test_noise_is_added_at_the_stated_ratio(rng):
    clean = tone(440)
    noisy = alter.add_noise(clean, rng, snr_db=12)
    assert noisy.samples.dtype == np.float32
    assert decibels(clean.samples, noisy.samples - clean.samples) == pytest.approx(12, abs=0.1)


def test_mixing_in_silence_changes_nothing():
    silence = Audio(np.zeros(10, np.float32), RATE)
    assert np.array_equal(alter.mix(tone(440), silence, snr_db=0).samples, tone(440).samples)


def test_eq_moves_levels_within_its_bound(rng):
    gains = [
        decibels(alter.random_eq(tone(800), rng, most_db=6).samples, tone(800).samples) for _ in range(20)
    ]
    assert 3 < np.abs(gains).max() <= 6


def test_low_pass_keeps_low_tones_and_removes_high_ones():
    assert decibels(alter.low_pass(tone(3000), cutoff_hz=4000).samples, tone(3000).samples) > -0.1
    assert decibels(alter.low_pass(tone(4500), cutoff_hz=4000).samples, tone(4500).samples) < -35


def test_echoes_follow_a_click_at_the_stated_level(rng):
    click = np.zeros(RATE, np.float32)
    click[12_000] = 1
    heard = alter.reverberate(Audio(click, RATE), rng, decay_s=0.5, direct_db=10).samples
    assert np.abs(heard[:12_000]).max() < 1e-5
    assert 10 * np.log10(heard[12_000] ** 2 / np.sum(heard[12_001:] ** 2)) == pytest.approx(10, abs=0.1)


def test_speed_raises_pitch_and_shortens():
    faster = alter.change_speed(tone(1000), factor=1.25)
    assert faster.duration_s == pytest.approx(0.8, abs=1e-3)
    assert np.abs(np.fft.rfft(faster.samples)).argmax() / faster.duration_s == pytest.approx(1250, abs=2)
