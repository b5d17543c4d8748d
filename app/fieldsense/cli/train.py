"""Tune, test and save a model."""

from argparse import ArgumentParser, Namespace

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_json, add_options, add_report, given_options
from fieldsense.cli.output import print_json, say, showing_progress, tell, warn
from fieldsense.cli.summaries import card_lines
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.training.options import TRAIN_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("domain", metavar="DOMAIN", help=", ".join(DOMAIN_NAMES))
    add(
        "data",
        metavar="DATA",
        nargs="+",
        help="a folder with a subfolder for each label, a manifest CSV, annotated recordings, "
        "a survey image with a mask or polygons, or for wastewater a table",
    )
    add("--out", metavar="FILE", required=True, help="such as mine.safetensors")
    add_report(parser)
    add_jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="extract features on this Dask scheduler's workers")
    add_json(parser)
    add_options(parser, *TRAIN_OPTIONS)


def run(arguments: Namespace) -> None:
    with showing_progress() as progress:
        card = fieldsense.train(
            arguments.domain,
            arguments.data,
            out=arguments.out,
            report=arguments.report,
            jobs=arguments.jobs,
            scheduler=arguments.scheduler,
            progress=progress,
            **given_options(arguments),
        ).card
    warn(card["warnings"])
    for suspect in card["data"].get("likely_mislabelled", []):
        tell(
            f"check the label: {suspect['file']} is labelled {suspect['label']}, "
            f"but looks like {suspect['predicted']} ({suspect['confidence']:.0%})"
        )
    if arguments.json:
        print_json(card)
    else:
        say(*card_lines(card), f"saved {arguments.out}")
