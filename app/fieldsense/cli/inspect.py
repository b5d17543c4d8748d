"""Show a model's card."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import fieldsense
from fieldsense.cli.arguments import add_json, add_model
from fieldsense.cli.output import show, text_for
from fieldsense.model.card import Card

_MOST_CREDITS = 5


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_json(parser)


def run(arguments: Namespace) -> None:
    card = fieldsense.load(arguments.model).card
    show(arguments, card, card_lines(card))


def card_lines(card: Card) -> Iterator[str]:
    yield f"{card['summary']} (version {card['version']})"
    if "recipe" in card:
        yield "recipe {recipe}: features {features}, learner {learner}, tuner {tuner}".format_map(card)
    yield f"answers: {'; '.join(card.get('labels') or card['targets'])}"
    if held_out := card["held_out"]:
        yield from text_for(card).figure_lines(held_out)
    elif "recipe" in card:
        yield "no held-out figures: there were too few groups to hold any out"
    if "detection" in card:
        yield from text_for(card).figure_lines({"detection": card["detection"]})
    for limit in card["limits"]:
        yield f"limit: {limit}"
    yield f"licence: {card['licence']}"
    for credit in card["credits"][:_MOST_CREDITS]:
        yield f"credit: {credit['credit']} ({credit['licence']})"
    if len(card["credits"]) > _MOST_CREDITS:
        yield f"and {len(card['credits']) - _MOST_CREDITS} more credits, which `inspect --json` lists"
