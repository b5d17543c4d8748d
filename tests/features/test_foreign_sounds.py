import numpy as np

from fieldsense.features.augment.foreign_sounds import foreign_sounds


def test_sounds_are_audible_distinct_and_at_the_asked_rate():
    sounds = foreign_sounds(8000, np.random.default_rng(0))
    samples = np.array([sound.samples for sound in sounds])
    assert {sound.rate for sound in sounds} == {8000}
    assert samples.shape == (320, 40_000)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(np.sqrt(np.mean(samples**2, axis=1)), 0.05, rtol=1e-3)
    assert len(np.unique(samples[:, :100], axis=0)) == 320
