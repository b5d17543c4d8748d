"""Run a domain's paper against its baselines and our default, on the same folds."""

from argparse import ArgumentParser, Namespace

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_json, add_options, add_report, given_options
from fieldsense.cli.output import print_json, say, showing_progress, warn
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.reports.standings import comparison_lines
from fieldsense.training.options import COMPARE_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN", help=", ".join(DOMAIN_NAMES))
    parser.add_argument("data", metavar="DATA", nargs="+", help="anything that train takes")
    add_report(parser)
    add_jobs(parser)
    add_json(parser)
    add_options(parser, *COMPARE_OPTIONS)


def run(arguments: Namespace) -> None:
    with showing_progress() as progress:
        figures = fieldsense.compare(
            arguments.domain,
            arguments.data,
            report=arguments.report,
            jobs=arguments.jobs,
            progress=progress,
            **given_options(arguments),
        )
    warn(figures["warnings"])
    if arguments.json:
        print_json(figures)
    else:
        say(*comparison_lines(figures))
