"""Forecast accuracy, and the chances of a breach, on plants that training never saw.

    python benchmarks/forecast_accuracy.py DATA [--seeds 3] [--development]

DATA is a folder with one CSV a plant, or has such a folder named `wastewater`. Each plant is left out of
training in turn, and its last quarter is forecast from its own past by the code that answers requests.
`--development` scores the two middle quarters instead, which is where designs are compared.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from fieldsense.forecasting.options import Limit
from fieldsense.forecasting.permits.scores import Outcomes, reading_outcomes, risk_outcomes
from fieldsense.forecasting.plants.plant import plant_of, with_targets
from fieldsense.forecasting.training.evaluation import last_quarter
from fieldsense.forecasting.training.trainer import DEFAULT_TARGETS, FULL_EFFORT, history_fitter
from fieldsense.media.tables import read_readings
from fieldsense.media.tables.readings import DAY_S
from fieldsense.progress import no_progress

# The design was chosen with all of this plant in view, so it counts in no figure.
DEVELOPMENT_PLANT = "bohe_10min"
OTHER_TARGETS = ("effluent_cod", "effluent_tn", "effluent_ss")
READING_QUANTILES = (0.75, 0.9, 0.97)
MEAN_FACTORS = (0.9, 1.1, 1.3)
FEWEST_IN_A_BIN = 30
REPLIES = 100


class Results:
    """`scores` has each case's back-test for every seed. The chances are those of the first seed."""

    def __init__(self):
        self.scores, self.single, self.risks = defaultdict(list), defaultdict(list), defaultdict(list)

    def add(self, name, model, plant, development, with_chances):
        split = last_quarter(plant)
        plant = with_targets(plant, (*DEFAULT_TARGETS, *OTHER_TARGETS))
        if development:
            plant, split = plant.before(split), split // 3
        since, daily = plant.times[split], plant.step_s >= DAY_S
        for target, series in plant.series.items():
            # A permit is set from what was known before the scored period.
            earlier = series.values[series.times < since]
            values = np.quantile(earlier, READING_QUANTILES).tolist()
            for steps in (1,) if daily else (1, 6):
                curve = model.replay(plant, target, steps, since, values)
                self.scores[name, target, steps].append(curve.score(target, steps))
                for quantile, value in zip(READING_QUANTILES, values, strict=True) if with_chances else ():
                    outcomes = reading_outcomes(series, curve, value, steps * plant.step_s)
                    self.single[target in DEFAULT_TARGETS, quantile].append((name, outcomes))
            if with_chances:
                periods = ("week", "month") if daily else ("day", "week")
                limits = [Limit(target, value) for value in values]
                limits += [
                    Limit(target, earlier.mean() * by, each) for each in periods for by in MEAN_FACTORS
                ]
                for limit, outcomes in risk_outcomes(
                    model.change, plant, limits, 7 if daily else 24, since, REPLIES
                ).items():
                    self.risks[limit.period or "any reading"].append(outcomes)


def pooled(parts):
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))


def print_cases(scores):
    print("| plant | target | steps | points | over persistence | over a smoothed mean | coverage |")
    print("|---|---|--:|--:|--:|--:|--:|")
    groups = defaultdict(list)
    for (name, target, steps), seeds in scores.items():
        row = np.mean([[s["ratio"], s["rmse"] / s["smoothed_rmse"], s["coverage"]] for s in seeds], axis=0)
        print(
            f"| {name} | {target} | {steps} | {seeds[0]['points']} "
            f"| {row[0]:.3f} | {row[1]:.3f} | {row[2]:.1%} |"
        )
        groups["phosphorus and ammonia" if target in DEFAULT_TARGETS else "other targets"].append(row)
    for group, rows in groups.items():
        ratio, smoothed, coverage = np.transpose(rows)
        print(
            f"\n{group}, {len(rows)} cases: {ratio.mean():.3f} of persistence (worst {ratio.max():.3f}), "
            f"{smoothed.mean():.3f} of a smoothed mean (worst {smoothed.max():.3f}), "
            f"coverage {coverage.mean():.1%}"
        )


def print_alarms(single):
    print(
        "\n| targets | limit's quantile | breaches | hits | false alarms | Brier "
        "| over base rate | over as today | worst plant |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    limit = Limit("", 1)
    for (default, quantile), parts in sorted(single.items(), reverse=True):
        plants = [pooled(each for name, each in parts if name == plant).score(limit) for plant in dict(parts)]
        brier, base_rate, today = (
            fmean(score[key] for score in plants) for key in ("brier", "base_rate_brier", "persistence_brier")
        )
        breaches, hits, false_alarms = (
            sum(s[key] for s in plants) for key in ("breaches", "hits", "false_alarms")
        )
        worst = max(
            s["brier"] / min(s["base_rate_brier"], s["persistence_brier"]) for s in plants if s["breaches"]
        )
        print(
            f"| {'default' if default else 'other'} | {quantile} | {breaches} | {hits} | {false_alarms} "
            f"| {brier:.4f} | {brier / base_rate:.2f} | {brier / today:.2f} | {worst:.2f} |"
        )


def print_calibration(risks):
    print("\nThe mean chance, the share that were breaches, and the cases, in bins of a tenth:")
    every = [part for each in risks.values() for part in each]
    for kind, parts in {**risks, "all": every}.items():
        outcomes = pooled(parts)
        bins = np.minimum(outcomes.chance * 10, 9).astype(int)
        rows = [
            (outcomes.chance[bins == each].mean(), outcomes.breached[bins == each].mean(), count)
            for each, count in enumerate(np.bincount(bins))
            if count >= FEWEST_IN_A_BIN
        ]
        cells = " ".join(f"{chance:.2f}/{share:.2f}/{count}" for chance, share, count in rows)
        print(f"  {kind}: largest gap {max(abs(chance - share) for chance, share, _ in rows):.3f}: {cells}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.data / "wastewater" if (arguments.data / "wastewater").is_dir() else arguments.data
    plants = {
        path.stem: plant_of(read_readings(path), DEFAULT_TARGETS) for path in sorted(folder.glob("*.csv"))
    }
    if len(plants) < 2:
        parser.error(f"{folder} has {len(plants)} CSV files; leaving a plant out takes two or more")
    results = Results()
    for seed in range(arguments.seeds):
        fit = history_fitter(DEFAULT_TARGETS, FULL_EFFORT, seed, no_progress)
        for name in sorted(plants.keys() - {DEVELOPMENT_PLANT}):
            print(f"seed {seed}: {name}", file=sys.stderr)
            model = fit([plant for other, plant in plants.items() if other != name])
            results.add(name, model, plants[name], arguments.development, with_chances=seed == 0)
        if seed == 0:
            print_alarms(results.single)
            print_calibration(results.risks)
        print(f"\nThe mean of {seed + 1} of {arguments.seeds} seeds:\n")
        print_cases(results.scores)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
