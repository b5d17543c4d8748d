"""Long recordings with calls at known times."""

import io
import struct
import wave

import numpy as np

from tests.synthetic import PITCHES_HZ, call

RATE = 16_000
WREN, BUZZARD, THRUSH, GULL = PITCHES_HZ


def soundscape(seconds, calls=(), seed=0):
    """Faint noise. Each of `calls` is (start, end, label)."""
    samples = np.random.default_rng(seed).normal(0, 0.002, round(seconds * RATE)).astype(np.float32)
    for number, (start, end, label) in enumerate(calls):
        sound = call(PITCHES_HZ[label], 100 * seed + number, end - start, RATE)
        samples[round(start * RATE) :][: len(sound)] = sound
    return samples


def wav(samples, **chunks):
    """`samples` is (n,) or (n, channels). Chunks follow the sound, as a recorder's metadata does."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((samples.size // max(1, len(samples)) or 1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    body = buffer.getvalue()[8:] + b"".join(chunk(kind, content) for kind, content in chunks.items())
    return b"RIFF" + struct.pack("<I", len(body)) + body


def chunk(kind, content):
    return kind.encode() + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def commented(samples, comment):
    return wav(samples, LIST=b"INFO" + chunk("ICMT", comment.encode() + b"\0"))


def write(path, seconds, calls=(), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav(soundscape(seconds, calls, seed)))
    return path


def events(reply):
    return [(each["start"], each["end"], each["label"]) for each in reply["detections"]]
