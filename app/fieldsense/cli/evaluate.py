"""Score a model on labelled files, or back-test it on a plant's table."""

from argparse import ArgumentParser, Namespace

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_json, add_model, add_options, add_report, given_options
from fieldsense.cli.output import print_json, say, showing_progress, warn
from fieldsense.cli.summaries import text_for
from fieldsense.training.options import EVALUATE_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help="anything that train takes")
    add_report(parser)
    add_jobs(parser)
    add_json(parser)
    add_options(parser, *EVALUATE_OPTIONS)


def run(arguments: Namespace) -> None:
    model, options = fieldsense.load(arguments.model), given_options(arguments)
    with showing_progress() as progress:
        figures = fieldsense.evaluate(
            model, arguments.data, report=arguments.report, jobs=arguments.jobs, progress=progress, **options
        )
    warn(figures["warnings"])
    if arguments.json:
        print_json(figures)
    else:
        say(*text_for(model.card).figure_lines(figures))
