import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fieldsense.domains import domain_named
from fieldsense.errors import UnavailableError
from fieldsense.features.backbones import whisper
from fieldsense.features.leaf import Leaf, in_whole_patches, object_weights
from fieldsense.features.sound_texture import SoundTexture
from fieldsense.features.voice import Voice
from fieldsense.media.signals import Audio, Picture

RATE = 16_000
TEXTURE = domain_named("targets").features["sound-texture"].extractor


def prepared(extractor):
    try:
        extractor.prepare()
    except UnavailableError as error:
        pytest.skip(f"the pretrained weights are not at hand: {error}")
    return extractor


def buzz(pitch_hz, seconds=1.0):
    times = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(0).normal(0, 0.01, len(times))
    return ((times * pitch_hz % 1 - 0.5) * np.sin(9 * times) ** 2 + noise).astype(np.float32)


def distance(first, second):
    return np.linalg.norm(first - second)


def test_whispers_input_equals_its_recipe_in_librosa():
    samples = buzz(140)
    mel = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    expected = librosa.power_to_db(mel[:, :-1], top_db=80) / 40 + 1
    assert_allclose(whisper.encoder_input(whisper.mel_powers(samples)), expected, atol=1e-3)


def test_a_tone_is_a_bright_line_at_its_mel_band():
    tone = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE) + np.random.default_rng(0).normal(0, 0.1, RATE)
    picture = SoundTexture().spectrogram_picture(tone)
    centres = librosa.mel_frequencies(170, fmin=20, fmax=7800)[1:-1]
    assert picture.shape == (168, 42)
    assert picture[::-1].mean(axis=1).argmax() == np.abs(centres - 1000).argmin()


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((160, 160), (168, 168)), ((300, 400, 3), (140, 196)), ((2000, 28, 3), (238, 112))],
)
def test_a_photo_keeps_its_shape_at_about_the_same_cost(shape, expected):
    assert in_whole_patches(Picture(np.zeros(shape, np.float32)), 12).shape == (*expected, 3)


def test_the_object_in_the_middle_takes_the_weight():
    inside = np.zeros((10, 14), bool)
    inside[3:7, 2:12] = True
    patches = np.eye(8)[inside.ravel().astype(int)] + np.random.default_rng(0).normal(0, 0.05, (140, 8))
    weights = object_weights(patches, 10, 14)
    assert weights.sum() == pytest.approx(1)
    assert weights[inside.ravel()].sum() > 0.99


@pytest.mark.parametrize("extractor", [Voice(), TEXTURE])
def test_real_sound_features_follow_the_sound_and_not_the_gain(extractor):
    def row(samples):
        return prepared(extractor).extract(Audio(samples, RATE))

    plain, other = row(buzz(140)), row(buzz(260))
    assert distance(row(buzz(140) / 300), plain) < 0.2 * distance(other, plain)
    assert_array_equal(row(buzz(140)), plain)
    for awkward in (buzz(140, extractor.shortest_s), np.zeros(RATE, np.float32), buzz(140) * 2**31):
        features = row(awkward)
        assert (features.shape, features.dtype) == (plain.shape, np.float32)
        assert np.isfinite(features).all()


def test_real_sound_texture_has_a_weight_for_each_feature():
    assert prepared(TEXTURE).extract(Audio(buzz(90), RATE)).shape == (1, len(TEXTURE.block_weights))


def test_real_voice_features_ignore_how_long_the_silence_is():
    def row(pitch_hz, silence_s):
        return prepared(Voice()).extract(Audio(np.pad(buzz(pitch_hz), silence_s * RATE), RATE))

    assert distance(row(140, 1), row(140, 2)) < 0.2 * distance(row(140, 1), row(260, 1))


def test_real_leaf_features_follow_the_outline_more_than_the_size_of_the_photo():
    def row(side, slimness):
        down, across = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
        inside = down**2 + (slimness * across) ** 2 < 0.6
        return prepared(Leaf()).extract(Picture(np.where(inside[..., None], np.float32([0.1, 0.4, 0.1]), 1)))

    assert distance(row(400, 3), row(900, 3)) < 0.5 * distance(row(400, 3), row(400, 1.2))
