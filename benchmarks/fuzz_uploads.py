"""Small valid uploads of every format, and ways to damage them."""

import io
import json
import random
import re
import struct
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pillow_heif
import xlwt

from tests.sonar import UTM, mosaic, survey_line, write_tiff, xtf_bytes
from tests.synthetic import CODECS, audio_bytes, call, image_bytes, leaf, seabed

READING = {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28}
_EDGES = (0, 1, 0x7F, 0xFF, 0x7FFF, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_WORDS = (
    b"",
    b"-1",
    b"0",
    b"1e308",
    b"1e-320",
    b"9" * 400,
    b"NaN",
    b"null",
    b"true",
    b"[]",
    b'"\\ud800"',
    b"9999",
)


def recordings() -> dict[str, bytes]:
    clip = call(1700, seconds=0.7, rate=16_000)
    files = {kind: audio_bytes(clip, kind, 16_000) for kind in CODECS}
    files["float.wav"] = audio_bytes(clip, "wav", 16_000, "pcm_f32le")
    files["stereo-24.wav"] = audio_bytes(np.c_[clip, clip], "wav", 16_000, "pcm_s24le")
    return files


def pictures() -> dict[str, bytes]:
    pillow_heif.register_heif_opener()
    photo, tile = leaf("upright"), seabed("rock")
    files = {kind.lower(): image_bytes(photo, kind) for kind in ("JPEG", "PNG", "WEBP", "HEIF", "BMP", "GIF")}
    files["16.png"] = image_bytes(tile.astype(np.uint16) * 257)
    files["lzw.tif"] = image_bytes(tile, "TIFF", compression="tiff_lzw")
    tiled = {"tiled": True, "blockxsize": 32, "blockysize": 32, "compress": "deflate", "nodata": 0}
    with TemporaryDirectory() as folder:
        files["geo.tif"] = write_tiff(Path(folder, "a"), mosaic(side=32), **UTM, **tiled).read_bytes()
        files["double.tif"] = write_tiff(Path(folder, "b"), tile / 255, **UTM).read_bytes()
    return files


def pings() -> dict[str, bytes]:
    _, port, starboard = survey_line(70, 200)
    return {"xtf": xtf_bytes(list(zip(port, starboard, strict=True)))}


def tables(count: int = 40) -> dict[str, bytes]:
    header = ["time", "effluent_tp", "ph"]
    start, step = datetime(2026, 1, 13), timedelta(hours=1)
    rows = [[(start + row * step).isoformat(" "), 0.2 + row % 7 / 64, 7.25] for row in range(count)]
    text = "\n".join(",".join(map(str, row)) for row in [header, *rows])
    new_book, old_book = openpyxl.Workbook(), xlwt.Workbook()
    new_sheet, old_sheet = new_book.active, old_book.add_sheet("Outlet")
    for number, row in enumerate([header, *rows]):
        new_sheet.append([start + (number - 1) * step, *row[1:]] if number else row)
        for column, cell in enumerate(row):
            old_sheet.write(number, column, cell)
    new_book.save(xlsx := io.BytesIO())
    old_book.save(xls := io.BytesIO())
    return {
        "reading.json": json.dumps(READING).encode(),
        "history.json": json.dumps(
            {"readings": [dict(zip(header, row, strict=True)) for row in rows]}
        ).encode(),
        "csv": text.encode(),
        "utf-16.tsv": text.replace(",", "\t").replace(".", ",").encode("utf-16"),
        "xlsx": xlsx.getvalue(),
        "xls": xls.getvalue(),
    }


def damaged(content: bytes, rng: random.Random) -> bytes:
    """One to three faults, half of them near the start, where headers are."""
    if content.startswith(b"PK\3\4") and rng.random() < 0.7:
        return _damaged_inside(content, rng)
    data = bytearray(content)
    while data == content:
        for _ in range(rng.randint(1, 3)):
            if data:
                _damage(data, rng)
    return bytes(data)


def _damage(data: bytearray, rng: random.Random) -> None:
    at = rng.randrange(min(len(data), rng.choice((64, 400, len(data), len(data)))))
    span = rng.choice((1, 4, 30, 500))
    match rng.randrange(8):
        case 0:
            del data[rng.choice((at, rng.randrange(len(data)))) :]
        case 1:
            del data[at : at + span]
        case 2:
            data[at:at] = data[at : at + span]
        case 3:
            data[at : at + span] = rng.randbytes(span)
        case 4:
            data[at : at + 4] = struct.pack(rng.choice(("<I", ">I")), rng.choice(_EDGES))
        case 5 if number := re.compile(rb"\d+(\.\d+)?").search(data, at):
            data[number.start() : number.end()] = rng.choice(_WORDS)
        case _:
            data[at] ^= 1 << rng.randrange(8)


def _damaged_inside(content: bytes, rng: random.Random) -> bytes:
    """With right checksums, so that the damage reaches the workbook's reader."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        victim = rng.choice([name for name in source.namelist() if re.search("sheet|workbook|styles", name)])
        for name in source.namelist():
            copy.writestr(name, damaged(source.read(name), rng) if name == victim else source.read(name))
    return file.getvalue()
