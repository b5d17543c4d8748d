"""Tune, test and save a model."""

from argparse import ArgumentParser, Namespace
from functools import partial

import fieldsense
from fieldsense.cli.inspect import card_lines
from fieldsense.cli.output import show, tell, warn
from fieldsense.cli.verbs import add_verb_arguments, run_verb
from fieldsense.domains import DOMAIN_NAMES
from fieldsense.model.card import Card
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
    add("--scheduler", metavar="ADDRESS", help="extract features on this Dask scheduler's workers")
    add_verb_arguments(parser, *TRAIN_OPTIONS)


def run(arguments: Namespace) -> None:
    train = partial(fieldsense.train, arguments.domain, out=arguments.out, scheduler=arguments.scheduler)
    run_verb(train, arguments, lambda model: _show(model.card, arguments))


def _show(card: Card, arguments: Namespace) -> None:
    warn(card["warnings"])
    for suspect in card["data"].get("likely_mislabelled", []):
        tell(
            f"check the label: {suspect['file']} is labelled {suspect['label']}, "
            f"but looks like {suspect['predicted']} ({suspect['confidence']:.0%})"
        )
    show(arguments, card, [*card_lines(card), f"saved {arguments.out}"])
    if card["domain"] == "birdsong" and not (arguments.features or "started_from" in card):
        from fieldsense.birdnet.files import FEATURES_OFFER, is_fetched

        if is_fetched():
            tell(FEATURES_OFFER)
