"""Mosaics, pings and XTF files that the tests make for themselves."""

import struct

import numpy as np
import rasterio
from affine import Affine
from rasterio import warp

from tests.synthetic import seabed

UTM = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 6_000_000)}
PING_FIELDS = {
    "number": ("<I", 28),
    "ship_y": ("<d", 128),
    "ship_x": ("<d", 136),
    "knots": ("<f", 152),
    "sensor_y": ("<d", 160),
    "sensor_x": ("<d", 168),
    "cable": ("<H", 182),
    "layback": ("<f", 184),
    "depth": ("<f", 192),
    "heading": ("<f", 212),
}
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


def xtf_bytes(pings, sides=(1, 2), range_m=40.0, weights=None, knots=4.0, logged=None, units=3, unipolar=1):
    """Ten pings a second, packed by the format's byte offsets. A ping is a list of channels' samples.

    A channel that is None is left out. `logged` gives fields of `PING_FIELDS`, with a value for each ping.
    """
    header = bytearray(1024 if len(sides) <= 6 else 2048)
    header[:2] = 0x7B, 1
    struct.pack_into("<HH", header, 164, units, sum(side is not None for side in sides))
    for number, side in enumerate(sides):
        if side is not None:
            struct.pack_into("<BBHHH", header, 256 + 128 * number, side, number, 1, unipolar, 2)
    return bytes(header) + b"".join(
        xtf_packet(
            index,
            channels,
            np.broadcast_to(range_m, len(pings))[index],
            0 if weights is None else weights[index],
            knots=knots,
            **{name: np.broadcast_to(values, len(pings))[index] for name, values in (logged or {}).items()},
        )
        for index, channels in enumerate(pings)
    )


def xtf_packet(index, channels, range_m=40.0, weight=0, **logged):
    packet = bytearray(256)
    clock = index // 36_000, index // 600 % 60, index // 10 % 60, index % 10 * 10
    struct.pack_into("<HBBBBBB", packet, 14, 2024, 5, 1, *clock)
    for name, value in logged.items():
        code, offset = PING_FIELDS[name]
        struct.pack_into(code, packet, offset, value)
    present = [(number, samples) for number, samples in enumerate(channels) if samples is not None]
    for number, samples in present:
        head = bytearray(64)
        struct.pack_into("<HHf", head, 0, number, 0, range_m)
        struct.pack_into("<I", head, 42, len(samples))
        struct.pack_into("<h", head, 58, weight)
        packet += head + np.asarray(samples).astype("<u2").tobytes()
    struct.pack_into("<HBBH4xI", packet, 0, 0xFACE, 0, 0, len(present), len(packet))
    return packet


def course(start, heading, turns, speed=2.0):
    """Places (pings, 2) and headings in degrees. `turns` is each ping's turn in degrees a second."""
    headings = heading + np.cumsum(turns) / 10
    steps = speed / 10 * np.column_stack([np.sin(np.radians(headings)), np.cos(np.radians(headings))])
    return start + np.cumsum(steps, axis=0), headings


def flown(places, headings, bed, seed=0, altitude_m=5.0, range_m=40.0, samples=256):
    """The pings of a sonar over `bed(east, north)`, the strength of the echo. Port is far to near."""
    slant = (np.arange(samples) + 0.5) * range_m / samples
    ground = np.sqrt(np.maximum(slant**2 - altitude_m**2, 0))
    angles, rng, sides = np.radians(headings)[:, None], np.random.default_rng(seed), []
    for side in (-1, 1):
        east = places[:, :1] + side * ground * np.cos(angles)
        north = places[:, 1:] - side * ground * np.sin(angles)
        level = np.where(slant >= altitude_m, 4000 * bed(east, north) * np.exp(-slant / range_m), 50)
        sides.append((level * rng.gamma(16, 1 / 16, level.shape)).clip(1, 65535).astype(np.uint16)[:, ::side])
    return list(zip(*sides, strict=True))


def navigation(places, headings=None, crs="EPSG:32633", who="sensor"):
    """The fields that log these places in degrees, and these headings, which are from the grid's north."""
    longitudes, latitudes = np.array(warp.transform(crs, "EPSG:4326", *places.T))
    logged = {f"{who}_x": longitudes, f"{who}_y": latitudes}
    if headings is not None:
        north = np.ravel(warp.transform("EPSG:4326", crs, longitudes[:1], latitudes[:1] + 1e-3)) - places[0]
        logged["heading"] = (headings - np.degrees(np.arctan2(*north))) % 360
    return logged


def survey_line(count=130, samples=400):
    """Altitudes, and 16-bit port and starboard echoes from near to far."""
    altitudes = np.linspace(60, 90, count)
    return altitudes, *(echoes(altitudes, samples, seed).astype(np.uint16) for seed in (1, 2))
