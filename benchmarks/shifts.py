"""A user's next file: test signals as another device, codec or place would deliver them.

None of this shares code with the alterations that training uses.
"""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from PIL import Image, ImageFilter
from scipy import signal

from fieldsense.arrays import Floats
from fieldsense.media.audio.decoding import read_audio

Shift: TypeAlias = Callable[[Path, np.random.Generator], bytes]
RATE = 32_000


def encoded(
    samples: Floats, container: str = "wav", codec: str = "pcm_s16le", rate: int = RATE, bits_per_s: int = 0
) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as output:
        stream: Any = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bits_per_s)
        level = samples / max(1.0, float(np.abs(samples).max()))
        frame = av.AudioFrame.from_ndarray(level.astype(np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return buffer.getvalue()


def saved(image: Image.Image, image_format: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def audio_shifts(backgrounds: Sequence[Path], *, long_s: float) -> dict[str, Shift]:
    def over_background(path: Path, rng: np.random.Generator, seconds: float, snr_db: float) -> bytes:
        sound = _sound(path)
        other = _sound(backgrounds[rng.integers(len(backgrounds))])
        # Forwards and backwards in turn, so that the loop has no clicks.
        mix = np.resize(np.concatenate([other, other[::-1]]), max(len(sound), round(seconds * RATE)))
        mix *= sound.std() / (other.std() + 1e-9) / 10 ** (snr_db / 20)
        start = rng.integers(len(mix) - len(sound) + 1)
        mix[start : start + len(sound)] += sound
        return encoded(mix)

    cheap_microphone = signal.butter(1, (400, 5000), "bandpass", fs=RATE, output="sos")
    return {
        "20 dB quieter": lambda path, rng: encoded(_sound(path) / 10),
        "MP3, 48 kbit/s": lambda path, rng: encoded(_sound(path), "mp3", "libmp3lame", bits_per_s=48_000),
        "Opus, 24 kbit/s": lambda path, rng: encoded(_sound(path), "webm", "libopus", 48_000, 24_000),
        "microphone of 400 Hz to 5 kHz": lambda path, rng: encoded(
            signal.sosfilt(cheap_microphone, _sound(path))
        ),
        "real background 15 dB below": lambda path, rng: over_background(path, rng, 0, 15),
        "sampled at 16 kHz": lambda path, rng: encoded(_sound(path), rate=16_000),
        "once in a long stretch of that background": lambda path, rng: over_background(path, rng, long_s, 15),
    }


def _sound(path: Path) -> Floats:
    return read_audio(path, rate=RATE).samples


def _grey(path: Path) -> Floats:
    return np.asarray(Image.open(path).convert("L"), np.float32)


def _gain(factor: float) -> Shift:
    return lambda path, rng: saved(
        Image.fromarray(np.clip(np.rint(_grey(path) * factor), 0, 255).astype(np.uint8))
    )


SONAR_SHIFTS: dict[str, Shift] = {
    **{f"gain {factor}": _gain(factor) for factor in (0.5, 0.8, 1.2, 2)},
    "16-bit": lambda path, rng: saved(Image.fromarray((_grey(path) * 100).astype(np.uint16))),
    "float": lambda path, rng: saved(Image.fromarray(_grey(path) / 17), "TIFF"),
    "JPEG, quality 75": lambda path, rng: saved(Image.open(path), "JPEG", quality=75),
    "64-pixel crop": lambda path, rng: saved(Image.open(path).crop((68, 68, 132, 132))),
}
PHOTO_SHIFTS: dict[str, Shift] = {
    "JPEG, quality 40": lambda path, rng: saved(Image.open(path), "JPEG", quality=40),
    "half as bright": lambda path, rng: saved(Image.open(path).point(lambda value: value // 2)),
    "out of focus": lambda path, rng: saved(Image.open(path).filter(ImageFilter.GaussianBlur(1.2))),
    "turned a quarter": lambda path, rng: saved(Image.open(path).transpose(Image.Transpose.ROTATE_90)),
    "enlarged to 12 megapixels": lambda path, rng: saved(
        Image.open(path).resize((3464, 3464), Image.Resampling.BILINEAR), "JPEG", quality=85
    ),
}


def noise_recording(rng: np.random.Generator) -> bytes:
    """White to brown noise, at any level."""
    spectrum = np.fft.rfft(rng.normal(size=5 * RATE))
    samples = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** rng.uniform(0, 1))
    return encoded(samples / samples.std() * 10 ** rng.uniform(-2.5, -0.8))


def noise_picture(rng: np.random.Generator) -> bytes:
    shape = (200, 200) if rng.random() < 0.5 else (200, 200, 3)
    values = rng.uniform(0, 256, shape) if rng.random() < 0.5 else rng.normal(128, rng.uniform(5, 50), shape)
    return saved(Image.fromarray(np.clip(values, 0, 255).astype(np.uint8)))
