"""Altered copies of machines' sounds and of speech, as another place and microphone would give them."""

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.augment.audio import (
    add_noise,
    change_speed,
    gusts,
    low_pass,
    mix,
    pass_by,
    quantise,
    random_eq,
    reverberate,
    set_below,
    through_air,
    through_codec,
)
from fieldsense.media.signals import Audio


def machine_copies(audio: Audio, rng: np.random.Generator) -> list[Audio]:
    """A slower and a faster one, one that passes far off, and one in wind. None outlasts the original."""
    slower, faster, passing, windy = (
        change_speed(audio, factor=rng.uniform(*bounds))
        for bounds in ((0.75, 0.92), (1.08, 1.33), (0.9, 1.1), (0.9, 1.1))
    )
    passing = pass_by(
        passing,
        speed_m_s=rng.uniform(8, 40),
        nearest_m=rng.uniform(15, 100),
        nearest_at_s=rng.uniform(0, passing.duration_s),
    )
    passing = through_air(passing, metres=rng.uniform(50, 600))
    passing = reverberate(passing, rng, decay_s=rng.uniform(0.2, 1.2), direct_db=rng.uniform(0, 12))
    passing = add_noise(passing, rng, snr_db=rng.uniform(10, 30), exponent=rng.uniform(0.5, 2))
    windy = mix(windy, gusts(len(windy.samples), audio.rate, rng), snr_db=rng.uniform(3, 18))
    return [_by_any_recorder(copy, len(audio.samples), rng) for copy in (slower, faster, passing, windy)]


def _by_any_recorder(audio: Audio, longest: int, rng: np.random.Generator) -> Audio:
    """Microphone, bandwidth, codec and length are drawn alike for every class, and so tell no label."""
    if rng.random() < 0.5:
        longest = min(longest, round(audio.rate * rng.uniform(1.5, 4)))
    audio = random_eq(_loud_part(audio, longest, rng), rng, most_db=8)
    if (draw := rng.random()) < 0.2:
        audio = quantise(audio, steps=rng.uniform(30, 127))
    elif draw < 0.4:
        codec = str(rng.choice(["libopus", "libmp3lame"]))
        audio = through_codec(audio, codec=codec, bit_rate=int(rng.choice([24_000, 32_000])))
    if rng.random() < 0.4:
        audio = low_pass(audio, cutoff_hz=rng.choice([4000, rng.uniform(3400, 7500)]))
    return Audio(audio.samples[:longest], audio.rate)


def _loud_part(audio: Audio, length: int, rng: np.random.Generator) -> Audio:
    """Any stretch with at least half the energy of the loudest, so that a single shot is not cut away."""
    length = min(length, len(audio.samples))
    totals = np.cumsum(np.square(np.append(0, audio.samples)))
    energies = totals[length:] - totals[:-length]
    start = rng.choice(np.flatnonzero(energies >= energies.max() / 2))
    return Audio(audio.samples[start : start + length], audio.rate)


def throughout(audio: Audio, background: Audio, rng: np.random.Generator) -> Audio:
    return Audio(audio.samples + _beneath(audio, background, rng), audio.rate)


def coming_or_going(audio: Audio, background: Audio, rng: np.random.Generator) -> Audio:
    """For only the start or the end of the background, as a scan's window catches it."""
    length = len(audio.samples)
    heard = int(length * rng.uniform(0.45, 0.8))
    taken, placed = rng.integers(length - heard + 1), rng.choice([0, length - heard])
    samples = _beneath(audio, background, rng)
    samples[placed : placed + heard] += audio.samples[taken : taken + heard]
    return Audio(samples, audio.rate)


def _beneath(audio: Audio, background: Audio, rng: np.random.Generator) -> Floats:
    """The background from a random moment on, as long as the sound and 3 to 20 dB below it."""
    moments = np.arange(len(audio.samples)) - rng.integers(len(background.samples))
    return set_below(background.samples[moments % len(background.samples)], audio, snr_db=rng.uniform(3, 20))


def speech_copies(audio: Audio, rng: np.random.Generator) -> list[Audio]:
    """A lower and a higher voice. One of them stays in the studio, and one is in a noisy room."""
    factors = rng.permutation([rng.uniform(0.87, 0.96), rng.uniform(1.04, 1.15)])
    clean, rough = (random_eq(change_speed(audio, factor=factor), rng) for factor in factors)
    if rng.random() < 0.6:
        rough = reverberate(rough, rng, decay_s=rng.uniform(0.15, 0.7), direct_db=rng.uniform(0, 12))
    rough = add_noise(rough, rng, snr_db=rng.uniform(8, 30), exponent=rng.uniform(0, 2))
    return [_perhaps_narrowed(clean, rng), _perhaps_narrowed(rough, rng)]


def _perhaps_narrowed(audio: Audio, rng: np.random.Generator) -> Audio:
    return low_pass(audio, cutoff_hz=rng.uniform(3400, 7000)) if rng.random() < 0.3 else audio
