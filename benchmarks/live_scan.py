"""Pipe sound into `fieldsense scan -`: the delay of each detection in real time, and memory over days."""

import argparse
import json
import struct
import subprocess
import sys
import threading
import time

import numpy as np
import psutil

from tests.synthetic import call

_PIECES_PER_S = 50


def started(model: str, rate: int) -> psutil.Popen:
    """A scan that reports every window, and has been sent the header that `arecord` writes."""
    command = [
        sys.executable,
        "-m",
        "fieldsense",
        "scan",
        model,
        "-",
        "--format",
        "jsonl",
        "--threshold",
        "0",
    ]
    scan = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    scan.stdin.write(b"RIFF\x24\0\0\x80WAVEfmt " + layout + b"data\0\0\0\x80")
    return scan


def whistles(seconds: int, rate: int) -> bytes:
    return (call(2900, seconds=seconds, rate=rate) * 32767).astype("<i2").tobytes()


def delays(model: str, rate: int, seconds: int) -> list[float]:
    """From the moment of each window's last sample to its first line, with sound sent at its own pace."""
    sound, step = whistles(seconds, rate), 2 * rate // _PIECES_PER_S
    scan, began = started(model, rate), time.monotonic()

    def send() -> None:
        for number, at in enumerate(range(0, len(sound), step), 1):
            time.sleep(max(0, began + number / _PIECES_PER_S - time.monotonic()))
            scan.stdin.write(sound[at : at + step])
            scan.stdin.flush()
        scan.stdin.close()

    threading.Thread(target=send).start()
    found: dict[float, float] = {}
    for line in scan.stdout:
        end = json.loads(line)["end"]
        found.setdefault(end, time.monotonic() - began - end)
    scan.wait()
    return list(found.values())


def memory(model: str, hours: int, rate: int = 48_000) -> tuple[list[float], float]:
    """Resident MiB after each hour (a minute of sound, and silence), and the last detection's end."""
    scan, sound, silence, last = started(model, rate), whistles(60, rate), bytes(120 * rate), [0.0]

    def receive() -> None:
        for line in scan.stdout:
            last[0] = json.loads(line)["end"]

    (reader := threading.Thread(target=receive)).start()
    sizes = []
    for _ in range(hours):
        scan.stdin.writelines([silence] * 59 + [sound])
        sizes.append(scan.memory_info().rss / 2**20)
    scan.stdin.close()
    reader.join()
    scan.wait()
    return sizes, last[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="birdsong")
    parser.add_argument("--rates", type=int, nargs="*", default=[8000, 48_000])
    parser.add_argument("--seconds", type=int, default=31, help="of real time, at each rate")
    parser.add_argument("--hours", type=int, default=72, help="sent as fast as the scan takes them")
    arguments = parser.parse_args()
    for rate in arguments.rates:
        found = delays(arguments.model, rate, arguments.seconds)
        print(f"{rate} Hz: {len(found)} windows, median {np.median(found):.2f} s, longest {max(found):.2f} s")
    if arguments.hours:
        sizes, last_s = memory(arguments.model, arguments.hours)
        print(f"{sizes[0]:.0f} MiB after an hour, {sizes[-1]:.0f} at the end and {max(sizes):.0f} at most")
        print(f"the last detection ends at {last_s / 3600:.4f} hours")


if __name__ == "__main__":
    main()
