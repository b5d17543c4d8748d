"""The flag `--format`, with which `predict` and `evaluate` give a plant's results as CSV."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from fieldsense.errors import UsageError

if TYPE_CHECKING:
    from fieldsense.model.model import Model


def add_format(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--format", choices=("text", "json", "csv"), help=help)


def wants_csv(arguments: Namespace, model: "Model") -> bool:
    """It also takes `--format json` as `--json`."""
    arguments.json = arguments.json or arguments.format == "json"
    if arguments.format == "csv" and (arguments.json or model.predictor.input_kind != "table"):
        raise UsageError("--format csv is for a plant's forecasts, and without --json; scan gives other CSV")
    return bool(arguments.format == "csv")


def print_csv(text: str) -> None:
    # As bytes, so that Windows changes neither the encoding nor the line ends.
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
