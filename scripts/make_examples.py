"""Write small made-up inputs to try fieldsense on: `python scripts/make_examples.py [FOLDER]`.

It needs only the standard library, so it works before anything is installed.
"""

import argparse
import math
import random
import struct
import wave
import zlib
from datetime import date, timedelta
from pathlib import Path

RATE = 22_050
SIDE = 200
CALLS_HZ = {"rising": (2000, 4000), "falling": (4500, 2500), "flat": (3200, 3200)}


def main(folder: Path) -> None:
    rng = random.Random(0)
    for label, sweep in CALLS_HZ.items():
        (folder / "calls" / label).mkdir(parents=True, exist_ok=True)
        for number in range(10):
            write_wav(folder / "calls" / label / f"{number}.wav", song(rng, *sweep))
    write_wav(folder / "call.wav", song(rng, *CALLS_HZ["rising"]))
    rising, falling = song(rng, *CALLS_HZ["rising"]), song(rng, *CALLS_HZ["falling"])
    write_wav(folder / "morning.wav", [*hush(rng, 11), *rising, *hush(rng, 17), *falling, *hush(rng, 6)])
    write_png(folder / "seabed.png", seabed(rng))
    (folder / "plant.csv").write_text(plant_log(rng))
    print(f"wrote {folder}")


def hush(rng: random.Random, seconds: float) -> list[float]:
    return [rng.gauss(0, 0.003) for _ in range(round(seconds * RATE))]


def song(rng: random.Random, from_hz: float, to_hz: float) -> list[float]:
    """Three seconds of repeated whistles."""
    samples = hush(rng, 3)
    pitch, length = rng.uniform(0.92, 1.08), round(rng.uniform(0.15, 0.25) * RATE)
    for start in range(length, len(samples) - length, 2 * length):
        phase = 0.0
        for step in range(length):
            phase += math.tau * pitch * (from_hz + (to_hz - from_hz) * step / length) / RATE
            samples[start + step] += 0.3 * math.sin(math.pi * step / length) * math.sin(phase)
    return samples


def seabed(rng: random.Random) -> list[bytes]:
    """Rows of a sonar-like tile: lumpy relief under speckle."""
    waves = [(rng.gauss(0, 0.3), rng.gauss(0, 0.2), rng.uniform(0, math.tau)) for _ in range(60)]
    grain = [[rng.gauss(0, 1) for _ in range(SIDE + 1)] for _ in range(SIDE + 1)]

    def grey(x: int, y: int) -> int:
        relief = sum(math.sin(across * x + down * y + phase) for across, down, phase in waves)
        speckle = grain[y][x] + 0.4 * (grain[y][x + 1] + grain[y + 1][x])
        return round(50 + 0.5 * relief + 2.5 * speckle)

    return [bytes(grey(x, y) for x in range(SIDE)) for y in range(SIDE)]


def plant_log(rng: random.Random) -> str:
    lines, phosphorus, ammonia = ["Date,Effluent TP (mg/L),Effluent NH3-N (mg/L)"], 0.0, 0.0
    for day in range(90):
        phosphorus, ammonia = 0.9 * phosphorus + rng.gauss(0, 0.08), 0.85 * ammonia + rng.gauss(0, 0.15)
        tp, nh3 = 0.33 * math.exp(phosphorus + rng.gauss(0, 0.1)), math.exp(ammonia + rng.gauss(0, 0.2))
        lines.append(f"{date(2026, 1, 1) + timedelta(day)},{tp:.2f},{nh3:.2f}")
    return "\n".join(lines) + "\n"


def write_wav(path: Path, samples: list[float]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(struct.pack(f"={len(samples)}h", *(round(32767 * each) for each in samples)))


def write_png(path: Path, rows: list[bytes]) -> None:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">II5B", len(rows[0]), len(rows), 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, nargs="?", default="examples")
    main(parser.parse_args().out)
