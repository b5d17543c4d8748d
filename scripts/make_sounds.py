"""Simulate machines and shots for `targets`: `python scripts/make_sounds.py DATA/vehicles-synthetic`.

Each class of real recordings comes from one or two collections, so a model can tell them apart by their
microphones. These sounds share only the physics of their class: a firing rate, blade harmonics, a blast.
"""

import argparse
import csv
import wave
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.features.augment.audio import (
    add_noise,
    coloured_noise,
    pass_by,
    random_eq,
    reverberate,
    rms,
    wander,
)
from fieldsense.media.signals import Audio

Rng: TypeAlias = np.random.Generator

RATE = 16_000
LENGTH = 5 * RATE
TIME = np.arange(LENGTH) / RATE
HERTZ = np.fft.rfftfreq(LENGTH, 1 / RATE) + 1


def unit(samples: Floats) -> Floats:
    return samples / (rms(samples) or 1)


def noise(rng: Rng, least: float, most: float) -> Floats:
    """With a slope between these two exponents."""
    return coloured_noise(LENGTH, RATE, rng, exponent=rng.uniform(least, most)).samples


def band(samples: Floats, centre_hz: float, sharpness: float = 1) -> Floats:
    return unit(np.fft.irfft(np.fft.rfft(samples) / (1 + (sharpness * np.log2(HERTZ / centre_hz)) ** 2)))


def turns(rng: Rng, hertz: float, drift: float, knots: int = 5) -> Floats:
    """The revolutions so far of something whose speed drifts."""
    return np.cumsum(hertz * np.exp(drift * wander(LENGTH, knots, rng)) / RATE)


def harmonics(rng: Rng, revolutions: Floats, count: int, slope: float) -> Floats:
    orders = np.arange(1, count + 1)[:, None]
    phases = orders * np.linspace(0, 1, 2048, endpoint=False) + rng.random(orders.shape)
    period = (np.sin(2 * np.pi * phases) * orders**-slope * rng.lognormal(0, 0.5, orders.shape)).sum(axis=0)
    return unit(period[(revolutions % 1 * len(period)).astype(int)])


def impulses(rng: Rng, starts_s: list[float] | Floats, shape: Floats) -> Floats:
    """An envelope with `shape` at each of these times, at uneven strengths."""
    hits = np.zeros(LENGTH)
    starts = [round(start * RATE) for start in starts_s if start < TIME[-1]]
    hits[starts] = rng.lognormal(0, 0.25, len(starts))
    return np.abs(np.fft.irfft(np.fft.rfft(hits, 2 * LENGTH) * np.fft.rfft(shape, 2 * LENGTH))[:LENGTH])


def gunfire(rng: Rng) -> Floats:
    """Single shots and bursts, each a blast and its echo."""
    echo = rng.uniform(0.03, 0.3) * np.exp(-TIME / rng.uniform(0.05, 0.4))
    blast = np.exp(-TIME / rng.uniform(0.004, 0.03)) + echo
    gap, shots = rng.uniform(0.07, 0.2), [rng.uniform(0.1, 1)]
    while shots[-1] < TIME[-1]:
        shots += [shots[-1] + gap * (shot + 1) for shot in range(rng.choice([0, 0, 2, 4, 7]))]
        shots.append(shots[-1] + rng.uniform(0.5, 4))
    return np.sqrt(impulses(rng, shots, blast**2)) * band(noise(rng, 0, 1), 10 ** rng.uniform(2, 3.1), 0.7)


def engine(rng: Rng) -> Floats:
    """Cylinders that fire unevenly."""
    cylinders = rng.choice([2, 4, 4, 6])
    firings = cylinders * turns(rng, 10 ** rng.uniform(0.75, 1.35), rng.choice([0.005, 0.02, 0.15]), 4)
    strengths = rng.lognormal(0, 0.25, cylinders)[firings.astype(int) % cylinders]
    pulses = strengths * np.exp(-rng.uniform(2, 7) * (firings % 1))
    knock = 10 ** rng.uniform(-0.9, 0) * unit(pulses * band(noise(rng, 0, 1), 10 ** rng.uniform(2.7, 3.4)))
    return unit(unit(pulses - pulses.mean()) + knock + 0.4 * noise(rng, 1, 2))


def road_vehicle(rng: Rng) -> Floats:
    """An engine and the roar of tyres, a few metres off. The faster it goes, the more the tyres count."""
    speed = rng.uniform(2, 22)
    tyres = band(noise(rng, 0, 1), rng.uniform(700, 1200), rng.uniform(0.7, 1.5))
    sound = engine(rng) + speed / 8 * rng.lognormal(0, 0.5) * tyres + rng.uniform(0.2, 1) * noise(rng, 1, 2)
    audio = Audio(np.append(sound, sound[::-1]).astype(np.float32), RATE)
    passed = pass_by(audio, speed_m_s=speed, nearest_m=rng.uniform(4, 25), nearest_at_s=rng.uniform(1, 4))
    return passed.samples[:LENGTH]


