import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from fieldsense import parts
from fieldsense.errors import UsageError
from fieldsense.features.patches import Patches
from fieldsense.features.patches.peaks import PatchShape
from fieldsense.features.patches.spectrogram import band_levels, foreground, steady_tones
from fieldsense.media.signals import Audio
from fieldsense.model.registry import PART_MODULES

RATE = 32_000
SWEEPS_HZ = {"rising": (2500, 4500), "falling": (4500, 2500), "level": (3500, 3500)}


def song(kind, rng, seconds=2):
    """Notes of 0.1 s at random times, in noise. Rising and falling songs have the same spectrum."""
    hertz = np.linspace(*SWEEPS_HZ[kind], RATE // 10) * rng.uniform(0.95, 1.05)
    note = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.hanning(len(hertz))
    samples = 0.02 * rng.standard_normal(seconds * RATE)
    for start in rng.integers(len(samples) - len(note), size=2 * seconds):
        samples[start : start + len(note)] += 0.3 * note
    return Audio(samples.astype(np.float32), RATE)


def songs(seed):
    rng = np.random.default_rng(seed)
    kinds = list(SWEEPS_HZ) * 5
    return [song(kind, rng) for kind in kinds], kinds


def rows(patches, signals):
    return np.concatenate([patches.extract(signal) for signal in signals])


@pytest.fixture(scope="module")
def patches():
    return Patches(atoms=64, noise_margin=1.5).fitted(songs(0)[0], seed=0)


@pytest.mark.parametrize("rate", [32_000, 22_050, 16_000])
def test_unseen_songs_are_told_apart_by_shape_at_any_sample_rate(patches, rate):
    (seen, seen_kinds), (unseen, unseen_kinds) = songs(0), songs(1)
    learner = RidgeClassifier(alpha=0.1).fit(rows(patches, seen), seen_kinds)
    resampled = [audio.resampled(rate).resampled(RATE) for audio in unseen]
    assert learner.predict(rows(patches, resampled)).tolist() == unseen_kinds


@pytest.mark.parametrize("gain", [1e-3, 2.0**31])
def test_gain_does_not_matter(patches, gain):
    audio = song("rising", np.random.default_rng(2))
    scaled = Audio(audio.samples * gain, RATE)
    assert np.vdot(patches.extract(audio), patches.extract(scaled)) == pytest.approx(1, abs=1e-3)


def test_a_peak_lies_on_the_note_and_not_on_a_louder_steady_hum():
    time = np.arange(RATE) / RATE
    note = np.sin(2 * np.pi * 4000 * time) * np.exp(-(((time - 0.5) / 0.02) ** 2))
    audio = Audio((0.1 * note + 0.8 * np.sin(2 * np.pi * 500 * time)).astype(np.float32), RATE)
    shape = PatchShape(time_pool=1, band_pool=1, frames=8, bands=8, peaks_per_s=1)
    (pitch,) = shape.peaks(foreground(audio)).pitches
    # On Slaney's scale 200, 4,000 and 11,000 Hz are 3.0, 35.2 and 49.9 mels.
    assert pitch == pytest.approx((35.2 - 3) / (49.9 - 3), abs=0.02)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(RATE), np.ones(RATE), np.eye(1, RATE, 9000)[0], np.sin(np.arange(RATE // 10)), np.ones(10)],
    ids=["silence", "offset", "click", "shortest", "under a frame"],
)
def test_degenerate_sounds_give_one_finite_row(patches, samples):
    row = patches.extract(Audio(samples.astype(np.float32), RATE))
    assert (row.shape, row.dtype) == ((1, 3 * 10 * 64 + 1024), np.float32)
    assert np.isfinite(row).all()


def test_the_seed_fixes_the_codebook_and_storage_keeps_it(patches):
    again = parts.rebuild(
        *parts.flatten(Patches(atoms=64, noise_margin=1.5).fitted(songs(0)[0], seed=0)), PART_MODULES
    )
    assert np.array_equal(rows(again, songs(1)[0]), rows(patches, songs(1)[0]))


def test_one_short_recording_with_fewer_peaks_than_atoms_is_enough():
    audio = song("level", np.random.default_rng(3), seconds=1)
    assert np.linalg.norm(Patches().fitted([audio], seed=0).extract(audio)) == pytest.approx(1, abs=1e-4)


def test_a_brief_note_counts_in_its_own_segment_and_the_first_row_is_the_windows(patches):
    rng = np.random.default_rng(4)
    note = song("rising", rng, seconds=1)
    audio = Audio(0.02 * rng.standard_normal(5 * RATE, np.float32), RATE)
    audio.samples[4 * RATE :] = note.samples
    whole, *segments = patches.extract_segments(audio)
    np.testing.assert_allclose(whole, patches.extract(audio)[0], atol=1e-5)
    likeness = segments @ patches.extract(note)[0]
    assert patches.segments(5 * RATE)[likeness.argmax()].tolist() == [3.5 * RATE, 5 * RATE]
    assert likeness.max() > whole @ patches.extract(note)[0]


def test_a_steady_whine_is_a_tone_and_a_low_sample_rate_is_none():
    noise = Audio(0.02 * np.random.default_rng(5).standard_normal(5 * RATE, np.float32), RATE)
    whine = Audio(noise.samples + 0.02 * np.sin(np.arange(5 * RATE, dtype=np.float32)), RATE)
    plain, narrow, tone = (
        steady_tones(np.median(band_levels(each), axis=1)).reshape(64, 16).sum(axis=1)
        for each in (noise, noise.resampled(11_025).resampled(RATE), whine)
    )
    assert max(plain.max(), narrow.max()) < 3 < 12 < tone.max()


def test_silent_training_sets_are_refused():
    with pytest.raises(UsageError, match="rises above its background"):
        Patches().fitted([Audio(np.zeros(RATE, np.float32), RATE)], seed=0)
