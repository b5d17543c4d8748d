"""Score a model on labelled files, or back-test it on a plant's table."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import fieldsense
from fieldsense.cli.arguments import add_model
from fieldsense.cli.output import show, text_for, warn
from fieldsense.cli.verbs import add_verb_arguments, run_verb
from fieldsense.errors import UsageError
from fieldsense.training.options import EVALUATE_OPTIONS

if TYPE_CHECKING:
    from fieldsense.model.model import Model


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", metavar="DATA", nargs="+", help="anything that train takes")
    add_format(parser, "csv gives each of a plant's readings beside its forecast")
    add_verb_arguments(parser, *EVALUATE_OPTIONS)


def run(arguments: Namespace) -> None:
    model = fieldsense.load(arguments.model)
    as_csv = wants_csv(arguments, model)

    def present(figures: Mapping[str, Any]) -> None:
        warn(figures["warnings"])
        if as_csv:
            from fieldsense.forecasting.output import backtest_csv

            print_csv(backtest_csv(figures))
        else:
            show(arguments, figures, text_for(model.card).figure_lines(figures))

    verb = partial(fieldsense.evaluate, model)
    run_verb(partial(verb, curves=True) if as_csv and not arguments.curves else verb, arguments, present)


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
