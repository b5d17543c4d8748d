"""The figures of docs/sonar.md: `python -m benchmarks.mosaic_accuracy DATA [PART...]`."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from PIL import Image
from rasterio.windows import Window

from fieldsense import Model, train
from fieldsense.classification.training.trainer import train_classifier
from fieldsense.datasets.examples import Example
from fieldsense.datasets.reading import read_dataset
from fieldsense.parallel.workers import Workers
from fieldsense.seabed.corrections.bottom import track_bottom
from fieldsense.seabed.maps import SeabedOptions, scan_seabed
from fieldsense.seabed.surveys.dataset import SurveyOptions, read_surveys
from fieldsense.seabed.xtf.reading import read_xtf
from fieldsense.training.plan import make_plan

_TRAN09_VALUES = {"0": "other", "127": "rock", "255": "sand"}
_LARGE_SIDE = 20_000
_MEASURED_SCAN = """
import re, sys, time, pathlib, fieldsense
from fieldsense.seabed.maps import scan_seabed
found = scan_seabed(fieldsense.load(sys.argv[1]), sys.argv[2])
found.render("geotiff"), found.render("png")
peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(f"{found.cells.values.size:,} tiles, {time.process_time():.0f} CPU-s, peak {peak / 1024:.0f} MB")
"""


def transect(data: Path, scratch: Path) -> None:
    """Every pixel of TRAN09, by a model that never saw its transect. Unknown counts as wrong."""
    examples = read_dataset(data / "sonar-transects").examples
    kept = [example for example in examples if not example.group.endswith("transect-4")]
    assert len(kept) < len(examples)
    mask = np.asarray(Image.open(data / "field-sonar/TRAN09-mask.png"))
    print(f"majority baseline {np.bincount(mask.ravel()).max() / mask.size:.1%}")
    for recipe in ("best", "paper"):
        model = _trained(kept, scratch, recipe)
        values = scan_seabed(model, data / "field-sonar/TRAN09.png").values()
        right = {
            label: values[mask == int(value)] == model.card["labels"].index(label) + 1
            for value, label in _TRAN09_VALUES.items()
        }
        recalls = ", ".join(f"{label} {each.mean():.1%}" for label, each in right.items())
        accuracy = np.concatenate(list(right.values())).mean()
        print(f"{recipe}: accuracy {accuracy:.1%}, unknown {(values == 0).mean():.1%}; recall {recalls}")


def sizes(data: Path, scratch: Path) -> None:
    """A model of 200-pixel pictures maps those of every fourth group, which it never saw."""
    examples = read_dataset(data / "sonar").examples
    held_out = sorted({example.group for example in examples})[::4]
    model = _trained([example for example in examples if example.group not in held_out], scratch)
    tested = [example for example in examples if example.group in held_out]
    truth = np.array([model.card["labels"].index(example.label) + 1 for example in tested])
    for tile in (24, 32, 48, 64, 100, 200):
        options = SeabedOptions(tile=tile, step=tile)
        maps = np.array([scan_seabed(model, example.path, options).values().ravel() for example in tested])
        right, unknown = (maps == truth[:, None]).mean(), (maps == 0).mean()
        print(f"tile {tile}: {right:.1%} right, {unknown:.1%} unknown, of {len(tested)} pictures")


def surveys(data: Path, _: Path) -> None:
    """Training from polygons and from a mask, as the model's card reports it."""
    for name in ("R01765.tif", "TRAN09.png"):
        dataset = read_surveys([data / "field-sonar" / name], SurveyOptions(mask_values=_TRAN09_VALUES))
        card = train_classifier(make_plan("sediment"), dataset, Workers(1)).card
        held_out = card["held_out"]
        assert held_out is not None
        print(
            f"{name}: {len(dataset.examples)} tiles of {card['data']['picture_side']} pixels, "
            f"{held_out['method']}: {held_out['accuracy']:.1%}, majority {held_out['majority_baseline']:.1%}"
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
    train("sediment", data / "sonar", out=scratch / "model.safetensors", jobs=1)
    tiles = np.array([np.asarray(Image.open(example.path)) for example in examples], np.float32)
    rng, side = np.random.default_rng(0), tiles.shape[1]
    size = {"height": _LARGE_SIDE, "width": _LARGE_SIDE, "count": 1, "dtype": "float32", "nodata": -99}
    place = {"crs": "EPSG:32633", "transform": Affine(0.25, 0, 500_000, 0, -0.25, 6_000_000)}
    with rasterio.open(scratch / "large.tif", "w", driver="GTiff", **size, **place) as out:
        for top in range(0, _LARGE_SIDE, side):
            band = np.hstack(list(rng.choice(tiles, _LARGE_SIDE // side)))
            band[:, : top // 10] = -99
            out.write(band, 1, window=Window(0, top, _LARGE_SIDE, side))
    files = (scratch / "model.safetensors", scratch / "large.tif")
    subprocess.run([sys.executable, "-c", _MEASURED_SCAN, *files], check=True)


def _trained(examples: list[Example], scratch: Path, recipe: str = "best") -> Model:
    manifest = scratch / "manifest.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        rows = [(example.path.absolute(), example.label, example.group) for example in examples]
        csv.writer(file).writerows([("path", "label", "group"), *rows])
    return train("sediment", manifest, recipe=recipe, jobs=1)


_PARTS: dict[str, Callable[[Path, Path], None]] = {
    part.__name__: part for part in (transect, sizes, surveys, bottom, memory)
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