def appliance(rng: Rng) -> Floats:
    """One small, fast motor and its rush of air, as in a vacuum cleaner or a saw. It is background."""
    motor = turns(rng, hertz := 10 ** rng.uniform(2, 2.8), rng.choice([0.002, 0.02, 0.2]), 6)
    air = band(noise(rng, 0, 1), 10 ** rng.uniform(2.8, 3.6), 0.6)
    return np.asarray(air + 10 ** rng.uniform(-0.8, 0.5) * harmonics(rng, motor, int(5000 / hertz), 0.6))


def drone(rng: Rng) -> Floats:
    """Four rotors at nearly one speed."""
    hertz, drift = 10 ** rng.uniform(2.1, 2.65), rng.uniform(0.005, 0.05)
    sound = 10 ** rng.uniform(-0.5, 0.3) * noise(rng, 0, 1.5)
    for _ in range(4):
        rotor = turns(rng, hertz * rng.uniform(0.93, 1.07), drift, int(rng.integers(5, 40)))
        sound += harmonics(rng, rotor, int(6500 / hertz), rng.uniform(0.4, 1.1))
    return np.asarray(sound)


def helicopter(rng: Rng) -> Floats:
    """The slap of the main rotor, the buzz of the tail rotor and the whine of a turbine."""
    slap = np.exp(-rng.uniform(3, 14) * (turns(rng, rng.uniform(10, 28), 0.005) % 1))
    wash = unit((slap + rng.uniform(0.05, 0.4)) * noise(rng, 1, 2))
    tail = rng.uniform(0, 0.6) * harmonics(rng, turns(rng, rng.uniform(55, 130), 0.005), 12, 0.8)
    turbine = rng.uniform(0, 0.06) * np.sin(2 * np.pi * turns(rng, rng.uniform(3000, 7000), 0.002))
    return np.asarray(rng.uniform(0.2, 1) * unit(slap - slap.mean()) + wash + tail + turbine)


def train(rng: Rng) -> Floats:
    """Rolling wheels, pairs of axles over a joint, and the whine of traction motors."""
    car_s, axle = rng.uniform(0.6, 2), rng.uniform(0.08, 0.16)
    joints = car_s * (rng.random() + np.arange(9)[:, None] + [0, axle, 0.35, 0.35 + axle]).ravel()
    clatter = unit(impulses(rng, joints, np.exp(-TIME / rng.uniform(0.02, 0.08))) * noise(rng, 1, 2))
    whine = harmonics(rng, turns(rng, rng.uniform(300, 1200), 0.06, 2), 4, 0.7)
    rolling = band(noise(rng, 0.5, 1.5), rng.uniform(250, 900), 0.8)
    sound = rolling + rng.uniform(0, 1.2) * clatter + rng.uniform(0, 0.4) * whine
    return np.asarray(sound * np.exp(0.4 * wander(LENGTH, 3, rng)))


SOUNDS: tuple[tuple[str, Callable[[Rng], Floats], int], ...] = (
    ("gunfire", gunfire, 30),
    ("engine", engine, 20),
    ("engine", road_vehicle, 40),
    ("drone", drone, 24),
    ("helicopter", helicopter, 24),
    ("train", train, 24),
    ("background", appliance, 24),
)


def recorded(samples: Floats, rng: Rng) -> Floats:
    """Through some microphone in some place."""
    audio = random_eq(Audio(samples.astype(np.float32), RATE), rng, most_db=8)
    if rng.random() < 0.4:
        audio = reverberate(audio, rng, decay_s=rng.uniform(0.1, 1), direct_db=rng.uniform(3, 15))
    return add_noise(audio, rng, snr_db=rng.uniform(10, 50), exponent=rng.uniform(0.5, 2)).samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    rows = [("path", "label", "group")]
    for label, make, count in SOUNDS:
        for number in range(count):
            samples, name = recorded(make(rng), rng), f"{make.__name__}-{number:02}.wav"
            with wave.open(str(out / name), "wb") as clip:
                clip.setparams((1, 2, RATE, 0, "NONE", ""))
                clip.writeframes((samples * (30_000 / np.abs(samples).max())).astype("<i2").tobytes())
            rows.append((name, label, name))
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as manifest:
        csv.writer(manifest).writerows(rows)


if __name__ == "__main__":
    main()
