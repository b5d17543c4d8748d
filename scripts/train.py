"""Rebuild models/ from a data folder: `.venv/bin/python scripts/train.py DATA [NAME...]`."""

import argparse
import sys
import tomllib
from pathlib import Path

import fieldsense
from fieldsense.cli.inspect import card_lines
from fieldsense.cli.output import complain, say, showing_progress, warn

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
        say("\n".join(card_lines(model.card)))


def rebuilt(name: str, data: Path, recipe: str, jobs: int | None) -> fieldsense.Model:
    """Trained, and with what a manifest cannot say added to its card."""
    facts = SHIPPED[name] | SHIPPED[name].get(recipe, {})
    with showing_progress() as progress:
        sets = [data / each for each in facts["data"]]
        model = fieldsense.train(name, sets, recipe=recipe, jobs=jobs, progress=progress)
    model.card["limits"] = facts["limits"]
    model.card["licence"] = facts["licence"]
    model.card["credits"] = [*facts.get("credits", []), *model.card["credits"]]
    return model


if __name__ == "__main__":
    try:
        main()
    except fieldsense.FieldsenseError as error:
        complain(str(error))
        sys.exit(2)
