"""Mosaics, pings and XTF files that the tests make for themselves."""

import struct

import numpy as np
import rasterio
from affine import Affine

from tests.synthetic import seabed

UTM = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 6_000_000)}
LAYOUT = (("sand", "sand", "rock", "ripples"), ("rock", "ripples", "ripples", "sand"))


def mosaic(layout=LAYOUT, seed=0, side=64):
    return np.block(
        [
            [seabed(label, seed + 10 * r + c, side) for c, label in enumerate(row)]
            for r, row in enumerate(layout)
        ]
    )


def write_tiff(path, pixels, colours=None, **profile):
    """`pixels` is (height, width) or (bands, height, width)."""
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    shape = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2]}
    with rasterio.open(path, "w", driver="GTiff", dtype=bands.dtype, **shape, **profile) as out:
        if colours:
            out.write_colormap(1, colours)
        out.write(bands)
    return path


def echoes(altitudes, samples=400, seed=0, bed=lambda ground: 1):
    """One side over a flat bed, near to far: the pulse, dark water, then speckle that fades with range."""
    slant = np.arange(samples, dtype=float)
    heights = np.asarray(altitudes, float)[:, None]
    ground = np.sqrt(np.maximum(slant**2 - heights**2, 0))
    level = np.where(slant >= heights, 8000 * bed(ground) * np.exp(-2 * slant / samples), 100)
    level[:, 1:4] = 20_000
    return (level * np.random.default_rng(seed).gamma(8, 1 / 8, level.shape)).astype(np.float32)


def xtf_bytes(pings, sides=(1, 2), range_m=40.0, weights=None, knots=4.0):
    """Ten pings a second, packed by the format's byte offsets. A ping is a list of channels' samples."""
    header = bytearray(1024 if len(sides) <= 6 else 2048)
    header[:2] = 0x7B, 1
    struct.pack_into("<H", header, 166, len(sides))
    for number, side in enumerate(sides):
        struct.pack_into("<BBHHH", header, 256 + 128 * number, side, number, 1, 1, 2)
    packets = []
    for index, channels in enumerate(pings):
        packet = bytearray(256)
        struct.pack_into(
            "<HBBBBBB", packet, 14, 2024, 5, 1, 12, index // 600, index // 10 % 60, index % 10 * 10
        )
        struct.pack_into("<f", packet, 152, knots)
        for number, samples in enumerate(channels):
            head = bytearray(64)
            struct.pack_into("<HHf", head, 0, number, 0, np.broadcast_to(range_m, len(pings))[index])
            struct.pack_into("<I", head, 42, len(samples))
            struct.pack_into("<h", head, 58, 0 if weights is None else weights[index])
            packet += head + np.asarray(samples).astype("<u2").tobytes()
        struct.pack_into("<HBBH4xI", packet, 0, 0xFACE, 0, 0, len(channels), len(packet))
        packets.append(packet)
    return bytes(header) + b"".join(packets)


def survey_line(count=130, samples=400):
    """Altitudes, and 16-bit port and starboard echoes from near to far."""
    altitudes = np.linspace(60, 90, count)
    return altitudes, *(echoes(altitudes, samples, seed).astype(np.uint16) for seed in (1, 2))
