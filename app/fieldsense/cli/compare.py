"""Run a domain's paper against its baselines and our default, on the same folds."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from typing import Any

import fieldsense
from fieldsense.cli.output import show, warn
from fieldsense.cli.verbs import add_verb_arguments, run_verb
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.reports.standings import comparison_lines
from fieldsense.training.options import COMPARE_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN", help=", ".join(DOMAIN_NAMES))
    parser.add_argument("data", metavar="DATA", nargs="+", help="anything that train takes")
    add_verb_arguments(parser, *COMPARE_OPTIONS)


def run(arguments: Namespace) -> None:
    def present(figures: Mapping[str, Any]) -> None:
        warn(figures["warnings"])
        show(arguments, figures, comparison_lines(figures))

    run_verb(partial(fieldsense.compare, arguments.domain), arguments, present)
