"""Cards as text for people, and the choice of the job that words a model's replies and figures."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, Protocol

from fieldsense.model.card import Card

_MOST_CREDITS = 5


class Text(Protocol):
    """The module `text` of a job's package."""

    def reply_lines(self, reply: Any) -> Iterator[str]: ...

    def figure_lines(self, figures: Mapping[str, Any]) -> Iterator[str]: ...


def text_for(card: Card) -> Text:
    return import_module(f"fieldsense.{'forecasting' if 'targets' in card else 'classification'}.text")


def card_lines(card: Card) -> Iterator[str]:
    yield f"{card['summary']} (version {card['version']})"
    if "recipe" in card:
        yield "recipe {recipe}: features {features}, learner {learner}, tuner {tuner}".format_map(card)
    yield f"answers: {'; '.join(card.get('labels') or card['targets'])}"
    if held_out := card["held_out"]:
        yield from text_for(card).figure_lines(held_out)
    elif "recipe" in card:
        yield "no held-out figures: there were too few groups to hold any out"
    for limit in card["limits"]:
        yield f"limit: {limit}"
    yield f"licence: {card['licence']}"
    for credit in card["credits"][:_MOST_CREDITS]:
        yield f"credit: {credit['credit']} ({credit['licence']})"
    if len(card["credits"]) > _MOST_CREDITS:
        yield f"and {len(card['credits']) - _MOST_CREDITS} more credits, which `inspect --json` lists"
