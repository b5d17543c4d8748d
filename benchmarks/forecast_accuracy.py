"""Forecast accuracy on plants that training never saw.

    python benchmarks/forecast_accuracy.py DATA

DATA is a folder with one CSV a plant, or has such a folder named `wastewater`. Each plant is left out of
training in turn, and its last quarter is forecast from its own past by the code that answers requests.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

from fieldsense.domains.wastewater import DOMAIN
from fieldsense.forecasting.options import PlantOptions
from fieldsense.forecasting.plants.plant import usual_step
from fieldsense.forecasting.training.trainer import train_forecaster
from fieldsense.media.tables import read_readings

# The design was chosen with all of this plant in view, so it counts in no mean.
DEVELOPMENT_PLANT = "bohe_10min"


def plain_persistence(table: Path, target: str, steps: int) -> float:
    """The RMSE of repeating the last reading, false zeros too, worked out apart from the product."""
    readings = read_readings(table)
    assert readings.times is not None
    times, values = readings.times.astype(np.int64), readings.values[target]
    since, lead = times[len(times) * 3 // 4], steps * usual_step(times)
    times, values = times[~np.isnan(values)], values[~np.isnan(values)]
    last = values[np.searchsorted(times, times - lead, "right") - 1]
    return float(np.sqrt(np.mean((last - values)[times >= since] ** 2)))


def print_cases(cases: list[dict], tables: dict[str, Path]) -> None:
    print("| plant | target | steps | points | RMSE | persistence | ratio | ratio, zeros kept | coverage |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in cases:
        case["plain"] = case["rmse"] / plain_persistence(tables[case["plant"]], case["target"], case["steps"])
        print(
            "| {plant} | {target} | {steps} | {points} | {rmse:.4f} | {persistence_rmse:.4f} | {ratio:.3f} "
            "| {plain:.3f} | {coverage:.1%} |".format(**case)
        )
    counted = [case for case in cases if case["plant"] != DEVELOPMENT_PLANT]
    print(f"\n{len(counted)} cases, without {DEVELOPMENT_PLANT}:")
    for key, name in (("ratio", "ratio"), ("plain", "ratio, zeros kept"), ("coverage", "coverage")):
        values = [case[key] for case in counted]
        print(f"  {name}: mean {fmean(values):.4f}, from {min(values):.3f} to {max(values):.3f}")


def print_one_reading(rows: list[dict]) -> None:
    print("\nOne reading and no history:\n")
    print("| plant | target | points | low | high | coverage |\n|---|---|--:|--:|--:|--:|")
    for row in rows:
        print("| {plant} | {target} | {points} | {low:.3f} | {high:.3f} | {coverage:.1%} |".format(**row))
    print(f"\nmean coverage {fmean(row['coverage'] for row in rows):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = arguments.data / "wastewater" if (arguments.data / "wastewater").is_dir() else arguments.data
    tables = {path.stem: path for path in sorted(folder.glob("*.csv"))}
    if len(tables) < 2:
        parser.error(f"{folder} has {len(tables)} CSV files; leaving a plant out takes two or more")
    recipe = DOMAIN.recipes["best"]
    held_out = train_forecaster(
        list(tables.values()),
        recipe.features,
        recipe.method,
        PlantOptions(),
        seed=arguments.seed,
        progress=lambda stage, done, total: print(f"{stage}: {done}/{total}", file=sys.stderr),
    ).card["held_out"]
    print_cases(held_out["backtest"], tables)
    print_one_reading(held_out["one_reading"])


if __name__ == "__main__":
    main()
