"""Cards and figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fieldsense.model.card import Card

_MOST_CREDITS = 5


def card_lines(card: "Card") -> Iterator[str]:
    yield f"{card['summary']} (version {card['version']})"
    if "recipe" in card:
        yield "recipe {recipe}: features {features}, learner {learner}, tuner {tuner}".format_map(card)
    yield f"answers: {'; '.join(card.get('labels') or card['targets'])}"
    if held_out := card["held_out"]:
        yield from figure_lines(held_out)
    elif "recipe" in card:
        yield "no held-out figures: there were too few groups to hold any out"
    for limit in card["limits"]:
        yield f"limit: {limit}"
    yield f"licence: {card['licence']}"
    for credit in card["credits"][:_MOST_CREDITS]:
        yield f"credit: {credit['credit']} ({credit['licence']})"
    if len(card["credits"]) > _MOST_CREDITS:
        yield f"and {len(card['credits']) - _MOST_CREDITS} more credits, which `inspect --json` lists"


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    if "accuracy" not in figures:
        yield from _outline({key: value for key, value in figures.items() if key != "warnings"})
        return
    method = f" ({figures['method']})" if "method" in figures else ""
    yield f"accuracy {figures['accuracy']:.1%} on {figures['files']} files{method}"
    yield (
        f"balanced accuracy {figures['balanced_accuracy']:.1%}; "
        f"the majority-class baseline is {figures['majority_baseline']:.1%}"
    )
    yield (
        f"calibration error {figures['calibration_error']:.3f}; candidates hold the truth for "
        f"{figures['candidate_coverage']:.1%}; {figures['unknown_rate']:.1%} answered as unknown"
    )


def _outline(tree: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in tree.items():
        name = f"{indent}{key}"
        if isinstance(value, Mapping):
            yield name
            yield from _outline(value, indent + "  ")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            yield name
            for row in value:
                yield f"{indent}  " + ", ".join(f"{column} {_short(cell)}" for column, cell in row.items())
        else:
            yield f"{name}: {_short(value)}"


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
