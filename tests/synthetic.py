"""Small inputs that the tests make for themselves."""

import io

import av
import numpy as np
from PIL import Image

# Labels as users name folders: extra underscores, other scripts, commas.
PITCHES_HZ = {"wren_song_2": 900, "Mäusebussard": 1700, "画眉": 2900, "gull, young": 4400}
CODECS = {
    "wav": ("wav", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "ogg": ("ogg", "libopus"),
    "m4a": ("ipod", "aac"),
    "webm": ("webm", "libopus"),
}


def call(pitch_hz, seed=0, seconds=1.5, rate=48_000):
    """A warbling whistle in faint noise."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    frequency = pitch_hz * rng.uniform(0.96, 1.04) * (1 + 0.08 * np.sin(2 * np.pi * rng.uniform(5, 9) * time))
    pulses = np.sin(2 * np.pi * rng.uniform(2, 4) * time + rng.uniform(0, 1)) ** 2
    whistle = 0.3 * pulses * np.sin(2 * np.pi * np.cumsum(frequency) / rate)
    return (whistle + rng.normal(0, 0.002, len(time))).astype(np.float32)


def audio_bytes(samples, kind="wav", rate=48_000, codec=None):
    """`samples` is (n,) or (n, channels)."""
    container_format, usual_codec = CODECS[kind]
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[channels]
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container_format) as container:
        stream = container.add_stream(codec or usual_codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()


def seabed(label, seed=0, side=64):
    """An 8-bit speckled tile: "sand" is flat, "ripples" are stripes, and "rock" is blotched."""
    rng = np.random.default_rng(seed)
    if label == "ripples":
        relief = 1 + 0.5 * np.sin(np.arange(side) * rng.uniform(0.7, 0.9) + rng.uniform(0, 6))
    elif label == "rock":
        relief = np.kron(rng.uniform(0.3, 1.7, (side // 8, side // 8)), np.ones((8, 8)))
    else:
        relief = 1
    return np.clip(70 * relief * rng.gamma(40, 1 / 40, (side, side)), 0, 255).astype(np.uint8)


def leaf(label, seed=0, side=96):
    """A green ellipse on white, "upright" or "lying"."""
    rng = np.random.default_rng(seed)
    down, across = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j] + rng.normal(0, 0.04, (2, 1, 1))
    if label == "lying":
        down, across = across, down
    inside = (down / rng.uniform(0.7, 0.9)) ** 2 + (across / rng.uniform(0.2, 0.35)) ** 2 < 1
    pixels = np.where(inside[..., None], [40, 120, 50], [240, 240, 235]) + rng.normal(0, 4, (side, side, 3))
    return np.clip(pixels, 0, 255).astype(np.uint8)


def image_bytes(pixels, image_format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, image_format, **options)
    return buffer.getvalue()


def write_set(folder, labels, make, suffix, count=8):
    """A folder for each label, filled with `make(label, seed)`."""
    for index, label in enumerate(labels):
        (folder / label).mkdir(parents=True)
        for number in range(count):
            (folder / label / f"{number}.{suffix}").write_bytes(make(label, 1000 + 100 * index + number))
    return folder
