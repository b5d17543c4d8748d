"""Rebuild models/ from a data folder: `.venv/bin/python scripts/train.py DATA [NAME...]`."""

import argparse
import csv
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import fieldsense
from fieldsense.cli.inspect import card_lines
from fieldsense.cli.output import complain, say, showing_progress, warn

COLUMNS = ("path", "label", "group", "source", "credit", "license")
MODELS = Path(__file__).resolve().parents[1] / "models"
SHIPPED = tomllib.loads(Path(__file__).with_name("shipped.toml").read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that scripts/shipped.toml names")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(SHIPPED)}")
    parser.add_argument("--recipe", choices=("best", "paper"), default="best")
    parser.add_argument("--out", type=Path, default=MODELS, metavar="DIR")
    parser.add_argument("--jobs", type=int, metavar="N")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SHIPPED):
        parser.error(f"there is no shipped model {', '.join(sorted(unknown))}")
    for name in arguments.names or SHIPPED:
        model = rebuilt(name, arguments.data, arguments.recipe, arguments.jobs)
        warn(model.card["warnings"])
        # They quote the training data, which is not ours to publish.
        model.card["warnings"] = []
        model.save(arguments.out / f"{name}.safetensors")
        say(*card_lines(model.card))


def rebuilt(name: str, data: Path, recipe: str, jobs: int | None) -> fieldsense.Model:
    """Trained, and with what a manifest cannot say added to its card."""
    facts = SHIPPED[name] | SHIPPED[name].get(recipe, {})
    with showing_progress() as progress, tempfile.TemporaryDirectory() as scratch:
        sets = data_sets(facts, data, Path(scratch))
        model = fieldsense.train(name, sets, recipe=recipe, jobs=jobs, progress=progress)
    model.card["limits"] = facts["limits"]
    model.card["licence"] = facts["licence"]
    model.card["credits"] = [*facts.get("credits", []), *model.card["credits"]]
    return model


def data_sets(facts: Mapping[str, Any], data: Path, scratch: Path) -> list[Path]:
    """What to train on. The tables under `sets` are joined into one manifest in `scratch`."""
    if "sets" not in facts:
        return [data / each for each in facts["data"]]
    rows: list[dict[str, str]] = []
    for entry in facts["sets"]:
        folder, taught = data.absolute() / entry["folder"], {row["label"] for row in rows}
        for row in (
            _field_clips(folder, entry["clips"], taught)
            if "clips" in entry
            else _rows(folder / "manifest.csv")
        ):
            row = entry.get("defaults", {}) | row
            if label := entry.get("labels", {}).get(row["label"], entry.get("label", row["label"])):
                source = row[entry["source_column"]] if "source_column" in entry else entry["source"]
                source = entry.get("sources", {}).get(source, source)
                rows.append(row | {"path": str(folder / row["path"]), "label": label, "source": source})
    with (scratch / "joined.csv").open("w", encoding="utf-8", newline="") as manifest:
        writer = csv.DictWriter(manifest, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return [scratch / "joined.csv"]


def _field_clips(folder: Path, clips: str, taught: set[str]) -> Iterator[dict[str, str]]:
    """Annotated clips that are "bird-free", or whose birds are all "untaught". None has an unnamed call."""
    for table in sorted(folder.glob("*.selections.txt")):
        events = _rows(table, "\t")
        birds = {event["Annotation"] for event in events if event["Taxon"] == "bird"}
        wanted = bool(birds) and not birds & taught if clips == "untaught" else not birds
        if wanted and all(event["Taxon"] != "unknown" for event in events):
            name = table.name.replace(".selections.txt", ".ogg")
            yield {"path": name, "label": clips, "group": name}


def _rows(table: Path, separator: str = ",") -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


if __name__ == "__main__":
    try:
        main()
    except fieldsense.FieldsenseError as error:
        complain(str(error))
        sys.exit(2)
