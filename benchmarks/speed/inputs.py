"""Made-up files of any size. Those that are slow to make are kept in the cache folder."""

import csv
import io
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
from PIL import Image
from scipy.signal import lfilter

from benchmarks.speed.environments import FOLDER
from fieldsense.arrays import Floats, Integers
from fieldsense.storage import replacing
from tests import synthetic

SEDIMENTS = ("sand", "ripples", "rock")
SENSORS = {"do": 2.1, "ph": 7.2, "influent_cod": 310.0, "influent_tp": 4.2, "influent_nh3": 28.0}


def kept(name: str, make: Callable[[], bytes]) -> Path:
    path = FOLDER / "inputs" / name
    if not path.exists():
        with replacing(path, durable=False) as temporary:
            temporary.write_bytes(make())
    return path


def bird(kind: int, seed: int, seconds: float, *, rate: int = 44_100, suffix: str = "wav") -> bytes:
    """A whistle in enough noise that every frame counts, as outdoors."""
    whistle = synthetic.call(900 * 1.05**kind, seed, seconds, rate)
    noise = np.random.default_rng(seed).standard_normal(len(whistle), np.float32)
    return synthetic.audio_bytes(whistle + 0.02 * noise, suffix, rate)


def engine(kind: int, seed: int, seconds: float, rate: int = 44_100) -> bytes:
    rng = np.random.default_rng(seed)
    phase = 2 * np.pi * 25 * 2**kind * rng.uniform(0.9, 1.1) * np.arange(round(seconds * rate)) / rate
    hum = sum(np.sin(harmonic * phase) / harmonic for harmonic in (1, 2, 3))
    return synthetic.audio_bytes(0.2 * hum + rng.normal(0, 0.1, len(phase)), "wav", rate)


def speech(kind: int, seed: int, seconds: float, rate: int = 48_000) -> bytes:
    """Syllables of one vowel with no pause at either end, so that nothing can be trimmed."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitch = 90 * 1.25**kind * rng.uniform(0.98, 1.02) * (1 + 0.1 * np.sin(5 * time + rng.uniform(0, 6)))
    sound = np.cumsum(pitch) / rate % 1 - 0.5
    radius = np.exp(-np.pi * 90 / rate)
    for hertz in (530, 1840, 2480):
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / rate), radius**2], sound)
    sound *= 0.5 / np.abs(sound).max() * (0.05 + np.sin(rng.uniform(8, 12) * time) ** 2)
    return synthetic.audio_bytes(sound + rng.normal(0, 1e-3, len(time)), "wav", rate)


def seabed(kind: int, seed: int, side: int) -> bytes:
    return synthetic.image_bytes(synthetic.seabed(SEDIMENTS[kind], seed, side), compress_level=1)


def photo(kind: int, seed: int, width: int) -> bytes:
    """A 4:3 JPEG of a leaf at an angle that goes with its kind, with a camera's grain."""
    leaf = Image.fromarray(synthetic.leaf("upright", seed)).rotate(22 * kind, fillcolor=(240, 240, 235))
    pixels = np.asarray(leaf.resize((width, width * 3 // 4)), np.int16)
    pixels = pixels + np.random.default_rng(seed).integers(-8, 9, (*pixels.shape[:2], 1), np.int16)
    return synthetic.image_bytes(pixels.clip(0, 255).astype(np.uint8), "JPEG", quality=90)


def plant_csv(count: int) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(_plant_rows(count))
    return text.getvalue().encode()


def plant_workbook(count: int) -> bytes:
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in _plant_rows(count):
        sheet.append(row)
    book.save(content)
    return content.getvalue()


def _plant_rows(count: int) -> Iterator[list[object]]:
    """A heading, and a reading every ten minutes."""
    drift = lfilter([0.01], [1, -0.98], np.random.default_rng(count).normal(size=(7, count))).T
    drift[:, 5:] += drift[:, 3:5]
    yield ["time", *SENSORS, "effluent_tp", "effluent_nh3"]
    for index, row in enumerate((np.exp(drift) * [*SENSORS.values(), 0.2, 0.9]).round(3).tolist()):
        yield [datetime(2015, 1, 1) + timedelta(minutes=10 * index), *row]


def labelled_rows(count: int, features: int = 24, classes: int = 10) -> tuple[Floats, Integers]:
    """Standardised rows whose classes overlap, in three clusters each."""
    rng = np.random.default_rng(count)
    clusters = rng.integers(3 * classes, size=count)
    rows = rng.normal(0, 0.7, (3 * classes, features))[clusters] + rng.normal(size=(count, features))
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), clusters % classes
