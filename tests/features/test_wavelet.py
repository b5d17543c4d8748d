import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fieldsense.features.wavelet import WaveletEnergies, band_energies
from fieldsense.media.signals import Audio


def tone(hertz):
    return Audio(np.sin(2 * np.pi * hertz * np.arange(20_000) / 5000).astype(np.float32), 5000)


@given(st.integers(1, 6000))
def test_band_energies_sum_to_the_signals_at_any_length(length):
    samples = np.random.default_rng(length).normal(size=length)
    assert_allclose(band_energies(samples, wavelet="db5", levels=10).sum(), samples @ samples)


@pytest.mark.parametrize("level", range(1, 11))
def test_a_tone_falls_in_its_own_octave(level):
    (shares,) = WaveletEnergies().extract(tone(0.7 * 5000 / 2**level))
    assert shares.argmax() == 11 - level
    assert shares.sum() == pytest.approx(1)


def test_logarithms_are_of_the_same_shares():
    logs = WaveletEnergies(logarithmic=True).extract(tone(100))
    assert_allclose(10**logs, WaveletEnergies().extract(tone(100)), atol=1e-6)


def test_silence_gives_no_rows():
    assert WaveletEnergies().extract(tone(0)).shape == (0, 11)
