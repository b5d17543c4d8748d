"""The figures of docs/measurements/seabed.md: `python -m benchmarks.mosaic_accuracy DATA [PART...]`."""

import argparse
import csv
import json
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapefile
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import Resampling
from rasterio.features import rasterize
from rasterio.windows import Window

from fieldsense import Model, load, train
from fieldsense.datasets.examples import Example
from fieldsense.datasets.reading import read_dataset
from fieldsense.seabed.corrections.bottom import track_bottom
from fieldsense.seabed.maps import SeabedOptions, scan_seabed
from fieldsense.seabed.xtf.reading import read_xtf

Labels = NDArray[np.str_]
"""A label for each pixel, empty where there is none."""

_SEEDS = (0, 1, 2)
_UTM = {"crs": "EPSG:32633", "transform": Affine(0.25, 0, 500_000, 0, -0.25, 6_000_000)}
# R01765's polygons in three folds, each with both of its classes.
_FOLDS = ((0, 3), (1, 4), (2, 5, 6))
_LARGE_SIDE = 20_000
_MEASURED_SCAN = """
import re, sys, time, pathlib, fieldsense
reply = fieldsense.scan(sys.argv[1], sys.argv[2], out=sys.argv[3], jobs=1)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(f"{reply['width']:,} x {reply['height']:,} pixels, {reply['basis']} cells of {reply['step']}")
print(f"{time.process_time():.0f} CPU-s, peak {peak / 1024:.0f} MB")
"""


def transect(data: Path, scratch: Path) -> None:
    """Every pixel of TRAN09, by models that never saw its transect. Unknown counts as wrong."""
    examples = read_dataset(data / "sonar-transects").examples
    kept = [example for example in examples if not example.group.endswith("transect-4")]
    assert len(kept) < len(examples)
    truth, image = _tran09(data), data / "field-sonar/TRAN09.png"
    for recipe, seeds in (("best", _SEEDS), ("paper", _SEEDS[:1])):
        models = [_trained(kept, scratch, recipe=recipe, seed=seed) for seed in seeds]
        for name, step in (("default", None), ("plain", 32)):
            _report(f"{recipe}, {name}", [(_mapped(model, image, step=step), truth) for model in models])


