import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from fieldsense.features.prosody import PROSODY_NAMES, Prosody
from fieldsense.features.prosody.formants import find_formants, linear_prediction
from fieldsense.features.prosody.pitch import track_pitch
from fieldsense.features.spectrum import frames, pre_emphasised
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.signals import Audio

RATE = 10_000
VOWELS = {"a": (730, 1090, 2440), "i": (300, 2290, 3010), "u": (320, 870, 2240), "e": (530, 1840, 2480)}


def vowel(start_hz, end_hz, formants=VOWELS["a"]):
    """One second of harmonics that fall by 6 dB an octave, through five resonators."""
    phase = 2 * np.pi * np.cumsum(np.linspace(start_hz, end_hz, RATE)) / RATE
    sound = sum(np.sin(k * phase) / k for k in range(1, int(RATE / 2 / max(start_hz, end_hz))))
    radius = np.exp(-np.pi * 90 / RATE)
    for hertz in (*formants, 3600, 4500):
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    return (0.5 * sound / abs(sound).max()).astype(np.float32)


def tracks(samples):
    """Our pitch, Praat's, our formants and Praat's, at the same times."""
    pitch = track_pitch(frames(samples, 400, 100), rate=RATE)
    formants, _ = find_formants(frames(pre_emphasised(samples), 400, 100), rate=RATE)
    times = 0.02 + 0.01 * np.arange(len(pitch))
    sound = parselmouth.Sound(samples.astype(float), RATE)
    praat_pitch, praat_formants = sound.to_pitch_ac(0.01), sound.to_formant_burg(0.01, 5, 5000)
    return (
        pitch,
        np.nan_to_num([praat_pitch.get_value_at_time(time) for time in times]),
        formants,
        np.array([[praat_formants.get_value_at_time(n, time) for n in (1, 2, 3)] for time in times]),
    )


def measures(samples):
    (row,) = Prosody().extract(Audio(samples.astype(np.float32), RATE))
    return dict(zip(PROSODY_NAMES, row, strict=True))


@pytest.mark.parametrize(("start_hz", "end_hz"), [(85, 120), (240, 160), (330, 480)])
def test_pitch_of_a_glide_is_the_true_one_and_praats(start_hz, end_hz):
    ours, praats, _, _ = tracks(vowel(start_hz, end_hz))
    assert_allclose(ours, start_hz + (end_hz - start_hz) * (0.02 + 0.01 * np.arange(len(ours))), rtol=0.01)
    assert_allclose(ours[2:-2], praats[2:-2], rtol=0.01)


@pytest.mark.parametrize("formants", VOWELS.values(), ids=VOWELS)
def test_formants_of_a_vowel_are_the_true_ones_and_praats(formants):
    _, _, ours, praats = tracks(vowel(100, 130, formants))
    assert_allclose(np.median(ours, axis=0), formants, atol=30)
    assert_allclose(np.median(ours, axis=0), np.nanmedian(praats, axis=0), atol=30)


def test_real_speech_agrees_with_praat(real_data):
    paths = sorted(real_data.glob("emotion-*/*/*.*"))[::120]
    each = [tracks(read_audio(path, rate=RATE).samples) for path in paths]
    pitch, praat_pitch, formants, praat_formants = map(np.concatenate, zip(*each, strict=True))
    voiced = (pitch > 0) & (praat_pitch > 0)
    assert np.mean((pitch > 0) == (praat_pitch > 0)) > 0.96
    assert np.mean(abs(pitch[voiced] / praat_pitch[voiced] - 1) < 0.05) > 0.97
    assert np.mean(abs(formants[voiced] / praat_formants[voiced] - 1) < 0.1) > 0.8


def test_the_predictor_solves_the_normal_equations():
    frame = vowel(120, 120)[:400] * np.hanning(400)
    lagged = np.correlate(frame, frame, "full")[399:410]
    expected = solve_toeplitz(lagged[:-1], -lagged[1:])
    assert_allclose(linear_prediction(frame[None], order=10)[0], [1, *expected], atol=1e-3)


def test_measures_of_a_known_utterance():
    sound = vowel(100, 150)
    found = measures(np.pad(sound, RATE))
    assert found["duration_s"] == pytest.approx(1, abs=0.05)
    assert found["mean_pitch_hz"] == pytest.approx(125, abs=2)
    assert found["highest_pitch_hz"] == pytest.approx(150, abs=3)
    assert found["pitch_change_hz_per_s"] == pytest.approx(50, rel=0.2)
    assert found["mean_energy_db"] == pytest.approx(10 * np.log10(sound.var()), abs=1)
    assert found["mean_formant_hz"] == pytest.approx(np.mean(VOWELS["a"]), abs=30)
    assert found["formant_slope_db_per_khz"] < 0


def test_a_drop_of_20_db_is_the_energy_range():
    sound = vowel(125, 125) * np.repeat([1, 0.1], RATE // 2)
    assert measures(sound)["energy_range_db"] == pytest.approx(20, abs=0.5)


def test_loudness_moves_only_the_mean_energy():
    loud, quiet = measures(vowel(100, 150)), measures(vowel(100, 150) / 10)
    assert quiet == pytest.approx(loud | {"mean_energy_db": loud["mean_energy_db"] - 20}, rel=1e-3)


def test_noise_has_no_pitch():
    found = measures(np.random.default_rng(0).normal(0, 0.1, RATE))
    assert found["highest_pitch_hz"] == found["mean_formant_hz"] == 0


@given(st.integers(2, 1500), st.sampled_from(["noise", "tone", "click"]))
def test_very_short_sounds_give_finite_measures(length, kind):
    sounds = {
        "noise": np.random.default_rng(length).normal(size=length),
        "tone": np.sin(0.2 * np.arange(length)),
        "click": np.eye(1, length)[0],
    }
    assert np.isfinite(list(measures(sounds[kind]).values())).all()


def test_silence_gives_no_rows():
    assert Prosody().extract(Audio(np.zeros(RATE, np.float32), RATE)).shape == (0, 10)
