"""A forecaster's replies and figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from fieldsense.forecasting.reply import ForecastReply


def reply_lines(reply: ForecastReply) -> Iterator[str]:
    for forecast in reply["forecasts"]:
        when = f" at {forecast['time']}" if forecast["time"] else ""
        yield (
            f"{forecast['target']}{when}: {forecast['value']:.3g} "
            f"(90 % interval {forecast['low']:.3g} to {forecast['high']:.3g})"
        )


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    return _outline({key: value for key, value in figures.items() if key != "warnings"})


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
