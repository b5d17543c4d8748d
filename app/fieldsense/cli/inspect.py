"""Show a model's card."""

from argparse import ArgumentParser, Namespace

import fieldsense
from fieldsense.cli.arguments import add_json, add_model
from fieldsense.cli.output import print_json, say
from fieldsense.cli.summaries import card_lines


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_json(parser)


def run(arguments: Namespace) -> None:
    card = fieldsense.load(arguments.model).card
    if arguments.json:
        print_json(card)
    else:
        say(*card_lines(card))
