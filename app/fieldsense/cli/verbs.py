"""What the commands `train`, `evaluate` and `compare` do alike."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TypeVar

from fieldsense.cli.arguments import add_jobs, add_json, add_options, given_options
from fieldsense.cli.output import showing_progress
from fieldsense.errors import ReportError
from fieldsense.options import Options

Outcome = TypeVar("Outcome")


def add_verb_arguments(parser: ArgumentParser, *options: type[Options]) -> None:
    parser.add_argument("--report", metavar="FILE.html", help="also write a page of charts")
    add_jobs(parser)
    add_json(parser)
    add_options(parser, *options)


def run_verb(verb: Callable[..., Outcome], arguments: Namespace, present: Callable[[Outcome], None]) -> None:
    """Call the library and show what it gives, even if the report then cannot be written."""
    options = given_options(arguments)
    try:
        with showing_progress() as progress:
            outcome = verb(
                arguments.data, report=arguments.report, jobs=arguments.jobs, progress=progress, **options
            )
    except ReportError as error:
        present(error.result)
        raise
    present(outcome)