def polygons(data: Path, scratch: Path) -> None:
    """R01765's polygons, each by a model of the others, at its own pixel size and at others."""
    folds = list(_river_folds(data, scratch))
    image = data / "field-sonar/R01765.tif"
    plain = [
        (_mapped(model, image, step=model.card["data"]["picture_side"] // 2), truth) for model, truth in folds
    ]
    _report("plain", plain)
    _at_each_pixel_size(folds, image, scratch)
    print("all polygons, by a model of them")
    _at_each_pixel_size(
        [(train("sediment", image, jobs=1, seed=seed), _river(data)) for seed in _SEEDS], image, scratch
    )


def acoustic(data: Path, _: Path) -> None:
    """The shipped model's map of a foreign survey, with each cluster given its commonest label."""
    for name, truth in (("TRAN09.png", _tran09(data)), ("R01765.tif", _river(data))):
        found = scan_seabed(load("sediment"), data / "field-sonar" / name)
        values, truth = found.values()[truth != ""], truth[truth != ""]
        right = sum(
            np.unique(truth[values == each], return_counts=True)[1].max() for each in set(values) - {0}
        )
        print(f"{name}: {found.unknown_to_model:.0%} unknown; {found.basis} {right / len(truth):.1%}")


def third(data: Path, scratch: Path) -> None:
    """Whether the transects help a model of SmallSonarTex to tell R01765's boulders from its sand."""
    own, transects = (read_dataset(data / name).examples for name in ("sonar", "sonar-transects"))
    truth = _river(data)
    for name, examples in (("SmallSonarTex", own), ("with the transects", own + transects)):
        found = _mapped(_trained(examples, scratch), data / "field-sonar/R01765.tif")
        _report(
            name, [(np.select([found == "unknown", found == "rock"], ["unknown", "boulders"], "sand"), truth)]
        )


def sizes(data: Path, scratch: Path) -> None:
    """A model of 200-pixel pictures maps those of every fourth group, which it never saw."""
    trained, tested = _split(data)
    model = _trained(trained, scratch)
    for tile in (24, 32, 48, 64, 100, 200):
        maps = [_mapped(model, example.path, tile=tile, step=tile) for example in tested]
        right = np.mean([found == example.label for found, example in zip(maps, tested, strict=True)])
        print(f"tile {tile}: {right:.1%} right, {np.mean(np.array(maps) == 'unknown'):.1%} unknown")


def hour(data: Path, scratch: Path) -> None:
    """An hour of a real line's echoes, ten pings a second of 2,048 samples a side, on a diagonal."""
    content = (data / "field-sonar/scotsman-iver2.xtf").read_bytes()
    packets = np.frombuffer(content[1024:], np.uint8).reshape(461, -1)[240:]
    rng, count = np.random.default_rng(0), 36_000
    headings = np.radians(45 + 3 * np.sin(np.arange(count) / 100) + rng.normal(0, 0.3, count))
    east, north = np.cumsum(0.2 * np.array([np.sin(headings), np.cos(headings)]), axis=1)
    with (scratch / "line.xtf").open("wb") as file:
        file.write(content[:1024])
        for ping in range(count):
            packet = packets[abs(ping % 440 - 220)]
            head, sides = bytearray(packet[:256]), packet[256:].reshape(2, -1)
            struct.pack_into("<I", head, 10, 256 + 2 * (64 + 4096))
            struct.pack_into("<4B", head, 18, 12, ping // 600, ping // 10 % 60, ping % 10 * 10)
            fix = ping // 10 * 10
            struct.pack_into("<2d", head, 160, 48 + north[fix] / 111_190, -69 + east[fix] / 74_630)
            struct.pack_into("<f", head, 212, np.degrees(headings[ping]))
            file.write(head)
            for side in sides:
                channel = bytearray(side[:64])
                struct.pack_into("<f", channel, 4, 75)
                struct.pack_into("<I", channel, 42, 2048)
                file.write(channel + side[64:].view("<u2").repeat(2).tobytes())
    subprocess.run(
        [sys.executable, "-c", _MEASURED_SCAN, "sediment", scratch / "line.xtf", scratch / "map.tif"],
        check=True,
    )


def bottom(data: Path, _: Path) -> None:
    """The tracked bottom against the logged altitude, and against the first sample over a threshold."""
    with (data / "field-sonar/scotsman-iver2.xtf").open("rb") as file:
        pings = read_xtf(file)
    if pings.sample_m is None or pings.altitudes_m is None or pings.port is None:
        sys.exit("the XTF file lacks its range, its altitudes or its port side")
    tracked = track_bottom(pings.sides)[0] * pings.sample_m
    pulse = 40
    loud = np.minimum(pings.port[:, pulse:-1], pings.port[:, pulse + 1 :]) > 1000
    references = {"logged": pings.altitudes_m, "threshold": (pulse + loud.argmax(axis=1)) * pings.sample_m}
    for name, reference in references.items():
        known = np.isfinite(reference)
        gaps = (tracked - reference)[known]
        print(
            f"{name}: {known.sum()} pings, median gap {np.median(np.abs(gaps)):.2f} m, from {gaps.min():.2f} "
            f"to {gaps.max():.2f}, {np.mean(np.abs(gaps) < 0.25):.0%} within 0.25 m, "
            f"correlation {np.corrcoef(tracked[known], reference[known])[0, 1]:.3f}"
        )


def memory(data: Path, scratch: Path) -> None:
    """A float32 mosaic of 20,000 pixels square (1.6 GB), scanned in a process of its own. Linux only."""
    examples = read_dataset(data / "sonar").examples
    tiles = np.array([np.asarray(Image.open(example.path)) for example in examples], np.float32)
    rng, side = np.random.default_rng(0), tiles.shape[1]
    size = {"height": _LARGE_SIDE, "width": _LARGE_SIDE, "count": 1, "dtype": "float32", "nodata": -99}
    with rasterio.open(scratch / "large.tif", "w", driver="GTiff", **size, **_UTM) as out:
        for top in range(0, _LARGE_SIDE, side):
            band = np.hstack(list(rng.choice(tiles, _LARGE_SIDE // side)))
            band[:, : top // 10] = -99
            out.write(band, 1, window=Window(0, top, _LARGE_SIDE, side))
    files = ("sediment", scratch / "large.tif", scratch / "map.tif")
    subprocess.run([sys.executable, "-c", _MEASURED_SCAN, *files], check=True)


def _tran09(data: Path) -> Labels:
    return np.array(["other", "rock", "sand"])[
        np.asarray(Image.open(data / "field-sonar/TRAN09-mask.png")) // 127
    ]


@cache
def _river_polygons(data: Path) -> list[dict[str, Any]]:
    with shapefile.Reader(data / "field-sonar/R01765.shp") as reader:
        return [dict(each.__geo_interface__) for each in reader.shapeRecords()]


def _river(data: Path, chosen: Sequence[int] = range(7)) -> Labels:
    """R01765's labels within these of its polygons."""
    features = _river_polygons(data)
    with rasterio.open(data / "field-sonar/R01765.tif") as image:
        shapes = [(features[index]["geometry"], index + 1) for index in chosen]
        numbers = rasterize(shapes, image.shape, transform=image.transform) * (image.read_masks(1) > 0)
    return np.asarray(np.array(["", *(each["properties"]["substrate"] for each in features)])[numbers])


def _river_folds(data: Path, scratch: Path) -> Iterator[tuple[Model, Labels]]:
    shutil.copyfile(data / "field-sonar/R01765.tif", scratch / "river.tif")
    for held_out in _FOLDS:
        features = [each for index, each in enumerate(_river_polygons(data)) if index not in held_out]
        (scratch / "river.geojson").write_text(
            json.dumps({"type": "FeatureCollection", "features": features})
        )
        for seed in _SEEDS:
            yield train("sediment", scratch / "river.tif", jobs=1, seed=seed), _river(data, held_out)


def _split(data: Path) -> tuple[list[Example], list[Example]]:
    examples = read_dataset(data / "sonar").examples
    held_out = sorted({example.group for example in examples})[::4]
    return [each for each in examples if each.group not in held_out], [
        each for each in examples if each.group in held_out
    ]


def _at_each_pixel_size(cases: Sequence[tuple[Model, Labels]], image: Path, scratch: Path) -> None:
    finer = [(factor, Resampling.bilinear) for factor in (1, 1 / 3, 1 / 2)]
    ways = (Resampling.average, Resampling.bilinear, Resampling.nearest)
    for factor, way in finer + [(factor, way) for factor in (2, 3) for way in ways]:
        with rasterio.open(image) as source:
            height, width = source.shape
            pixels = source.read(1, out_shape=(round(height / factor), round(width / factor)), resampling=way)
            a, b, c, d, e, f = source.transform[:6]
            transform = Affine(a * width / pixels.shape[1], b, c, d, e * height / pixels.shape[0], f)
            _write(
                scratch / "resampled.tif",
                pixels,
                {"crs": source.crs, "transform": transform, "nodata": source.nodata},
            )
        down, across = (
            ((np.arange(old) + 0.5) * new / old).astype(int)
            for old, new in zip((height, width), pixels.shape, strict=True)
        )
        maps = [(_mapped(model, scratch / "resampled.tif")[down][:, across], truth) for model, truth in cases]
        _report(f"pixels x {factor:.2g}, {way.name}", maps)


def _write(path: Path, pixels: NDArray[Any], profile: dict[str, Any]) -> None:
    with rasterio.open(path, "w", "GTiff", *pixels.shape[::-1], 1, dtype=pixels.dtype, **profile) as out:
        out.write(pixels, 1)


def _mapped(model: Model, image: Path, **options: Any) -> Labels:
    found = scan_seabed(model, image, SeabedOptions(classes="model", **options))
    names = {entry["value"]: entry["label"] for entry in found.classes}
    return np.array([names.get(value, "unknown") for value in range(256)])[found.values()]


def _report(name: str, maps: Sequence[tuple[Labels, Labels]]) -> None:
    """Over the labelled pixels of all these maps and their truths."""
    found, truth = (np.concatenate([pair[side][pair[1] != ""] for pair in maps]) for side in (0, 1))
    recalls = ", ".join(
        f"{label} {np.mean(found[truth == label] == label):.1%}" for label in sorted(set(truth[::97]))
    )
    print(
        f"{name}: {np.mean(found == truth):.1%} right, {np.mean(found == 'unknown'):.1%} unknown; {recalls}",
        flush=True,
    )


def _trained(examples: list[Example], scratch: Path, **options: Any) -> Model:
    manifest = scratch / "manifest.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        rows = [(example.path.absolute(), example.label, example.group) for example in examples]
        csv.writer(file).writerows([("path", "label", "group"), *rows])
    return train("sediment", manifest, jobs=1, **options)


_PARTS: dict[str, Callable[[Path, Path], None]] = {
    part.__name__: part for part in (transect, polygons, acoustic, third, sizes, bottom, hour, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with sonar, sonar-transects and field-sonar")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(_PARTS)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - _PARTS.keys():
        parser.error(f"there is no part {', '.join(unknown)}")
    for name in arguments.parts or _PARTS:
        print(f"# {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            _PARTS[name](arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
